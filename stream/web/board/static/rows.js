// A report's rows, as the shift summary and the report page show them.

import { countsOf, incomplete } from "./counts.js";
import { html } from "./dom.js";
import { number, printable, rate, seconds } from "./format.js";
import { linkTo } from "./place.js";

export const SIZES = { beta: "Inspected", gamma: "Exposure" };

/** The heading of a page about a period. */
export const about = (title, { timezone, complete_from: from }, ...more) =>
  html(
    "div",
    { class: "about" },
    html("h1", {}, title),
    html("p", { class: "muted" }, more, `Times and days are in ${timezone}.`),
    from && html("p", { class: "caution" }, incomplete(seconds(from))),
  );

export const lineLink = (line, at) => html("a", { href: linkTo({ ...at, line }) }, printable(line));

export const nameOr = (name, none = "(none)") => (name == null ? none : printable(name));

// A long period tells a rate to three digits. `rate` gives those of exposure one more.
const digits = (model) => (model === "gamma" ? 2 : 3);

export const rateOf = ({ rate: value, model }, of = value) =>
  of == null
    ? ""
    : rate(of, model, value || of, digits(model)) + (model === "gamma" ? " per unit" : "");

export function intervalOf({ rate: value, lower, upper, model }) {
  if (lower == null) return "";
  return [lower, upper]
    .map((end) => rate(end, model, value || upper, digits(model)))
    .join(" to ")
    .replace(" ppm to", " to");
}

/** The defects beyond what the rates of the four weeks before would have given. */
export function excessOf({ excess }) {
  const whole = Math.round(excess);
  return excess == null ? "" : whole ? `${whole > 0 ? "+" : "−"}${number(Math.abs(whole))}` : "0";
}

export const costOf = ({ cost }) => (cost == null ? "" : number(Math.round(cost)));

/** One for items and one for exposure, which are never added up. */
export function totalCards(totals, before) {
  const total = (row) =>
    html(
      "div",
      { class: "card total" },
      html("h2", {}, row.model === "gamma" ? "Defects in exposure" : "Defective items"),
      html("strong", { class: "figure" }, rateOf(row)),
      html("p", {}, countsOf(row), row.lower != null && ` · ${intervalOf(row)}`),
      row.previous_rate != null &&
        html("p", { class: "muted" }, `${before}: ${rateOf(row, row.previous_rate)}`),
      row.cost != null && html("p", { class: "muted" }, `Cost: ${costOf(row)}`),
    );
  return totals.length
    ? html("div", { class: "totals" }, totals.map(total))
    : html("p", { class: "card" }, "Nothing was counted.");
}
