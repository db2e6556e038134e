// The posterior's density, with its credible interval shaded and the limit marked.

import { axis, em, label, makeChart, onPlot, px, rateLabelWidth, stroke } from "./chart.js";
import { byId, setText } from "./dom.js";
import { number, rate } from "./format.js";
import { figure } from "./status.js";
import { colour } from "./theme.js";

let page, chart;

export function showShape(next) {
  page = next;
  const { shape, tile, estimate } = page;
  byId("shape-chart").hidden = !shape;
  if (!shape) return setText(byId("shape-text"), "Nothing has been counted yet.");
  const level = `${number(100 * estimate.level, 6)}%`;
  const where = tile.has_defects ? figure(tile)[1] : figure(tile)[0].textContent;
  setText(byId("shape-text"), `Higher is more probable. The shaded ${level}: ${where}.`);

  const { start, end, probabilities } = shape;
  const x = probabilities.map((_, i) => start + ((end - start) * (i + 0.5)) / probabilities.length);
  const [, lower, upper] = tile.rate;
  const inside = probabilities.map((p, i) => (lower <= x[i] && x[i] <= upper ? p : null));
  chart ??= shapeChart();
  chart.setData([x, inside, probabilities]);
}

function shapeChart() {
  const points = { show: false };
  const ticks = (_, values) => values.map((v) => rate(v, page.tile.model, page.shape?.end, 6));
  const width = () => em(1) + rateLabelWidth(page.shape?.end ?? 1, page.tile.model);
  return makeChart(byId("shape-chart"), {
    padding: [4, () => width() / 2, 0, () => width() / 2],
    cursor: { show: false },
    scales: {
      x: { time: false, range: () => [page.shape.start, page.shape.end] },
      y: { range: (_, __, highest) => [0, 1.12 * highest] },
    },
    series: [
      {},
      { points, width: 0, fill: () => colour("band") },
      { points, width: 2, stroke: () => colour("accent") },
    ],
    axes: [axis({ size: em(2), space: () => width() + em(2), values: ticks }), { show: false }],
    hooks: { draw: [drawLimit] },
  });
}

function drawLimit() {
  const { limit, model } = page.estimate;
  if (limit == null || !page.shape) return;
  onPlot(chart, ({ ctx, x, left, right, top, bottom }) => {
    const at = Math.min(Math.max(x(limit), left), right);
    const name = `limit ${rate(limit, model, limit, 4)}`;
    const onLeft = at < (left + right) / 2;
    const isOff = at !== x(limit);
    if (!isOff) stroke(ctx, "alert-ink", [at, top, at, bottom], [8, 4]);
    const text = isOff ? (onLeft ? `← ${name}` : `${name} →`) : name;
    label(ctx, "alert-ink", text, at + px(onLeft ? 6 : -6), top, onLeft ? "left" : "right", "top");
  });
}
