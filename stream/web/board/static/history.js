// The rate over time, with the counts under it. Dragging zooms both.

import { bars } from "./bars.js";
import { axis, em, makeChart, rateLabelWidth } from "./chart.js";
import { byId, setText } from "./dom.js";
import { moment, number, rate, timeZone } from "./format.js";
import { marksOf, spellsOf } from "./marks.js";
import * as paint from "./paint.js";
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

let page, zoom, view, charts;

export function showHistory(next) {
  if (next.tile.line !== page?.tile.line || next.range !== page.range) zoom = null;
  if (next.curve.axis !== page?.curve.axis) {
    charts?.forEach((chart) => chart.destroy());
    charts = null;
  }
  page = next;
  draw();
}

function draw() {
  const { curve, observed, estimate } = page;
  const [start, end] = zoom ?? [curve.start, curve.end];
  const room = byId("rate-chart").clientWidth / BAR_PX;
  view = { start, end, marks: marksOf(page), top: ceiling(curve, estimate.limit, start, end) };
  view.bars = bars(observed, { axis: curve.axis, start, end }, room);
  view.mostDefects = Math.max(1, ...view.bars.map((bar) => bar.count));
  byId("unzoom").hidden = !zoom;
  charts ??= [rateChart(), countChart()];
  charts[0].setData([curve.x, curve.upper, curve.lower, curve.mean]);
  charts[1].setData([curve.x, curve.mean]);
}

function zoomTo(span) {
  zoom = span;
  draw();
}
byId("unzoom").addEventListener("click", () => zoomTo(null));

function shared(top, hooks) {
  const margin = () => (NEAR_PX * (view.end - view.start)) / byId("rate-chart").clientWidth;
  const setSelect = (chart) => {
    const { left, width } = chart.select;
    chart.setSelect({ width: 0, height: 0 }, false);
    if (width > NEAR_PX) zoomTo([left, left + width].map((at) => chart.posToVal(at, "x")));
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
    // What was observed includes the false calls, so it does not belong on a true rate's scale.
    if (!page.tile.is_true_rate) paint.observed(chart, view.bars);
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
    axes: [xAxis({ size: 0, values: () => [] }), axis({ size: axisWidth, space: em(3), values: ticks })],
  });
}

function countChart() {
  const hooks = {
    drawAxes: [(chart) => paint.gaps(chart, page.curve.gaps, false)],
    draw: [(chart) => paint.counts(chart, view.bars)],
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
  const hint = page.curve.x.length ? "Point at the chart to read it; drag to zoom." : "";
  setText(byId("readout"), left < 0 ? hint : describe(chart, chart.posToVal(left, "x")));
}

/** What the chart shows at a place on its axis, in words. */
function describe(chart, at) {
  const { curve, tile } = page;
  const where = (x) => (curve.axis === "seq" ? `Event ${number(Math.round(x))}` : moment(x));
  const reach = chart.posToVal(NEAR_PX, "x") - chart.posToVal(0, "x");
  const marks = new Set(view.marks.filter((m) => Math.abs(m.at - at) < reach).map((m) => m.text));
  const i = chart.cursor.idx;
  const inGap = curve.gaps.some(([start, end]) => start + reach < at && at < end - reach);
  if (inGap || curve.upper[i] == null || at < curve.x[0] - reach) {
    return [`${where(at)}: ${inGap ? "no events" : "no history"}`, ...marks].join(" · ");
  }
  const like = curve.mean[i] ?? curve.upper[i];
  const [lower, upper] = [curve.lower[i], curve.upper[i]].map((v) => rate(v, tile.model, like));
  const estimate =
    curve.mean[i] == null ? `below ${upper}` : `${rate(like, tile.model)} (${lower} to ${upper})`;
  const distance = (bar) => Math.max(bar.start - at, at - bar.end);
  const [bar] = [...view.bars].sort((a, b) => distance(a) - distance(b));
  const observed = bar ? [`observed ${number(bar.count)} in ${number(bar.size, 6)}`] : [];
  return [`${where(curve.x[i])}: ${estimate}`, ...observed, ...marks].join(" · ");
}
