// Asks the source for the page that the address names, shows it, and asks again.

import { showFreshness, showNoAnswer, showNothing } from "./banner.js";
import { byId, setText } from "./dom.js";
import { printable, useZone } from "./format.js";
import { showLine } from "./line.js";
import { showOverview } from "./overview.js";
import { linkTo, place, takeToken } from "./place.js";
import { reportSource } from "./report.js";
import { service } from "./service.js";
import { startTheme } from "./theme.js";

const REFRESH_MS = 1000;

const source = byId("report") ? reportSource(JSON.parse(byId("report").textContent)) : service;
let latestRequest = 0;
let timer;
let shown;

function reveal(view) {
  for (const element of document.querySelectorAll("[data-on]")) {
    element.hidden = element.dataset.on !== view;
  }
}

function show(at, page) {
  // Another page starts at its top.
  if (shown && (shown.at.line !== at.line || shown.at.page !== at.page)) scrollTo(0, 0);
  shown = { at, page };
  useZone(page.timezone);
  let title;
  if (at.line) {
    reveal("line");
    showLine(page, source, at);
    title = printable(at.line);
  } else {
    const isEmpty = source.isLive && !at.area && !Object.keys(page.statuses).length;
    reveal(isEmpty ? "empty" : "overview");
    showOverview(page, at);
    byId("back").href = linkTo(at);
    title = page.statuses.alert && `${page.statuses.alert} in alert`;
  }
  document.title = [title, source.title, "defectwatch"].filter(Boolean).join(" · ");
}

function showFailure(error) {
  if (error.status === 401) {
    reveal("locked");
    setText(byId("token-problem"), service.hasToken() && "The service did not take that token.");
    showNothing();
  } else if (error.status === 404) {
    reveal("missing");
    setText(byId("missing-text"), `Nothing to show: ${printable(error.message)}.`);
    if (source.isLive) showFreshness();
  } else {
    showNoAnswer(error);
  }
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest;
  const at = place();
  let page, failure;
  try {
    page = await (at.line ? source.line(at) : source.overview(at));
  } catch (error) {
    failure = error;
  }
  if (request !== latestRequest) return;
  if (source.isLive) timer = setTimeout(refresh, REFRESH_MS);
  if (failure) return showFailure(failure);
  show(at, page);
  if (source.isLive) showFreshness(page.freshness, at.line);
}

function showFirstSteps() {
  const url = new URL(".", location).href;
  byId("first-event").textContent = [
    `curl ${url}api/events`,
    `-H "Authorization: Bearer $DEFECTWATCH_TOKEN"`,
    `-d '{"line": "smt-1", "inspected": 50, "defective": 2}'`,
  ].join(" \\\n  ");
  byId("first-file").textContent = `defectwatch send inspections.csv --url ${url.slice(0, -1)}`;
}

function followAddress() {
  const token = source.isLive && takeToken();
  if (token) service.readWith(token);
  const { search } = place();
  if (byId("search").value !== search) byId("search").value = search;
  refresh();
}

byId("search").addEventListener("input", ({ target }) => {
  location.replace(linkTo({ ...place(), page: "", search: target.value }));
});
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  service.readWith(event.target.token.value);
  event.target.reset();
  refresh();
});
addEventListener("hashchange", followAddress);
startTheme(() => shown?.at.line && showLine(shown.page, source, shown.at));
if (source.isLive) {
  showFirstSteps();
} else {
  setText(byId("about"), source.about);
  byId("about").hidden = false;
}
followAddress();
