// A line's open alerts and its alert history. Alerts with one cause are shown as one.

import { askToAcknowledge } from "./actions.js";
import { byId, fill, html } from "./dom.js";
import { moment, number, printable, seconds } from "./format.js";
import { RULES, gravest } from "./status.js";

const CAUSES_SHOWN = 10;
const KINDS = { resolved: "Resolved", ack: "Acknowledged", reset: "Reset" };

const when = ({ ts, seq }) => (ts ? moment(seconds(ts)) : `Event ${number(seq)}`);

/** The message without the line's name, which it starts with, as typed or with escapes. */
function sentence({ line, message }) {
  const text = message.split(": ").slice(line.split(": ").length).join(": ");
  return printable(text.charAt(0).toUpperCase() + text.slice(1));
}

/** Lists of records, the one with the latest alert first. An acknowledgement joins its alert. */
function byCause(records) {
  const causeOf = new Map(records.filter((r) => r.cause).map((r) => [r.episode, r.cause]));
  const groups = new Map();
  for (const record of records) {
    const key = record.cause ?? causeOf.get(record.episode) ?? record.id;
    const group = groups.get(key) ?? [];
    if (record.cause) groups.delete(key);
    groups.set(key, [...group, record]);
  }
  return [...groups.values()].reverse();
}

export function showAlerts({ open_alerts: open, records, tile }, source) {
  fill(byId("open-alerts"), open, () => source.isLive && byCause(open).map(openCause));
  fill(byId("alert-history"), [tile.line, records], () => {
    const causes = byCause(records).map(pastCause);
    const earlier = causes.slice(CAUSES_SHOWN);
    const listed = records.filter((record) => record.state === "firing").length;
    return [
      html("h2", {}, "Alert history"),
      !records.length && html("p", { class: "muted" }, "No alerts."),
      tile.fired > listed &&
        html("p", { class: "muted" }, `${number(listed)} of ${number(tile.fired)} are listed.`),
      causes.slice(0, CAUSES_SHOWN),
      earlier.length > 0 &&
        html("details", { class: "cause" }, html("summary", {}, "Earlier alerts"), earlier),
    ];
  });
}

function openCause(alerts) {
  const rule = gravest(alerts.map((alert) => alert.rule));
  const main = alerts.findLast((alert) => alert.rule === rule);
  const others = new Set(alerts.map((alert) => RULES[alert.rule]));
  others.delete(RULES[rule]);
  const waiting = alerts.filter((alert) => !alert.ack);
  const click = () => askToAcknowledge(waiting, sentence(main));
  const detail = [when(main), ...others].join(" · ");
  return html(
    "div",
    { class: `card open ${rule}` },
    html(
      "div",
      {},
      html("h2", {}, RULES[rule], " ", html("small", {}, detail)),
      html("p", {}, sentence(main)),
    ),
    waiting.length
      ? html("button", { type: "button", class: "primary", click }, "Acknowledge…")
      : html("p", { class: "seen" }, acknowledgement(main.ack)),
  );
}

const acknowledgement = ({ by, why }) => printable(`Acknowledged by ${by}${why && `: ${why}`}`);

/** A record that says the same as an earlier one of its cause is folded away. */
function pastCause(records) {
  const said = new Set();
  const [firsts, repeats] = [[], []];
  for (const record of records) {
    const gist = JSON.stringify([record.rule, record.state, record.action, record.by, record.why]);
    const mayFold = record.action || ["outlier", "bad_lot"].includes(record.rule);
    (mayFold && said.has(gist) ? repeats : firsts).push(entry(record));
    said.add(gist);
  }
  const summary = html("summary", {}, `${number(repeats.length)} more like these`);
  const folded = repeats.length > 0 && html("details", {}, summary, repeats);
  return html("div", { class: "cause" }, firsts, folded);
}

function entry(record) {
  const kind = record.action ?? record.state;
  const byWhom = [record.by && `By ${record.by}`, record.why].filter(Boolean).join(": ");
  return html(
    "div",
    { class: `entry ${kind}` },
    html("time", {}, when(record)),
    html("b", {}, KINDS[kind] ?? RULES[record.rule]),
    html("span", {}, record.action ? printable(byWhom) : sentence(record)),
  );
}
