// What is being looked at. It lives in the address, so that it can be bookmarked and shared.

import { STATUSES } from "./status.js";

export const RANGES = {
  hour: "Hour",
  shift: "12 h",
  week: "Week",
  month: "Month",
  all: "All",
};
export const VIEWS = { "": "Lines", summary: "Shift", report: "Report" };
export const PERIOD_KEYS = ["from", "to", "day", "week", "month", "shift", "all"];
const MAX_NAME = 200;
const MAX_LIST = 2000;

/** Whatever in the address makes no sense is left out. */
export function place() {
  const given = new URLSearchParams(location.hash.slice(1));
  const text = (key, most) => [...(given.get(key) ?? "")].slice(0, most).join("");
  const among = (key, known) => (Object.hasOwn(known, given.get(key)) ? given.get(key) : "");
  const line = text("line", MAX_NAME + 1); // so that a longer name is not taken for another
  const view = among("view", { ...VIEWS, ...(line && { control: "" }) });
  if (view) {
    // The service says what is wrong with these.
    const keys = [...PERIOD_KEYS, "area", "by", "lines", "route", "per"];
    return { view, line, ...Object.fromEntries(keys.map((key) => [key, text(key, MAX_LIST)])) };
  }
  return {
    line,
    range: among("range", RANGES),
    ...(Number(given.get("from") || NaN) < Number(given.get("to") || NaN) && {
      from: given.get("from"),
      to: given.get("to"),
    }),
    area: text("area", MAX_NAME),
    search: text("search", MAX_NAME),
    status: among("status", STATUSES),
    page: /^[1-9]\d{0,5}$/.test(given.get("page")) ? given.get("page") : "",
  };
}

export const periodOf = (at) => Object.fromEntries(PERIOD_KEYS.map((key) => [key, at[key]]));

/** A token in the address is taken out of it, so that nobody reads it off the screen. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token !== null) history.replaceState(null, "", linkTo(place()));
  return token;
}

export const linkTo = (to) =>
  `#${new URLSearchParams(Object.entries(to).filter(([, value]) => value))}`;
