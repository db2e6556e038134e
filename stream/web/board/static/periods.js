// The pages that are read from the archive, and the form that chooses their period.

import { controlPage } from "./control.js";
import { byId, fill, html, setText } from "./dom.js";
import { printable, useZone } from "./format.js";
import { PERIOD_KEYS, linkTo, periodOf, place } from "./place.js";
import { Refusal, service } from "./service.js";
import { summaryPage } from "./summary.js";
import { keyName, reportPage } from "./tables.js";

const form = byId("choice");
const USUAL = { report: "week=current", control: "" };
const UNITS = ["day", "week", "month"];

/** A page that is given no period shows its usual one. `all=1` asks for all time. */
function askedPeriod(at) {
  const { all, ...period } = periodOf(at);
  const isGiven = all || Object.values(period).some(Boolean);
  return isGiven ? period : Object.fromEntries(new URLSearchParams(USUAL[at.view]));
}
/** As one of a list of names, in which it might be taken for two. */
const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
const reportQuery = (at) => ({ ...askedPeriod(at), line: at.lines, by: at.by, route: at.route });

const PAGES = {
  summary: {
    title: "Shift summary",
    refresh_ms: 30_000,
    load: ({ day, shift, area }) => service.fromArchive("api/summary", { day, shift, area }),
    build: summaryPage,
  },
  report: {
    title: "Report",
    async load(at, plant) {
      const [report, { funnels }] = await Promise.all([
        service.fromArchive("api/report", { ...reportQuery(at), format: "full" }),
        service.fromArchive("api/funnel", { ...askedPeriod(at), line: at.lines }),
      ]);
      return { report, funnels, plant };
    },
    build: reportPage,
  },
  control: {
    title: "Control chart",
    load: (at) =>
      service.fromArchive("api/control-chart", {
        ...askedPeriod(at),
        line: quoted(at.line),
        by: at.per,
      }),
    build: controlPage,
  },
};

/** What the service refuses is a `problem` on the page, so that the form stays in reach. */
export async function loadPeriod(at) {
  const { title, refresh_ms, load } = PAGES[at.view];
  byId("result").ariaBusy = true;
  const plant = await service.fromArchive("api/board/plant", {});
  const common = { title, refresh_ms, plant, timezone: plant.timezone };
  try {
    return { ...common, content: await load(at, plant) };
  } catch (error) {
    if (!(error instanceof Refusal) || error.status === 401) throw error;
    if (error.status === 400)
      return { ...common, problem: `That cannot be shown: ${error.message}.` };
    return {
      ...common,
      refresh_ms: 3000,
      problem: `The archive cannot be read: ${error.message}.`,
    };
  }
}

let formShows;

export function showPeriod({ content, plant, problem }, at) {
  useZone(plant.timezone);
  // Only for another address or shift, so that a refresh undoes nothing that is being typed.
  const shows = `${linkTo(at)} ${content?.start}`;
  if (formShows !== shows) setForm(plant, at, content);
  formShows = shows;
  setText(byId("problem"), problem && printable(problem));
  byId("downloads").hidden = !content || at.view !== "report";
  const result = byId("result");
  const width = Math.max(200, result.clientWidth - 32);
  fill(result, [content, at, width], () => content && PAGES[at.view].build(content, at, width));
  result.ariaBusy = false;
}

function setForm({ shifts, areas, keys }, at, content) {
  const fields = form.elements;
  const option = (value, text = printable(value)) => html("option", { value }, text);
  const options = (names, none) => [option("", none), ...names.map((name) => option(name))];
  fields.shift.replaceChildren(
    ...options(shifts, at.view === "summary" ? "The latest" : "All shifts"),
  );
  fields.area.replaceChildren(...options(areas, "All areas"));
  const by = (at.by || "line").split(",");
  const box = ([key]) =>
    html(
      "label",
      {},
      html("input", {
        type: "checkbox",
        name: "by",
        value: key,
        checked: by.includes(key) ? "" : null,
      }),
      keyName(key),
    );
  byId("keys").replaceChildren(...keys.map(box));
  for (const name of ["lines", "route", "area"]) fields[name].value = at[name];
  fields.per.value = at.per || "day";
  const period =
    at.view === "summary" ? { day: content?.day, shift: content?.shift } : askedPeriod(at);
  fields.day.value = period.day ?? "";
  fields.shift.value = shifts.includes(period.shift) ? period.shift : "";
  if (at.view !== "summary") setPeriod(period, content?.report ?? content);
  byId("area-field").hidden = at.view !== "summary" || !areas.length;
  byId("shift-field").hidden = shifts.length < 2;
  showDates();
}

/** Any period that the list lacks is shown by its ends. */
function setPeriod(period, answer) {
  const fields = form.elements;
  const unit =
    UNITS.find((each) => period[each]) ?? (period.shift && !fields.shift.value && "shift");
  const isAllTime = !Object.values(period).some(Boolean);
  fields.period.value = isAllTime ? "all=1" : `${unit}=${period[unit]}`;
  if (fields.period.selectedIndex < 0) fields.period.value = "";
  const local = (time) => time && `${time}T00:00`.slice(0, 16);
  fields.from.value = local(answer?.start ?? period.from) ?? "";
  fields.to.value = local(answer?.end ?? period.to) ?? "";
}

function showDates() {
  const areWanted = place().view !== "summary" && !form.elements.period.value;
  for (const name of ["from", "to"]) {
    form.elements[name].disabled = form.elements[name].parentElement.hidden = !areWanted;
  }
}
form.elements.period.addEventListener("change", showDates);

function chosen(view) {
  const given = new FormData(form);
  const picked = (...names) => Object.fromEntries(names.map((name) => [name, given.get(name)]));
  if (view === "summary") return picked("day", "shift", "area");
  const period = {
    ...picked("from", "to", "shift"),
    ...Object.fromEntries(new URLSearchParams(given.get("period"))),
  };
  if (!PERIOD_KEYS.some((key) => period[key])) period.all = "1";
  if (view === "control") return { line: place().line, ...period, ...picked("per") };
  return { ...period, by: given.getAll("by").join(","), ...picked("lines", "route") };
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { view } = place();
  const link = linkTo({ view, ...chosen(view) });
  if (link === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = link;
});
byId("print").addEventListener("click", () => print());
byId("downloads").addEventListener("click", async ({ target }) => {
  if (!target.value) return;
  setText(byId("problem"), "");
  try {
    await service.download("api/report", { ...reportQuery(place()), format: target.value });
  } catch (error) {
    setText(byId("problem"), `The download failed: ${printable(error.message)}.`);
  }
});
