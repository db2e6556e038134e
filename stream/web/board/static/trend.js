// A tile's small chart, and the height that any chart of a curve needs.

import { svg } from "./dom.js";

/** The top of the rate axis. The wide band of a line's first few events may run off it. */
export function ceiling({ x, lower, upper }, limit, start = -Infinity, end = Infinity) {
  const shown = [...x.keys()].filter((i) => upper[i] != null && x[i] >= start && x[i] <= end);
  const uppers = shown.map((i) => upper[i]).sort((a, b) => a - b);
  const usual = uppers[Math.floor(0.75 * (uppers.length - 1))] ?? 0;
  const peaks = shown.map((i) => Math.min(upper[i], 3 * lower[i]));
  return 1.15 * Math.max(1.1 * (limit ?? 0), usual, ...peaks) || 1;
}

/** The indices of each unbroken stretch of values. */
function stretches(values) {
  const all = [[]];
  values.forEach((value, i) => (value == null ? all.push([]) : all.at(-1).push(i)));
  return all.filter((stretch) => stretch.length);
}

export function trend({ trend: curve, limit }) {
  const top = ceiling(curve, limit);
  const across = (i) => (100 * (curve.x[i] - curve.start)) / (curve.end - curve.start || 1);
  const down = (value) => Math.max(-5, 100 - (100 * value) / top);
  const through = (values, indices) =>
    indices.map((i) => `${across(i).toFixed(1)} ${down(values[i]).toFixed(1)}`).join("L");
  const band = stretches(curve.upper).map(
    (is) => `M${through(curve.upper, is)}L${through(curve.lower, [...is].reverse())}z`,
  );
  const mean = stretches(curve.mean).map((is) => `M${through(curve.mean, is)}h0`);
  return svg(
    "svg",
    { class: "trend", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
    svg("path", { class: "floor", d: "M0 100H100" }),
    svg("path", { class: "band", d: band.join("") }),
    svg("path", { class: "mean", d: mean.join("") }),
    limit != null && svg("path", { class: "limit", d: `M0 ${down(limit)}H100` }),
  );
}
