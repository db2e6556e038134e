// Builds elements. Strings only ever become text nodes or attribute values, never markup.

export const byId = (id) => document.getElementById(id);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => [children].flat(Infinity).filter(Boolean);

export const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A list of names and values, without those that have no value. */
export const definitions = (values) =>
  html(
    "dl",
    {},
    Object.entries(values).map(
      ([name, value]) => value && html("div", {}, html("dt", {}, name), html("dd", {}, value)),
    ),
  );

const filledFrom = new WeakMap();

/** Makes the element hold `children()`, which is called only when `data` has changed. */
export function fill(element, data, children) {
  const key = JSON.stringify(data);
  if (filledFrom.get(element) === key) return;
  filledFrom.set(element, key);
  const wanted = document.createDocumentFragment();
  wanted.append(...present(children()));
  updateChildren(element, wanted);
}

export const setText = (element, text) => fill(element, text, () => text);

/** A node is known by its `data-key`, or else by its kind and its place among those of that kind. */
function byIdentity(parent) {
  const seen = new Map();
  const identity = (node) => {
    const kind = `${node.nodeName} ${node.dataset?.key}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return `${seen.get(kind)} ${kind}`;
  };
  return new Map([...parent.childNodes].map((node) => [identity(node), node]));
}

/** Nodes are changed in place, so that a click, the focus and an opened list outlive a refresh. */
function updateChildren(parent, wanted) {
  const [old, next] = [byIdentity(parent), byIdentity(wanted)];
  for (const [identity, node] of old) if (!next.has(identity)) node.remove();
  const nodes = [...next].map(([identity, node]) => update(old.get(identity), node));
  // A node that is moved loses the focus, so the others move round the one that has it.
  const fixed = nodes.find((node) => node.contains(document.activeElement));
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place || node === fixed) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function update(node, wanted) {
  if (!node) return wanted;
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (name === "style") node.style.cssText = value; // the page's policy refuses the attribute
    else if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.onclick = wanted.onclick;
  updateChildren(node, wanted);
  return node;
}

/** The first `names` cells of each row name it, and the others are figures. */
export function table(headings, rows, names = 1) {
  const kind = (index) => (index < names ? "name" : null);
  const heading = (text, index) => html("th", { scope: "col", class: kind(index) }, text);
  const cell = (content, index) =>
    index < names ? html("th", { scope: "row", class: "name" }, content) : html("td", {}, content);
  const head = html("thead", {}, html("tr", {}, headings.map(heading)));
  const body = html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map(cell))));
  // It can take the focus, so that keys scroll it on a narrow screen.
  return html("div", { class: "figures", tabindex: 0 }, html("table", {}, head, body));
}

export const card = (title, ...children) =>
  html("section", { class: "card" }, html("h2", {}, title), children);
