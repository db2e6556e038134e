// The rate over time, with the counts under it. Dragging zooms both.

import { bars } from "./bars.js";
import { axis, em, makeChart, rateLabelWidth } from "./chart.js";
import { countsOf, barLength, barSpan, showCounts } from "./counts.js";
import { byId, setText } from "./dom.js";
import { moment, number, rate, timeZone } from "./format.js";
import { marksOf, spellsOf } from "./marks.js";
import * as paint from "./paint.js";
import { linkTo } from "./place.js";
import { colour } from "./theme.js";
import { ceiling } from "./trend.js";

const BAR_PX = 12;
const NEAR_PX = 8;
const DAY_S = 86400;
// uPlot's table of tick labels: the least step, the label, and what to add at a new year or day.
const TIME_TICKS = [
  [365 * DAY_S, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * DAY_S, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [DAY_S, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, "{ss}.{fff}", "\n{HH}:{mm}", null, null, null, "\n{HH}:{mm}", null, 1],
];

let page, at, view, charts;

export function showHistory(next, place) {
  if (next.curve.axis !== page?.curve.axis) {
    charts?.forEach((chart) => chart.destroy());
    charts = null;
  }
  [page, at] = [next, place];
  const { curve, observed, estimate, tile } = page;
  const [start, end] = at.from ? [at.from, at.to].map(Number) : [curve.start, curve.end];
  const room = Math.max(1, byId("rate-chart").clientWidth / BAR_PX);
  const { width, all } = bars(observed, { axis: curve.axis, start, end }, room);
  view = { start, end, marks: marksOf(page), bars: all };
  // What was observed includes the false calls, so it does not belong on a true rate's scale.
  view.dots = tile.is_true_rate ? [] : all.filter((bar) => bar.size > 0);
  view.top = ceiling(withRates(curve, view.dots), estimate.limit, start, end);
  view.mostDefects = Math.max(1, ...all.map((bar) => bar.count));
  view.title = `Defects found, per ${barLength(width, curve.axis)}`;
  byId("unzoom").hidden = !at.from;
  showCounts(page, all);
  charts ??= [rateChart(), countChart()];
  // uPlot draws nothing without data, and there may be bars where there is no curve.
  const x = [Math.min(start, ...curve.x), ...curve.x, Math.max(end, ...curve.x)];
  const padded = (values) => [null, ...values, null];
  charts[0].setData([x, ...[curve.upper, curve.lower, curve.mean].map(padded)]);
  charts[1].setData([x, padded(curve.mean)]);
}

/** The curve, with a rough interval for each bar, so that the axis has room for both. */
function withRates({ x, lower, upper }, dots) {
  const bound = (sign) =>
    dots.map(({ count, size }) => Math.max(0, count + sign * Math.sqrt(count)) / size);
  const middles = dots.map((bar) => bar.middle);
  return { x: [...x, ...middles], lower: [...lower, ...bound(-2)], upper: [...upper, ...bound(1)] };
}

/** The span goes into the address, so the service is asked for its finer counts. */
function zoomTo(span) {
  const [from, to] = span ? [Math.floor(span[0]), Math.ceil(span[1])].map(String) : [];
  location.hash = linkTo({ ...at, from, to });
}
byId("unzoom").addEventListener("click", () => zoomTo(null));

function shared(top, hooks) {
  const margin = () => (NEAR_PX * (view.end - view.start)) / byId("rate-chart").clientWidth;
  const setSelect = (chart) => {
    const { left, width } = chart.select;
    chart.setSelect({ width: 0, height: 0 }, false);
    if (width > NEAR_PX) zoomTo([left, left + width].map((x) => chart.posToVal(x, "x")));
  };
  return {
    tzDate: (time_s) => uPlot.tzDate(new Date(time_s * 1000), timeZone),
    scales: {
      x: {
        time: page.curve.axis !== "seq",
        range: () => [view.start - margin(), view.end + margin()],
      },
      y: { range: () => [0, top()] },
    },
    cursor: {
      y: false,
      points: { show: false },
      drag: { setScale: false },
      bind: { dblclick: () => () => zoomTo(null) },
    },
    hooks: { setSelect: [setSelect], setCursor: [readOut], ...hooks },
  };
}

function rateChart() {
  const edge = { stroke: "transparent", points: { show: false } };
  const ticks = (_, values) => values.map((v) => rate(v, page.tile.model, view.top, 3));
  const over = (chart) => {
    paint.observed(chart, view.dots);
    paint.lonePoints(chart, page.curve);
    paint.limits(chart, page.estimate);
  };
  const under = (chart) => {
    paint.spells(chart, spellsOf(page));
    paint.gaps(chart, page.curve.gaps, true);
    paint.marks(chart, view.marks);
  };
  return makeChart(byId("rate-chart"), {
    ...shared(() => view.top, { drawAxes: [under], draw: [over] }),
    padding: [16, em(1.5), 10, 0],
    series: [{}, edge, edge, { ...edge, stroke: () => colour("accent"), width: 2 }],
    bands: [{ series: [1, 2], fill: () => colour("band") }],
    axes: [
      xAxis({ size: 0, values: () => [] }),
      axis({ size: axisWidth, space: em(3), values: ticks }),
    ],
  });
}

function countChart() {
  const hooks = {
    drawAxes: [(chart) => paint.gaps(chart, page.curve.gaps, false)],
    draw: [(chart) => paint.counts(chart, view.bars, view.title)],
  };
  const whole = (_, values) => values.map((value) => (value % 1 ? "" : number(value)));
  const compact = new Intl.NumberFormat("en-US", { notation: "compact" }).format;
  const counts = { splits: () => [0, view.mostDefects], values: (_, all) => all.map(compact) };
  return makeChart(byId("count-chart"), {
    ...shared(() => 1.4 * view.mostDefects, hooks),
    padding: [4, em(1.5), 0, 0],
    series: [{}, { paths: () => null, points: { show: false } }],
    axes: [
      xAxis({ size: em(3.4), values: page.curve.axis === "seq" ? whole : TIME_TICKS }),
      axis({ size: axisWidth, ...counts }),
    ],
  });
}

const axisWidth = () => em(1) + rateLabelWidth(view.top, page.tile.model);
const xAxis = (options) => axis({ space: em(6), ...options });

function readOut(chart) {
  const { left } = chart.cursor;
  if (left < 0 && charts?.some((other) => other.cursor.left >= 0)) return;
  const hint =
    page.curve.x.length || view.bars.length ? "Point at the chart to read it; drag to zoom." : "";
  setText(byId("readout"), left < 0 ? hint : describe(chart, chart.posToVal(left, "x")));
}

/** What the chart shows at a place on its axis, in words. */
function describe(chart, x) {
  const { curve } = page;
  const reach = chart.posToVal(NEAR_PX, "x") - chart.posToVal(0, "x");
  const marks = new Set(view.marks.filter((m) => Math.abs(m.at - x) < reach).map((m) => m.text));
  if (curve.gaps.some(([start, end]) => start + reach < x && x < end - reach)) {
    return [`${where(x)}: no events`, ...marks].join(" · ");
  }
  const distance = (bar) => Math.max(bar.start - x, x - bar.end);
  const [bar] = view.bars
    .filter((b) => distance(b) < reach)
    .sort((a, b) => distance(a) - distance(b));
  const observed = bar && `observed ${countsOf(bar)}, ${barSpan(bar, curve.axis)}`;
  return [estimateAt(x, reach), observed, ...marks].filter(Boolean).join(" · ");
}

const where = (x) => (page.curve.axis === "seq" ? `Event ${number(Math.round(x))}` : moment(x));

function estimateAt(x, reach) {
  const { curve, tile } = page;
  const after = curve.x.findIndex((each) => each >= x);
  const around = after < 0 ? [curve.x.length - 1] : [after - 1, after];
  const drawn = around.filter((i) => curve.upper[i] != null);
  const distance = (i) => Math.abs(curve.x[i] - x);
  const [i] = drawn.sort((a, b) => distance(a) - distance(b));
  if (drawn.length < 2 && !(distance(i) < reach)) return `${where(x)}: no estimate is kept`;
  const like = curve.mean[i] ?? curve.upper[i];
  const [lower, upper] = [curve.lower[i], curve.upper[i]].map((v) => rate(v, tile.model, like));
  const estimate =
    curve.mean[i] == null ? `below ${upper}` : `${rate(like, tile.model)} (${lower} to ${upper})`;
  return `${where(curve.x[i])}: ${estimate}`;
}
