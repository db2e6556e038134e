// What the uPlot charts share: they fill their element, follow the theme and draw on the canvas.

import { rate } from "./format.js";
import { colour } from "./theme.js";

const FAMILY = "system-ui, sans-serif";
const textSize = () => 0.8 * parseFloat(getComputedStyle(document.documentElement).fontSize);

/** CSS pixels in canvas pixels. */
export const px = (length) => length * uPlot.pxRatio;

export function makeChart(element, options) {
  const size = () => ({ width: element.clientWidth, height: element.clientHeight });
  const common = { ...size(), legend: { show: false }, pxAlign: false };
  const chart = new uPlot({ ...common, ...options }, [], element);
  const fit = () => element.clientWidth && chart.setSize(size());
  new ResizeObserver(fit).observe(element);
  addEventListener("beforeprint", fit);
  return chart;
}

export const axis = (options) => ({
  font: `${Math.round(textSize())}px ${FAMILY}`,
  stroke: () => colour("muted"),
  grid: { stroke: () => colour("grid"), width: 1 },
  ticks: { show: false },
  ...options,
});

/** A length that grows with the page's text. */
export const em = (count) => Math.round(count * textSize());

/** Enough for any label of an axis of rates that ends at `top`. */
export function rateLabelWidth(top, model) {
  const threeDigits = 1.11 * 10 ** Math.floor(Math.log10(top));
  return em(0.68 * Math.max(4, rate(threeDigits, model, top, 3).length));
}

/** Calls `draw` with a context that is cut to the plot, and the positions of values on it. */
export function onPlot(chart, draw, margin = 0) {
  const { ctx, bbox } = chart;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top - margin, bbox.width, bbox.height + 2 * margin);
  ctx.clip();
  ctx.font = `600 ${px(textSize())}px ${FAMILY}`;
  const [right, bottom] = [bbox.left + bbox.width, bbox.top + bbox.height];
  const x = (value) => chart.valToPos(value, "x", true);
  const y = (value) => chart.valToPos(value, "y", true);
  draw({ ctx, ...bbox, right, bottom, x, y });
  ctx.restore();
}

export function stroke(ctx, name, [x0, y0, x1, y1], dashes = [], width = 1.5) {
  ctx.beginPath();
  ctx.strokeStyle = colour(name);
  ctx.lineWidth = px(width);
  ctx.setLineDash(dashes.map(px));
  ctx.moveTo(x0, y0);
  ctx.lineTo(x1, y1);
  ctx.stroke();
  ctx.setLineDash([]);
}

/** Text with a rim of the card's colour, so that it can be read over anything. */
export function label(ctx, name, text, x, y, align = "left", baseline = "bottom") {
  Object.assign(ctx, { textAlign: align, textBaseline: baseline, lineJoin: "round" });
  Object.assign(ctx, { strokeStyle: colour("card"), lineWidth: px(4), fillStyle: colour(name) });
  ctx.strokeText(text, x, y);
  ctx.fillText(text, x, y);
}
