// The plant at a glance: how many lines have each status, and a tile for each of the worst.

import { byId, fill, html } from "./dom.js";
import { counted, duration, number, printable } from "./format.js";
import { linkTo } from "./place.js";
import { RULES, STATUSES, badge, figure, gravest, icon, limitText } from "./status.js";
import { trend } from "./trend.js";

let elements = new Map();

export function showOverview(page, at) {
  const { statuses, matches, pages } = page;
  fill(byId("statuses"), [statuses, at], () => statusLinks(statuses, at));
  fill(byId("pager"), [matches, page.page, pages, at], () => pager(page, at));

  const before = elements;
  elements = new Map();
  for (const tile of page.tiles) {
    const element = before.get(tile.line) ?? html("a", { href: linkTo({ line: tile.line }) });
    element.className = `tile ${tile.status}`;
    element.classList.toggle("overdue", tile.overdue);
    element.title = printable(tile.line);
    fill(element, tile, () => contents(tile, page.freshness?.now_s));
    elements.set(tile.line, element);
  }
  const grid = byId("tiles");
  grid.classList.toggle("few", elements.size <= 12);
  const order = [...elements.keys()];
  // An element that is moved loses the focus, so they move only when the order changes.
  const focused = document.activeElement;
  fill(grid, order, () => [...elements.values()]);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function contents(tile, now_s) {
  const [large, interval] = figure(tile);
  const label = tile.is_true_rate ? "true rate " : "";
  return [
    html("div", { class: "top" }, html("h2", {}, printable(tile.line)), badge(tile.status)),
    html("div", { class: "middle" }, large, trend(tile)),
    html(
      "div",
      { class: "numbers" },
      html("span", {}, label, interval),
      html("span", {}, limitText(tile)),
    ),
    html(
      "div",
      { class: "foot" },
      html("span", { class: "remark" }, remark(tile, now_s)),
      html("span", { class: "span" }, span(tile.trend)),
    ),
  ];
}

const span = ({ axis, start, end }) =>
  axis === "seq" ? counted(end - start, "event") : duration(end - start);

function remark(tile, now_s) {
  if (tile.fired != null) return tile.fired > 0 && `${counted(tile.fired, "alert")} in this file`;
  const age = tile.overdue && `Last event ${duration(now_s - tile.last_s)} ago`;
  const rule = RULES[gravest(tile.firing.length ? tile.firing : tile.waiting)];
  const text = [age, rule].filter(Boolean).join(" · ");
  if (tile.waiting.length) return [html("b", { class: "new" }, "New"), " ", text];
  if (rule) return `${text} · seen by ${printable(tile.acknowledged_by)}`;
  return text;
}

function statusLinks(statuses, at) {
  return Object.entries(STATUSES).map(([status, { word }]) => {
    const count = statuses[status] ?? 0;
    const isChosen = at.status === status;
    if (!count && !isChosen) return null;
    const href = linkTo({ search: at.search, status: !isChosen && status });
    const attributes = { href, class: `count ${status}`, "aria-current": isChosen };
    return html("a", attributes, icon(status), html("b", {}, number(count)), " ", word);
  });
}

function pager({ matches, page, pages }, at) {
  const isFiltered = at.search || at.status;
  const showAll = isFiltered && html("a", { href: "#" }, "Show all lines");
  if (!matches) return isFiltered && ["No line matches.", showAll];
  if (pages === 1) return showAll;
  const step = (to, text) =>
    to >= 1 && to <= pages && html("a", { class: "button", href: linkTo({ ...at, page: to }) }, text);
  return [
    step(page - 1, "← Previous"),
    `Page ${number(page)} of ${number(pages)} · ${counted(matches, "line")}, worst first`,
    step(page + 1, "Next →"),
    showAll,
  ];
}
