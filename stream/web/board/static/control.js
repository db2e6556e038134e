// A line's Laney p′ or u′ chart, with the table that an auditor would check it by.

import { em } from "./chart.js";
import { countsOf } from "./counts.js";
import { card, html, table } from "./dom.js";
import { counted, number, printable, rate } from "./format.js";
import { linkTo } from "./place.js";
import { frame } from "./plot.js";
import { SIZES, about } from "./rows.js";

const ENOUGH_SUBGROUPS = 20;
const DIGITS = 4;

export function controlPage(page, at, width) {
  const link = html("a", { href: linkTo({ line: at.line }) }, printable(at.line));
  return [
    about(["Control chart of ", link, `, ${page.period}`], page),
    !page.charts.length && html("p", { class: "card" }, "Nothing was counted in this period."),
    page.charts.map((chart) => chartCards(chart, page.by, width)),
  ];
}

function chartCards(chart, per, width) {
  const { model, centre, sigma_z: sigma, subgroups } = chart;
  const exact = (value) => (value == null ? "" : rate(value, model, centre, DIGITS));
  const outside = subgroups.filter((each) => each.is_outside).length;
  const verdict =
    sigma == null
      ? `Centre ${exact(centre)}. Limits need two subgroups or more, and a rate that can vary.`
      : `Centre ${exact(centre)}, sigma Z ${number(sigma, DIGITS)}. ${number(outside)} of ` +
        `${counted(subgroups.length, "subgroup")} outside the three-sigma limits.`;
  const row = (each) => [
    printable(each.name),
    number(each.count),
    number(each.size, 6),
    [each.is_outside && html("b", { class: "worse" }, "◆ "), exact(each.rate)],
    exact(each.lower),
    exact(each.upper),
    each.is_outside && "outside",
  ];
  const headings = ["Subgroup", "Defects", SIZES[model], "Rate", "Lower limit", "Upper limit", "Signal"];
  const few = `With fewer than ${ENOUGH_SUBGROUPS} subgroups, the limits are provisional.`;
  return [
    card(
      `Laney ${model === "gamma" ? "u" : "p"}′ chart, by ${per}`,
      html("p", {}, verdict),
      subgroups.length < ENOUGH_SUBGROUPS && html("p", { class: "caution" }, few),
      plot(chart, width, verdict),
    ),
    card("Subgroups", table(headings, subgroups.map(row))),
  ];
}

function plot({ model, centre, sigma_z: sigma, subgroups }, width, verdict) {
  const rates = subgroups.map((each) => each.rate);
  // The limit of one tiny subgroup may run off the top.
  const uppers = subgroups.map((each) => each.upper ?? 0).sort((a, b) => a - b);
  const most = Math.max(...rates, uppers[Math.floor(0.9 * (uppers.length - 1))]);
  const { room, line, dot, draw } = frame(width, 1.05 * most, model);
  const share = (index) => index / subgroups.length;
  const longest = Math.max(...subgroups.map((each) => each.name.length));
  const every = Math.ceil((subgroups.length * em(0.6 * longest + 3)) / room);
  const ticks = subgroups.map((each, i) => [share(i + 0.5), printable(each.name)]);
  const steps = (side) =>
    subgroups.flatMap((each, i) => [i, i + 1].map((at) => [share(at), each[side]]));
  const title = (each) => `${printable(each.name)}: ${rate(each.rate, model)}, ${countsOf(each)}`;
  const hasRoom = room / subgroups.length > 5;
  return draw(
    verdict,
    ticks.filter((_, i) => i % every === 0),
    "",
    line("centre", [
      [0, centre],
      [1, centre],
    ]),
    sigma != null && [line("limit", steps("lower")), line("limit", steps("upper"))],
    line(
      "run",
      rates.map((value, i) => [share(i + 0.5), value]),
    ),
    subgroups.map(
      (each, i) =>
        (hasRoom || each.is_outside) &&
        dot(share(i + 0.5), each.rate, each.is_outside, title(each)),
    ),
  );
}
