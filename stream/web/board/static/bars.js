// Adds up the equal steps of what was observed into as many equal bars as there is room for.

const HOUR_S = 3600;
const DAY_S = 24 * HOUR_S;
const WIDTHS_S = [
  ...[0.25, 0.5, 1, 2, 3, 6, 12].map((hours) => hours * HOUR_S),
  ...[1, 2, 7, 14, 28].map((days) => days * DAY_S),
];

/** How many steps make a bar. */
function stepsInBar(step, axis, least) {
  const widths = axis === "seq" ? [] : WIDTHS_S;
  const round = widths.find((width) => width >= least && width % step === 0);
  return round ? round / step : Math.ceil(least / step);
}

/** Each bar has the exact counts from its `start` until before its `end`. None is empty. */
export function bars({ step, first, edges, count, size }, { axis, start, end }, most) {
  const steps = stepsInBar(step, axis, (end - start) / most);
  const all = new Map();
  for (const i of count.keys()) {
    const place = Math.floor((first + i) / steps);
    if (!all.has(place)) all.set(place, { start: edges[i], count: 0, size: 0 });
    const bar = all.get(place);
    Object.assign(bar, {
      end: edges[i + 1],
      count: bar.count + count[i],
      size: bar.size + size[i],
    });
    bar.middle = (Math.max(start, bar.start) + Math.min(end, bar.end)) / 2;
  }
  const isShown = (bar) => (bar.size > 0 || bar.count > 0) && bar.end > start && bar.start < end;
  return { width: steps * step, all: [...all.values()].filter(isShown) };
}
