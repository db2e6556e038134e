// What is drawn on the history besides its curve.

import { em, label, onPlot, px, stroke } from "./chart.js";
import { rate } from "./format.js";
import { colour } from "./theme.js";

export function spells(chart, spans) {
  onPlot(chart, ({ ctx, x, top, height }) => {
    ctx.fillStyle = colour("spell");
    for (const [start, end] of spans) ctx.fillRect(x(start), top, x(end) - x(start), height);
  });
}

export function gaps(chart, spans, withLabel) {
  onPlot(chart, ({ ctx, x, left, right, top, height }) => {
    for (const [start, end] of spans) {
      const [from, to] = [Math.max(left, x(start)), Math.min(right, x(end))];
      if (to <= from) continue;
      ctx.fillStyle = colour("gap");
      ctx.fillRect(from, top, to - from, height);
      if (withLabel && to - from > px(em(6))) {
        Object.assign(ctx, { fillStyle: colour("muted"), textAlign: "center" });
        ctx.fillText("no events", (from + to) / 2, top + 0.6 * height);
      }
    }
  });
}

export function limits(chart, { limit, warn, model }) {
  onPlot(chart, ({ ctx, y, left, right }) => {
    const text = (name, value) => `${name} ${rate(value, model, value, 4)}`;
    if (warn != null) {
      stroke(ctx, "warn-ink", [left, y(warn), right, y(warn)], [2, 4]);
      // Beside the limit's label and above its line, where the curve seldom is.
      const indent = limit == null ? 0 : ctx.measureText(text("limit", limit)).width + px(14);
      const base = limit != null && y(warn) - y(limit) < px(em(1.4)) ? y(limit) : y(warn);
      label(ctx, "warn-ink", text("warn", warn), left + px(6) + indent, base - px(3));
    }
    if (limit != null) {
      stroke(ctx, "alert-ink", [left, y(limit), right, y(limit)], [8, 4]);
      label(ctx, "alert-ink", text("limit", limit), left + px(6), y(limit) - px(3));
    }
  });
}

/** Each bar's rate, as a dot on a line. One that is off the top is drawn there, hollow. */
export function observed(chart, bars) {
  const draw = ({ ctx, x, y, top }) => {
    ctx.fillStyle = ctx.strokeStyle = colour("dot");
    for (const bar of bars) {
      const height = y(bar.count / bar.size);
      if (height >= top) stroke(ctx, "dot", [x(bar.start), height, x(bar.end), height], [], 1);
      ctx.beginPath();
      ctx.arc(x(bar.middle), Math.max(height, top), px(2.5), 0, 2 * Math.PI);
      ctx.lineWidth = px(1.5);
      if (height < top) ctx.stroke();
      else ctx.fill();
    }
  };
  onPlot(chart, draw, px(4));
}

/** The latest estimate, and any that has no neighbour to make a band with. */
export function lonePoints(chart, { x: places, mean, lower, upper }) {
  onPlot(chart, ({ ctx, x, y }) => {
    for (const [i, at] of places.entries()) {
      if (upper[i] == null || upper[i + 1] != null) continue;
      const isAlone = upper[i - 1] == null || x(at) - x(places[i - 1]) < px(1);
      if (!isAlone && i < places.length - 1) continue;
      stroke(ctx, "band", [x(at), y(lower[i]), x(at), y(upper[i])], [], 6);
      if (mean[i] == null) continue;
      stroke(ctx, "accent", [x(at) - px(4), y(mean[i]), x(at) + px(4), y(mean[i])], [], 3);
    }
  });
}

export function counts(chart, bars, title) {
  onPlot(chart, ({ ctx, x, y, bottom, left, top }) => {
    ctx.fillStyle = colour("dot");
    for (const bar of bars) {
      const width = Math.max(px(3), x(bar.end) - x(bar.start) - px(1));
      ctx.fillRect(
        x((bar.start + bar.end) / 2) - width / 2,
        y(bar.count),
        width,
        bottom - y(bar.count),
      );
    }
    label(ctx, "muted", title, left + px(6), top, "left", "top");
  });
}

const INKS = { alert: "alert-ink", good: "ok-ink" };
const SHAPES = {
  alert: [
    [-7, -13],
    [7, -13],
    [0, 0],
  ],
  good: [
    [-6, -2],
    [6, -2],
    [0, -13],
  ],
  change: [
    [0, 0],
    [5, 6],
    [0, 12],
    [-5, 6],
  ],
};

export function marks(chart, all) {
  const draw = ({ ctx, x, top, bottom }) => {
    for (const { kind, at } of all) {
      const ink = INKS[kind] ?? "text";
      ctx.globalAlpha = all.length > 30 ? 0.15 : 0.6;
      stroke(ctx, ink, [x(at), top, x(at), bottom], kind === "change" ? [3, 3] : [], 1);
      ctx.globalAlpha = 1;
      if (kind === "reset") {
        label(ctx, ink, "reset", x(at) - px(4), top + px(2), "right", "top");
        continue;
      }
      ctx.beginPath();
      for (const [dx, dy] of SHAPES[kind]) ctx.lineTo(x(at) + px(dx), top + px(dy));
      ctx.fillStyle = colour(ink);
      ctx.fill();
    }
  };
  onPlot(chart, draw, px(16));
}
