// Builds elements. Strings only ever become text nodes or attribute values, never markup.

export const byId = (id) => document.getElementById(id);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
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

const filledFrom = new WeakMap();

/** Rebuilds only when `data` has changed, so that focus and selected text outlive a refresh. */
export function fill(element, data, children) {
  const key = JSON.stringify(data);
  if (filledFrom.get(element) === key) return;
  filledFrom.set(element, key);
  element.replaceChildren(...present(children()));
}

export const setText = (element, text) => fill(element, text, () => text);
