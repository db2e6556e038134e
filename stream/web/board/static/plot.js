// What the funnel plot and the control chart share. They are SVG, so that they print sharply.

import { em, rateLabelWidth } from "./chart.js";
import { svg } from "./dom.js";
import { rate } from "./format.js";

const RATE_TICKS = 5;

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((each) => each * power >= least) * power;
}

/** Room for rates up to `most`. `x` takes a share of the width, and `y` a rate. */
export function frame(width, most, model) {
  const step = roundStep((most || 0.01) / RATE_TICKS);
  const rates = Array.from({ length: Math.ceil(most / step || 1) + 1 }, (_, i) => i * step);
  const ceiling = rates.at(-1);
  const height = Math.min(em(28), Math.max(em(18), 0.4 * width));
  const [left, right] = [em(0.8) + rateLabelWidth(ceiling, model), width - em(1)];
  const [top, bottom] = [em(1), height - em(3.4)];
  const x = (share) => left + share * (right - left);
  const y = (value) => bottom - (Math.min(value, ceiling) / ceiling) * (bottom - top);
  const rateTick = (value) => [
    svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
    svg("text", { class: "rate", x: left - em(0.5), y: y(value) }, rate(value, model, ceiling, 3)),
  ];
  const tick = ([share, text]) => [
    svg("path", { class: "grid", d: `M${x(share)} ${top}V${bottom}` }),
    words(x(share), bottom + em(1.4), text),
  ];
  /** Centred, but never over an edge. */
  function words(at, base, text, kind = null) {
    const half = em(0.3 * text.length);
    return svg(
      "text",
      { x: Math.max(half, Math.min(width - half, at)), y: base, class: kind },
      text,
    );
  }
  return {
    x,
    y,
    words,
    ceiling,
    room: right - left,
    line: (kind, points) => {
      const through = points.map(
        ([share, value]) => `${x(share).toFixed(1)} ${y(value).toFixed(1)}`,
      );
      return svg("path", { class: kind, d: `M${through.join("L")}` });
    },
    /** One that is outside its limits differs in shape as well as in colour. */
    dot: (share, value, isOutside, title) => {
      const [cx, cy, named] = [x(share), y(value), svg("title", {}, title)];
      if (!isOutside) return svg("circle", { class: "inside", cx, cy, r: 3.5 }, named);
      return svg("path", { class: "outside", d: `M${cx} ${cy - 7}l7 7l-7 7l-7 -7z` }, named);
    },
    draw: (label, ticks, caption, ...parts) =>
      svg(
        "svg",
        { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
        rates.map(rateTick),
        ticks.map(tick),
        words(x(0.5), height - em(0.4), caption),
        parts,
      ),
  };
}
