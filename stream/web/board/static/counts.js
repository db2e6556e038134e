// The chart's bars in words: what each holds, all of them as a table, and what they lack.

import { byId, fill, html, table } from "./dom.js";
import { counted, minute, number, printable, rate } from "./format.js";
import { linkTo } from "./place.js";

export function barLength(width, axis) {
  if (axis === "seq") return width === 1 ? "event" : counted(width, "event");
  const units = [
    ["week", 7 * 86400],
    ["day", 86400],
    ["hour", 3600],
    ["minute", 60],
  ];
  const [unit, unit_s] = units.find(([, length_s]) => width % length_s === 0);
  return width === unit_s ? unit : counted(width / unit_s, unit);
}

export function barSpan({ start, end }, axis) {
  if (axis !== "seq") return `${minute(start)} to ${minute(end)}`;
  const [first, last] = [Math.ceil(start), Math.floor(end)].map((seq) => number(seq));
  return first === last ? `event ${first}` : `events ${first} to ${last}`;
}

export const countsOf = ({ count, size }) => `${number(count)} in ${number(size, 6)}`;

export function showCounts({ tile, curve, observed }, bars) {
  const { strays, complete_from_s: from_s, trouble } = observed;
  const stray = (each) => [
    `Not drawn, as their times are far from the rest: ${countsOf(each)}, `,
    html(
      "a",
      { href: linkTo({ line: tile.line, from: `${each.start}`, to: `${each.end}` }) },
      barSpan(each),
    ),
    ".",
  ];
  fill(byId("count-notes"), [tile.line, strays, from_s, trouble], () =>
    [trouble && `No counts are shown, as the archive cannot be read: ${printable(trouble)}.`]
      .concat([incomplete(from_s), ...strays.map(stray)])
      .map((note) => note && html("p", { class: "caution" }, note)),
  );
  const row = (bar) => [
    barSpan(bar, curve.axis),
    number(bar.count),
    number(bar.size, 6),
    bar.size > 0 ? rate(bar.count / bar.size, tile.model) : "",
  ];
  const headings = ["When", "Defects", tile.model === "gamma" ? "Exposure" : "Inspected", "Rate"];
  fill(byId("count-table"), bars, () => table(headings, bars.map(row)));
}

export const incomplete = (from_s) =>
  from_s != null &&
  `The archive is complete from ${minute(from_s)}. Earlier counts may be missing.`;
