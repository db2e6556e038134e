// Says so when the figures on the page cannot be trusted to be those of now.

import { byId, fill, html, setText } from "./dom.js";
import { clock, counted, duration, moment } from "./format.js";
import { Refusal } from "./service.js";

let answered_s;

/** `state` is live, stale or lost. */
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
  const { now_s, troubles = [], behind, quiet_since_s } = freshness;
  answered_s = Date.now() / 1000;
  if (troubles.length) {
    announce("stale", "These figures may be stale.", `The service reports: ${troubles.join("; ")}`);
  } else if (behind) {
    announce("stale", "These figures are stale.", `${counted(behind, "event")} wait to be counted.`);
  } else if (quiet_since_s != null) {
    const newest = line ? "This line's last event" : "The newest event of any line";
    const age = `${duration(now_s - quiet_since_s)} old (${moment(quiet_since_s)})`;
    announce("stale", "These figures are stale.", `${newest} is ${age}.`);
  } else {
    announce("live");
  }
}
