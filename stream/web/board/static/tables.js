// The report page: the totals, the rows by the chosen keys, and what stands out among them.

import { card, html, svg, table } from "./dom.js";
import { number, printable, rate } from "./format.js";
import { funnelCard } from "./funnel.js";
import { periodOf } from "./place.js";
import {
  SIZES,
  about,
  costOf,
  excessOf,
  intervalOf,
  lineLink,
  nameOr,
  rateOf,
  totalCards,
} from "./rows.js";

const ROWS_SHOWN = 500;
const OF_MODEL = { beta: "items", gamma: "exposure" };

export const keyName = (key) => printable(key.replace("defect_type", "defect type"));

export function reportPage({ report, funnels, plant }, at, width) {
  const chart = { view: "control", ...periodOf(at) };
  const shown = { by: report.by, fields: plant.keys, chart };
  const by = report.by.map(keyName).join(", ");
  const compared = report.compared_with && `“Before” is ${printable(report.compared_with)}. `;
  const lines = report.lines && `Lines: ${report.lines.map(printable).join(", ")}. `;
  const byModel = (rows, build) =>
    report.totals.map(({ model }) => {
      const its = rows.filter((row) => row.model === model);
      return its.length > 0 && build(its, report.totals.length > 1 ? `: ${OF_MODEL[model]}` : "");
    });
  const isTyped = (row) => row.defect_type != null;
  return [
    about(`Report, ${printable(report.period)}`, report, lines, compared),
    // The heading has already said from when the archive is complete.
    report.notes
      .slice(report.complete_from ? 1 : 0)
      .map((note) => html("p", { class: "caution" }, printable(note))),
    totalCards(report.totals, "Before"),
    report.route && yieldCard(report.route),
    byModel(report.rows, (rows, counts) => card(`By ${by}${counts}`, rowTable(rows, shown))),
    report.worst.length > 0 &&
      card("Worst, by defects beyond the usual", rowTable(report.worst, shown)),
    byModel(report.pareto, (rows, counts) => rows.some(isTyped) && paretoCard(rows, counts)),
    funnels.map((funnel) => funnel.lines.length > 1 && funnelCard(funnel, width, chart)),
  ];
}

function rowTable(rows, { by, fields, chart }) {
  const keys = by.map((key) => [key, fields.find(([name]) => name === key)?.[1] ?? key]);
  const named = keys.filter(([, field]) => Object.hasOwn(rows[0], field));
  const sizes = new Set(rows.map((row) => SIZES[row.model]));
  const figures = [
    ["Rate", (row) => rateOf(row)],
    ["95% interval", intervalOf],
    ["Defects", (row) => number(row.count)],
    [[...sizes].join(" or "), (row) => number(row.size, 6)],
    ["Before", (row) => rateOf(row, row.previous_rate)],
    ["Beyond usual", excessOf],
    ["Cost", costOf],
  ].filter(([, of]) => rows.some(of));
  const name = (row, key, field) =>
    key === "line" ? lineLink(row.line, chart) : nameOr(row[field]);
  const cells = (row) => [
    ...named.map((each) => name(row, ...each)),
    ...figures.map(([, of]) => of(row)),
  ];
  const headings = [...named.map(([key]) => keyName(key)), ...figures.map(([heading]) => heading)];
  const cut = `The first ${ROWS_SHOWN} of ${number(rows.length)} rows. A download has them all.`;
  return [
    rows.length > ROWS_SHOWN && html("p", { class: "caution" }, cut),
    table(headings, rows.slice(0, ROWS_SHOWN).map(cells), named.length),
  ];
}

function paretoCard(rows, counts) {
  const box = { class: "share", viewBox: "0 0 1 1", preserveAspectRatio: "none" };
  const costs = (text) => (rows.some(costOf) ? [text] : []);
  const cells = (row) => [
    nameOr(row.defect_type, "(no type)"),
    svg("svg", { ...box, "aria-hidden": true }, svg("rect", { width: row.share ?? 0, height: 1 })),
    percent(row.share),
    number(row.count),
    ...costs(costOf(row)),
  ];
  const headings = ["Type", "", "Share", "Defects", ...costs("Cost")];
  return card(`Defect types${counts}`, table(headings, rows.slice(0, ROWS_SHOWN).map(cells)));
}

const percent = (share, digits = 2) => (share == null ? "" : rate(share, "beta", 1, digits));

function yieldCard({ first_pass_yield: whole, lower, upper, stations }) {
  const cells = (each) => [
    printable(each.name),
    number(each.failed),
    number(each.inspected),
    percent(each.first_pass_yield, 3),
    percent(each.rolled_yield, 3),
  ];
  const said =
    whole == null
      ? "A station has no counts."
      : `${percent(whole, 3)} (${percent(lower, 3)} to ${percent(upper, 3)}) pass every station the first time.`;
  const headings = ["Station", "Failed", "Inspected", "Yield", "So far"];
  return card("First-pass yield", html("p", {}, said), table(headings, stations.map(cells)));
}
