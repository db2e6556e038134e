// Adds up what was observed into as many bars as there is room for.

const MINUTE_S = 60;
const HOUR_S = 3600;
// Multiples of the history's steps, so that each bar holds equally many of them.
const WIDTHS_S = [
  ...[1, 5, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE_S),
  ...[1, 2, 3, 6, 12, 24].map((hours) => hours * HOUR_S),
];

/** Each bar has the exact counts from its `start` to its `end`. */
export function bars(observed, { axis, start, end }, most) {
  const least = (end - start) / most;
  const steps = axis === "seq" ? [] : WIDTHS_S;
  const width = steps.find((step) => step >= least) ?? least;
  const inView = [...observed.start.keys()].filter(
    (i) => observed.end[i] >= start && observed.start[i] <= end,
  );
  const merged = [];
  for (const i of inView) {
    const place = Math.floor((observed.start[i] + observed.end[i]) / 2 / width);
    if (merged.at(-1)?.place !== place) {
      merged.push({ place, start: observed.start[i], end: observed.end[i], count: 0, size: 0 });
    }
    const bar = merged.at(-1);
    bar.end = Math.max(bar.end, observed.end[i]);
    bar.middle = (bar.start + bar.end) / 2;
    bar.count += observed.count[i];
    bar.size += observed.size[i];
  }
  return merged;
}
