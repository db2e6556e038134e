// One shift, for the meeting after it.

import { sentence } from "./alerts.js";
import { countsOf } from "./counts.js";
import { card, html, table } from "./dom.js";
import { counted, minute, number, printable, rate, seconds } from "./format.js";
import { linkTo } from "./place.js";
import { about, excessOf, lineLink, nameOr, rateOf, totalCards } from "./rows.js";
import { RULES } from "./status.js";

const when = (ts) => (ts ? minute(seconds(ts)) : "");

export function summaryPage(page, at) {
  const during = { from: `${seconds(page.start)}`, to: `${seconds(page.end)}` };
  const step = (to, text) =>
    to && html("a", { class: "button", href: linkTo({ ...at, ...to }), "data-key": text }, text);
  const title = `${printable(page.name)}${at.area && `, ${printable(at.area)}`}`;
  const span = `${when(page.start)} to ${when(page.end)}${page.is_over ? "" : ", still running"}. `;
  const report = linkTo({ view: "report", from: page.start, to: page.end });
  return [
    about(`The ${title}`, page, span, `${counted(page.lines, "line")} ran. `),
    html(
      "nav",
      { class: "steps", "aria-label": "Shifts" },
      step(page.earlier, "← Earlier"),
      step(page.later, "Later →"),
      html("a", { class: "button", href: report }, "Its full report"),
    ),
    totalCards(page.totals, "The shift before"),
    page.worst.length > 0 && worstLines(page.worst, during),
    whatFired(page, during),
    page.other_reactions.length > 0 &&
      card(
        "Other notes and resets",
        page.other_reactions.map((each) =>
          html("p", {}, lineLink(each.line, during), ": ", reaction(each)),
        ),
      ),
    !at.area && page.areas.length > 0 && areas(page.areas, at),
  ];
}

function worstLines(rows, during) {
  const isOver = (row) => row.limit != null && row.rate > row.limit;
  const cells = (row) => [
    [lineLink(row.line, during), row.area && html("small", {}, ` ${printable(row.area)}`)],
    isOver(row) ? html("b", { class: "worse" }, "▲ ", rateOf(row)) : rateOf(row),
    row.limit != null && rate(row.limit, row.model, row.limit, 4),
    excessOf(row),
    countsOf(row),
    rateOf(row, row.previous_rate),
    nameOr(row.defect_type, ""),
  ];
  const headings = [
    "Line",
    "Rate",
    "Limit",
    "Beyond usual",
    "Defects",
    "Shift before",
    "Commonest type",
  ];
  const order = "By their defects beyond the usual, or beyond the limit. ▲ Over the limit.";
  return card(
    "Worst lines",
    html("p", { class: "muted" }, order),
    table(headings, rows.map(cells)),
  );
}

function whatFired({ causes, cause_count: count, unattended, followed_until: until }, during) {
  const said = [
    count
      ? `${counted(count, "cause")}, ${number(unattended)} of them with nobody reacting.`
      : "No alerts.",
    count > causes.length && ` The gravest ${causes.length} are listed.`,
  ];
  const open = until ? `Still open at ${when(until)}` : "Still open";
  const states = (cause) => ({ open, resolved: `Resolved ${when(cause.resolved_ts)}` });
  const began = (cause) =>
    cause.is_carried_over ? `From before this shift: ${when(cause.ts)}` : when(cause.ts);
  const entry = (cause) =>
    html(
      "div",
      { class: `fired ${cause.rules[0]}`, "data-key": cause.cause },
      html(
        "div",
        {},
        html("h3", {}, lineLink(cause.line, during), ` ${RULES[cause.rules[0]]}`),
        html("p", {}, [began(cause), states(cause)[cause.state]].filter(Boolean).join(" · ")),
        html("p", { class: "muted" }, sentence(cause)),
      ),
      cause.reactions.length
        ? html(
            "ul",
            {},
            cause.reactions.map((each) => html("li", {}, reaction(each))),
          )
        : cause.is_unattended && html("p", { class: "worse" }, html("b", {}, "Nobody reacted")),
    );
  return card(
    "What fired, and who reacted",
    html("p", { class: "muted" }, said),
    causes.map(entry),
  );
}

const reaction = ({ action, by, why, ts }) => [
  html("b", {}, action === "reset" ? "Reset" : "Acknowledged", by && ` by ${printable(by)}`),
  why && `: ${printable(why)}`,
  html("span", { class: "muted" }, ` ${when(ts)}`),
];

function areas(rows, at) {
  const name = ({ area }) =>
    area ? html("a", { href: linkTo({ ...at, area }) }, printable(area)) : "(none)";
  const cells = (row) => [
    name(row),
    rateOf(row),
    excessOf(row),
    countsOf(row),
    rateOf(row, row.previous_rate),
  ];
  return card(
    "Areas",
    table(["Area", "Rate", "Beyond usual", "Defects", "Shift before"], rows.map(cells)),
  );
}
