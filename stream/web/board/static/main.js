// Asks the source for the page that the address names, shows it, and asks again.

import { showAsOfNow, showFreshness, showNoAnswer, showNothing } from "./banner.js";
import { byId, fill, html, setText } from "./dom.js";
import { printable, useZone } from "./format.js";
import { showLine } from "./line.js";
import { showOverview } from "./overview.js";
import { loadPeriod, showPeriod } from "./periods.js";
import { VIEWS, linkTo, place, takeToken } from "./place.js";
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
    element.hidden = !element.dataset.on.split(" ").includes(view);
  }
}

function showViews({ view: chosen = "", line, area }) {
  const link = ([view, name]) => {
    const href = linkTo({ view, area: view !== "report" && area });
    return html("a", { href, "aria-current": view === chosen && !line && "page" }, name);
  };
  fill(byId("views"), [chosen, line, area], () => Object.entries(VIEWS).map(link));
}

function show(at, page) {
  // Another page starts at its top.
  if (["view", "line", "page"].some((key) => shown && shown.at[key] !== at[key])) scrollTo(0, 0);
  shown = { at, page };
  useZone(page.timezone);
  let title;
  if (at.view) {
    reveal(at.view);
    showPeriod(page, at);
    title = page.title;
  } else if (at.line) {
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

/** Charts are drawn for one width and one theme. */
function redraw() {
  if (shown?.at.view && !byId("period").hidden) showPeriod(shown.page, shown.at);
  else if (shown?.at.line && !byId("line").hidden) showLine(shown.page, source, shown.at);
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
  const at = source.isLive || !place().view ? place() : { search: "", area: "" };
  if (source.isLive) showViews(at);
  let page, failure;
  try {
    page = await (at.view ? loadPeriod(at) : at.line ? source.line(at) : source.overview(at));
  } catch (error) {
    failure = error;
  }
  if (request !== latestRequest) return;
  const wait_ms = at.view && page ? page.refresh_ms : REFRESH_MS;
  if (source.isLive && wait_ms) timer = setTimeout(refresh, wait_ms);
  if (failure) return showFailure(failure);
  show(at, page);
  if (at.view) showAsOfNow();
  else if (source.isLive) showFreshness(page.freshness, at.line);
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
  const { search = "" } = place();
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
addEventListener("resize", redraw);
startTheme(redraw);
if (source.isLive) {
  showFirstSteps();
} else {
  setText(byId("about"), source.about);
  byId("about").hidden = false;
}
followAddress();
