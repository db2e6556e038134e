// Where on the history a line's alerts, change points and resets belong.

import { seconds } from "./format.js";
import { nameOf } from "./status.js";

const CHANGE_RULES = ["limit", "warn", "drift", "shift_up", "shift_down"];

/** Change points, alerts and resets, each with its place `at` on the axis. */
export function marksOf({ records, curve }) {
  const place = (seq, ts) => (curve.axis === "seq" ? seq : seconds(ts));
  const changes = new Map();
  const others = new Map();
  for (const record of records) {
    const at = place(record.seq, record.ts);
    if (record.action === "reset") others.set(record.id, { kind: "reset", at, text: "Reset" });
    if (record.state !== "firing") continue;
    // During a fault every lot may be a bad one. The first stands for them all.
    const key = `${record.cause} ${record.rule}`;
    const kind = record.for_information ? "good" : "alert";
    if (!others.has(key)) others.set(key, { kind, at, text: nameOf(record) });
    // A cause's later alerts have seen more, and so know better when it began.
    if (CHANGE_RULES.includes(record.rule) && record.since_seq > 1) {
      const began = place(record.since_seq, record.since_ts);
      changes.set(record.cause, { kind: "change", at: began, text: "Change began" });
    }
  }
  return [...changes.values(), ...others.values()];
}

/** From where to where the `limit` alert was open. */
export function spellsOf({ records, curve }) {
  const spells = new Map();
  for (const { rule, state, episode, seq, ts, since_seq, since_ts } of records) {
    if (rule !== "limit") continue;
    const [at, since] =
      curve.axis === "seq" ? [seq, since_seq] : [seconds(ts), seconds(since_ts)];
    const start = spells.get(episode)?.[0] ?? since;
    spells.set(episode, state === "firing" ? [at, curve.end] : [start, at]);
  }
  return [...spells.values()];
}
