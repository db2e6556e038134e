// Rates, times and names as people read them. Rates match the terminal's (defectwatch/units.py).

/** Rounds to significant digits, but keeps every digit before the point. */
export function number(value, digits = 2) {
  const decimals = value ? digits - 1 - Math.floor(Math.log10(Math.abs(value))) : 0;
  const maximumFractionDigits = Math.min(20, Math.max(0, decimals));
  return value.toLocaleString("en-US", { maximumFractionDigits, roundingMode: "halfEven" });
}

export const counted = (count, thing) => `${number(count, 6)} ${thing}${count === 1 ? "" : "s"}`;

/** `like` picks between % and ppm, so that numbers shown together share a unit. */
export function rate(value, model, like = value, digits = 2) {
  if (model === "gamma") return number(value, digits + 1);
  if (like > 0 && like < 0.001) return `${number(value * 1e6, digits)} ppm`;
  return `${number(value * 100, digits + (value >= 0.1))}%`;
}

export function chance(probability) {
  if (probability < 0.001) return "under 0.1%";
  return probability > 0.999 ? "over 99.9%" : rate(probability, "beta");
}

export let timeZone, clock, minute, moment;

/** Times are shown in this zone from now on, or in the browser's if there is none. */
export function useZone(name) {
  const zone = name ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zone === timeZone) return;
  timeZone = zone;
  const inZone = (options) => {
    const format = new Intl.DateTimeFormat("en-GB", { timeZone, ...options });
    return (time_s) => format.format(time_s * 1000);
  };
  clock = inZone({ timeStyle: "medium" });
  minute = inZone({ dateStyle: "medium", timeStyle: "short" });
  moment = inZone({ dateStyle: "medium", timeStyle: "medium" });
}
useZone();

export const seconds = (ts) => Date.parse(ts) / 1000;

export function duration(length_s) {
  for (const [unit, unit_s] of [["years", 365 * 86400], ["days", 86400], ["h", 3600], ["min", 60]]) {
    if (length_s >= 2 * unit_s) return `${number(Math.round(length_s / unit_s))} ${unit}`;
  }
  return `${Math.round(length_s)} s`;
}

const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Spells out control characters, so that two names never look alike or turn the text round. */
export const printable = (text) =>
  text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (c) => ESCAPES[c] ?? `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`,
  );

/** With its middle left out if it is long, as names often differ only at their ends. */
export function shortened(text, most) {
  if (text.length <= most) return text;
  const letters = [...new Intl.Segmenter().segment(text)].map(({ segment }) => segment);
  const half = Math.floor(most / 2);
  if (letters.length <= most) return text;
  return [...letters.slice(0, half), "…", ...letters.slice(-half)].join("");
}

const TIME_IN_TEXT = /(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(?: UTC|Z)/g;

/** The service's sentences give times in UTC. */
export const inOurZone = (text) =>
  text.replace(TIME_IN_TEXT, (_, day, time) => moment(seconds(`${day}T${time}Z`)));

export const clockOff = (off_s) => `${duration(Math.abs(off_s))} ${off_s > 0 ? "ahead" : "behind"}`;
