// A line's open alerts and its alert history. Alerts with one cause are shown as one.

import { askToAcknowledge } from "./actions.js";
import { byId, definitions, fill, html } from "./dom.js";
import { inOurZone, moment, number, printable, rate, seconds } from "./format.js";
import { RULES, figure, gravest, nameOf } from "./status.js";

const CAUSES_SHOWN = 10;
const LOT_RULES = ["outlier", "bad_lot"];
const KINDS = { resolved: "Resolved", ack: "Acknowledged", reset: "Reset" };

const when = ({ ts, seq }) => (ts ? moment(seconds(ts)) : `Event ${number(seq)}`);

/** The message without the line's name, which it starts with, as typed or with escapes. */
export function sentence({ line, message }) {
  const text = message.split(": ").slice(line.split(": ").length).join(": ");
  return printable(inOurZone(text.charAt(0).toUpperCase() + text.slice(1)));
}

const andRepeats = ({ repeats }) =>
  repeats && `${number(repeats.count)} more like it, the last at ${when(repeats)}`;

/** The records of each cause, the one with the latest alert first. */
function byCause(records) {
  const causeOf = new Map(records.filter((r) => r.cause).map((r) => [r.episode, r.cause]));
  const groups = new Map();
  for (const record of records) {
    const key = record.cause ?? causeOf.get(record.episode) ?? record.id;
    const group = groups.get(key) ?? [];
    if (!record.action) groups.delete(key);
    groups.set(key, [...group, record]);
  }
  return new Map([...groups].reverse());
}

function gravestOf(alerts) {
  const rule = gravest(alerts.map((alert) => alert.rule));
  return alerts.find((alert) => alert.rule === rule);
}

export function showAlerts({ open_alerts: open, records, tile }, { isLive }) {
  const history = byCause(records);
  // Gravest and then oldest first, so that a new card seldom moves the one being pressed.
  const gravity = (alerts) => Object.keys(RULES).indexOf(gravestOf(alerts).rule);
  const cards = [...byCause(open).values()].reverse().sort((a, b) => gravity(a) - gravity(b));
  fill(byId("open-alerts"), [open, records, tile], () =>
    cards.map((alerts) => isLive && openCause(alerts, history.get(alerts[0].cause) ?? [], tile)),
  );
  fill(byId("alert-history"), [tile.line, records], () => {
    const causes = [...history].map(([key, its]) => pastCause(key, its, isLive));
    const earlier = causes.slice(CAUSES_SHOWN);
    const fired = records.filter((record) => record.state === "firing" && !record.for_information);
    const listed = fired.reduce((sum, { repeats }) => sum + 1 + (repeats?.count ?? 0), 0);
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

/** `past` is the cause's history, which has the alerts that are no longer open, and every note. */
function openCause(alerts, past, tile) {
  const main = gravestOf(alerts);
  const fired = new Map([...past, ...alerts].filter((r) => r.rule).map((r) => [r.rule, r]));
  const others = [...fired.values()].filter(({ rule }) => rule !== main.rule);
  const counted = (alert) =>
    alert.repeats ? `${nameOf(alert)} × ${number(alert.repeats.count + 1)}` : nameOf(alert);
  const notes = past.filter((record) => record.action);
  const isWaiting = alerts.some((alert) => !alert.ack);
  const verb = isWaiting ? "Acknowledge" : "Add a note";
  const onclick = () => askToAcknowledge(main, sentence(main), verb);
  const detail = [when(main), ...others.map(counted)].join(" · ");
  return html(
    "div",
    { class: `card open ${main.rule}`, "data-key": main.cause },
    html(
      "div",
      {},
      html("h2", {}, counted(main), " ", html("small", {}, detail)),
      change(main, [...fired.values()], tile),
      [main, ...others.filter((alert) => alert.drift)].map((a) => html("p", {}, sentence(a))),
      notes.length > 0 && html("ul", { class: "seen" }, notes.map(acknowledgement)),
    ),
    html("button", { type: "button", class: isWaiting ? "primary" : null, onclick }, `${verb}…`),
  );
}

/** What the rate was before the cause, what it is now, and since when. */
function change(main, alerts, tile) {
  const was = [main, ...alerts].find((alert) => alert.rate_before != null)?.rate_before;
  const isOneLot = LOT_RULES.includes(main.rule) && !main.repeats;
  return definitions({
    Was: was != null && rate(was, tile.model),
    Now: figure(tile)[0].textContent,
    [isOneLot ? "The lot" : "Since"]: when({ ts: main.since_ts, seq: main.since_seq }),
  });
}

const acknowledgement = ({ by, why }) =>
  html("li", {}, printable(`Acknowledged by ${by}${why && `: ${why}`}`));

/** A record that says the same as an earlier one of its cause is folded away. */
function pastCause(key, records, isLive) {
  const said = new Set();
  const [firsts, repeats] = [[], []];
  for (const record of records) {
    const gist = JSON.stringify([record.rule, record.state, record.action, record.by, record.why]);
    const mayFold = record.action || LOT_RULES.includes(record.rule);
    (mayFold && said.has(gist) ? repeats : firsts).push(entry(record));
    said.add(gist);
  }
  const summary = html("summary", {}, `${number(repeats.length)} more like these`);
  const folded = repeats.length > 0 && html("details", {}, summary, repeats);
  const main = gravestOf(records.filter((record) => record.rule));
  const onclick = () => askToAcknowledge(main, sentence(main), "Add a note");
  const label = main && `Note on ${nameOf(main)}, ${when(main)}`;
  const button =
    isLive && main && html("button", { type: "button", "aria-label": label, onclick }, "Note…");
  return html("div", { class: "cause", "data-key": key }, html("div", {}, firsts, folded), button);
}

function entry(record) {
  const kind = record.action ?? (record.for_information ? "good" : record.state);
  const byWhom = [record.by && `By ${record.by}`, record.why].filter(Boolean).join(": ");
  const said = record.action ? [printable(byWhom)] : [sentence(record), andRepeats(record)];
  return html(
    "div",
    { class: `entry ${kind}` },
    html("time", {}, when(record)),
    html("b", {}, KINDS[kind] ?? nameOf(record)),
    html("span", {}, said.filter(Boolean).join(". And ")),
  );
}
