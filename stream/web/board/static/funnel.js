// Each line's rate against how much it inspected, within the limits that ordinary lines keep to.

import { em } from "./chart.js";
import { countsOf } from "./counts.js";
import { card, html, table } from "./dom.js";
import { counted, number, printable, rate, shortened } from "./format.js";
import { frame } from "./plot.js";
import { SIZES, lineLink } from "./rows.js";

const NAMES_DRAWN = 6;
const LISTED = 50;
const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 2,
});

export function funnelCard(funnel, width, at) {
  const { model, lines, limits, centre } = funnel;
  const title = `Funnel plot of lines that count ${model === "gamma" ? "defects per unit" : "items"}`;
  if (!limits.length) {
    const few = `${counted(lines.length, "line")}: too few to tell how much lines ordinarily differ.`;
    return card(title, html("p", { class: "muted" }, few));
  }
  const outside = lines.filter((dot) => dot.outside);
  const listed = lines.filter((dot) => dot.doubtful);
  listed.sort((a, b) => Boolean(b.outside) - Boolean(a.outside) || b.rate - a.rate);
  const verdict = [
    `${number(outside.length)} of ${counted(lines.length, "line")} outside the 99.8% limits.`,
    `A typical line has ${rate(centre, model)}.`,
    funnel.is_overdispersed && "Lines differ by more than chance, and the limits allow for that.",
  ]
    .filter(Boolean)
    .join(" ");
  const row = (dot) => [
    lineLink(dot.line, at),
    `${dot.doubtful} ${dot.outside ? "99.8% ◆" : "95%"}`,
    rate(dot.rate, model),
    countsOf(dot),
  ];
  return card(
    title,
    html("p", {}, verdict),
    plot(funnel, listed, width, verdict),
    html(
      "p",
      { class: "muted" },
      "Solid: 99.8% limits. Dashed: 95% limits, which up to one ordinary line in 20 is outside.",
    ),
    listed.length > 0 &&
      table(["Line", "Limit", "Rate", "Defects"], listed.slice(0, LISTED).map(row)),
  );
}

function plot({ model, lines, limits, sizes, centre }, listed, width, verdict) {
  const highest = lines.reduce((high, dot) => Math.max(high, dot.rate), 0);
  // The inner limit always shows, as dots without one would seem to have passed a close test.
  const [inner, outer] = limits.map(({ upper }) => Math.min(...upper));
  const most = Math.max(highest, inner, Math.min(2 * highest, outer));
  const { x, y, ceiling, room, line, dot, words, draw } = frame(width, 1.1 * most, model);
  const [low, high] = [sizes[0], sizes.at(-1)].map(Math.log10);
  const share = (size) => (Math.log10(size) - low) / (high - low);
  const ticks = [];
  for (let power = Math.floor(low); power < high; power++) {
    for (const size of (high - low > 3
      ? [1]
      : high - low > 1
        ? [1, 2, 5]
        : [1, 1.5, 2, 3, 5, 7]
    ).map((each) => each * 10 ** power)) {
      const isClear = !ticks.length || (share(size) - ticks.at(-1)[0]) * room > em(3);
      if (share(size) >= 0 && share(size) <= 1 && isClear)
        ticks.push([share(size), compact.format(size)]);
    }
  }
  const curve = (kind, rates) => {
    const points = rates
      .map((value, i) => [share(sizes[i]), value])
      .filter(([, v]) => v <= ceiling);
    return points.length > 1 && line(kind, points);
  };
  const named = [];
  for (const each of listed.slice(0, NAMES_DRAWN)) {
    const place = [
      x(share(each.size)),
      y(each.rate) - em(0.9),
      shortened(printable(each.line), 20),
    ];
    const isFar = ([left, base]) =>
      Math.abs(left - place[0]) > em(8) || Math.abs(base - place[1]) > em(1);
    if (named.every(isFar)) named.push(place);
  }
  const title = (each) => `${printable(each.line)}: ${rate(each.rate, model)}, ${countsOf(each)}`;
  return draw(
    verdict,
    ticks,
    SIZES[model],
    line("centre", [
      [0, centre],
      [1, centre],
    ]),
    limits.map(({ lower, upper }, i) =>
      [lower, upper].map((r) => curve(i ? "limit" : "inner limit", r)),
    ),
    lines.map((each) => dot(share(each.size), each.rate, each.outside, title(each))),
    named.map((place) => words(...place, "named")),
  );
}
