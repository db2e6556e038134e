// Each status has a word and a shape, so that none depends on colour.

import { html, svg } from "./dom.js";
import { rate } from "./format.js";

export const STATUSES = {
  alert: { word: "Alert", icon: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM12 7v6M12 17v.01" },
  warn: { word: "Warning", icon: "M12 3l10 18H2zM12 10v4M12 17.5v.01" },
  silent: { word: "Silent", icon: "M8 5v14M16 5v14" },
  uncertain: { word: "Uncertain", icon: "M7.5 8a4.5 4.5 0 1 1 7 3.8c-1.6 1-2.5 1.5-2.5 3.7M12 20v.01" },
  ok: { word: "OK", icon: "M4 13l5 5L20 6" },
  no_limit: { word: "No limit", icon: "M5 12h14" },
};

// Gravest first, as in defectwatch/rules.py.
export const RULES = {
  limit: "Over the limit",
  bad_lot: "Bad lot",
  no_defects: "Check the inspection",
  silent: "No events",
  warn: "Over the warning level",
  drift: "Rate is creeping up",
  shift_up: "Rate rose",
  outlier: "Unusual lot",
  shift_down: "Rate fell",
  repaired: "The repair worked",
};

export const nameOf = ({ rule, for_information: isGood }) =>
  rule === "outlier" && isGood ? "Unusually good lot" : RULES[rule];

/** Of these rules, the one to name first. */
export const gravest = (rules) => Object.keys(RULES).find((rule) => rules.includes(rule));

export const icon = (status) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24" }, svg("path", { d: STATUSES[status].icon }));

export const badge = (status) =>
  html("span", { class: "badge" }, icon(status), STATUSES[status].word);

/** The large figure of a tile or a line's page, and the interval that goes under it. */
export function figure(tile) {
  const strong = (...parts) => {
    const element = html("strong", { class: "figure" }, parts);
    // Its width in digits, by which the style shrinks a long figure. Small text is under half size.
    const smalls = [...element.children].map((each) => each.textContent).join("");
    element.style.setProperty("--digits", element.textContent.length - 0.7 * smalls.length);
    return element;
  };
  const small = (text) => html("small", {}, text);
  if (!tile.rate) return [strong(small("no data")), "nothing counted yet"];
  const [mean, lower, upper] = tile.rate;
  const like = tile.has_defects ? mean : upper;
  const [value, unit] = rate(like, tile.model).split(" ");
  const after = tile.model === "gamma" ? "per unit" : unit;
  const shown = [value, after && small(` ${after}`)];
  if (!tile.has_defects) return [strong(small("below "), shown), "no defects yet"];
  const interval = `${rate(lower, tile.model, like)} to ${rate(upper, tile.model, like)}`;
  return [strong(shown), interval.replace(" ppm to", " to")];
}

/** Nothing, where the status already says it. */
export function limitText({ status, limit, model }) {
  if (limit != null) return `limit ${rate(limit, model, limit, 4)}`;
  return status === "no_limit" ? "" : "no limit";
}
