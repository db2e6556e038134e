// Says so when the figures cannot be trusted to be those of now, or alerts do not get through.

import { byId, fill, html, setText } from "./dom.js";
import { clock, counted, duration, moment, number } from "./format.js";
import { Refusal } from "./service.js";

let answered_s;

/** `state` is live, still, stale, lost or locked. */
function announce(state, headline, detail) {
  document.body.dataset.state = state;
  byId("banner").hidden = !headline;
  fill(byId("banner"), [headline, detail], () => [html("strong", {}, headline), " ", detail]);
  const word = state === "live" ? "Live" : "Updated";
  setText(byId("clock"), answered_s ? `${word} ${clock(answered_s)}` : "");
}

export function showNoAnswer(error) {
  const age = answered_s ? `The figures below are from ${moment(answered_s)}. ` : "";
  if (error instanceof Refusal) {
    announce("lost", "The service cannot read its data.", `${age}It says: ${error.message}`);
  } else {
    announce("lost", "No connection to the service.", `${age}Trying again.`);
  }
}

export function showFreshness(freshness = {}, line = null) {
  const { now_s, troubles = [], behind, quiet_s, undelivered = [] } = freshness;
  fill(byId("undelivered"), undelivered, () => undelivered.map(failingAddress));
  answered_s = Date.now() / 1000;
  if (troubles.length) {
    announce("stale", "These figures may be stale.", `The service reports: ${troubles.join("; ")}`);
  } else if (behind) {
    announce("stale", "These figures are stale.", `${counted(behind, "event")} wait to be counted.`);
  } else if (quiet_s) {
    const newest = line ? "This line's last event" : "The newest event of any line";
    const age = `${duration(quiet_s)} ago (${moment(now_s - quiet_s)})`;
    announce("stale", "These figures are stale.", `${newest} came ${age}.`);
  } else {
    announce("live");
  }
}

/** For a page that is not kept up to the second. */
export function showAsOfNow() {
  answered_s = Date.now() / 1000;
  announce("still");
  fill(byId("undelivered"), [], () => []);
}

/** For a page that shows no figures. */
export function showNothing() {
  answered_s = undefined;
  announce("locked");
  fill(byId("undelivered"), [], () => []);
}

function failingAddress({ address, reason, since_s, waiting }) {
  const queue = waiting > 0 && ` Alerts waiting: ${number(waiting)}.`;
  const headline = html("strong", {}, `Messages are not reaching ${address}.`);
  return html("p", {}, headline, ` Since ${moment(since_s)}: ${reason}.`, queue);
}
