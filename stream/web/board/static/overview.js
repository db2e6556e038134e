// The plant at a glance: how many lines have each status, and a tile for each of the worst.

import { byId, fill, html } from "./dom.js";
import { clockOff, counted, duration, number, printable, shortened } from "./format.js";
import { linkTo } from "./place.js";
import { RULES, STATUSES, badge, figure, gravest, icon, limitText } from "./status.js";
import { trend } from "./trend.js";

const NAME_SHOWN = 56;
const LONG_NAME = 26;
const NAMES_LISTED = 20;

export function showOverview(page, at) {
  const { statuses, matches, pages } = page;
  fill(byId("statuses"), [statuses, at], () => statusLinks(statuses, at));
  fill(byId("areas"), [page.areas, at], () => areaLinks(page.areas, at));
  fill(byId("pager"), [matches, page.page, pages, page.left_out, at], () => pager(page, at));
  byId("tiles").classList.toggle("few", page.tiles.length <= 12);
  fill(byId("tiles"), page.tiles, () => page.tiles.map(tileOf));
}

function tileOf(tile) {
  const [large, interval] = figure(tile);
  const label = tile.is_true_rate ? "true rate " : "";
  const name = printable(tile.line);
  const size = name.length > LONG_NAME ? "long" : null;
  const heading = html("h2", { class: size, "aria-label": name }, shortened(name, NAME_SHOWN));
  return html(
    "a",
    {
      class: `tile ${tile.status}${tile.quiet_s ? " overdue" : ""}`,
      href: linkTo({ line: tile.line }),
      title: name,
      "data-key": tile.line,
    },
    html("div", { class: "top" }, heading, badge(tile.status)),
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
      html("span", { class: "remark" }, remark(tile)),
      html("span", { class: "span" }, span(tile.trend)),
    ),
  );
}

const span = ({ axis, start, end }) =>
  axis === "seq" ? counted(end - start, "event") : duration(end - start);

function remark(tile) {
  if (tile.fired != null) return tile.fired > 0 && `${counted(tile.fired, "alert")} in this file`;
  const isNew = tile.waiting.length > 0;
  const seen = gravest(tile.firing.filter((rule) => !tile.waiting.includes(rule)));
  const parts = [
    RULES[gravest(tile.waiting)],
    seen && `${RULES[seen]} · seen by ${shortened(printable(tile.acknowledged_by), LONG_NAME)}`,
    tile.quiet_s && `Last event ${duration(tile.quiet_s)} ago`,
    tile.clock_off_s && `Clock ${clockOff(tile.clock_off_s)}`,
  ];
  return [isNew && [html("b", { class: "new" }, "New"), " "], parts.filter(Boolean).join(" · ")];
}

function statusLinks(statuses, at) {
  return Object.entries(STATUSES).map(([status, { word }]) => {
    const count = statuses[status] ?? 0;
    const isChosen = at.status === status;
    if (!count && !isChosen) return null;
    const href = linkTo({ ...at, page: "", status: !isChosen && status });
    const attributes = {
      href,
      class: `count ${status}`,
      "aria-current": isChosen,
      "data-key": status,
    };
    return html("a", attributes, icon(status), html("b", {}, number(count)), " ", word);
  });
}

function areaLinks(areas, at) {
  const link = (area, status, ...words) => {
    const href = linkTo({ ...at, page: "", area });
    const attributes = { href, "aria-current": at.area === area, "data-key": area };
    return html("a", { ...attributes, class: `count ${status ?? ""}` }, words);
  };
  const ofArea = ({ name, lines, status }) => {
    const mark =
      status && html("span", { role: "img", "aria-label": STATUSES[status].word }, icon(status));
    const shown = shortened(printable(name), LONG_NAME);
    return link(name, status, mark, shown, " ", html("small", {}, counted(lines, "line")));
  };
  return areas.length > 0 && [link("", null, "All areas"), areas.map(ofArea)];
}

/** A report names the lines that it has no page for. */
function withoutPages(lines) {
  const named = lines
    .slice(0, NAMES_LISTED)
    .map(({ line, status }) => `${printable(line)} (${STATUSES[status].word})`);
  const more = lines.length > NAMES_LISTED && ` and ${number(lines.length - NAMES_LISTED)} more`;
  return html(
    "p",
    {},
    "In the file, but not among the worst, which have pages: ",
    named.join(", "),
    more,
    ".",
  );
}

function pager({ matches, page, pages, left_out: leftOut }, at) {
  const isFiltered = at.search || at.status || at.area;
  const showAll = isFiltered && html("a", { href: "#" }, "Show all lines");
  if (leftOut?.length) return [withoutPages(leftOut), showAll];
  if (!matches) return isFiltered && ["No line matches.", showAll];
  if (pages === 1) return showAll;
  const step = (to, text) =>
    to >= 1 &&
    to <= pages &&
    html("a", { class: "button", href: linkTo({ ...at, page: to }), "data-key": text }, text);
  return [
    step(page - 1, "← Previous"),
    `Page ${number(page)} of ${number(pages)} · ${counted(matches, "line")}, worst first`,
    step(page + 1, "Next →"),
    showAll,
  ];
}
