// One line's page.

import { askToReset } from "./actions.js";
import { showAlerts } from "./alerts.js";
import { byId, definitions, fill, html, setText } from "./dom.js";
import {
  chance, clockOff, counted, inOurZone, moment, number, printable, rate, timeZone,
} from "./format.js";
import { showHistory } from "./history.js";
import { pareto } from "./pareto.js";
import { RANGES, linkTo } from "./place.js";
import { showShape } from "./shape.js";
import { badge, figure, limitText } from "./status.js";

export function showLine(page, source, at) {
  const { tile, estimate, curve } = page;
  const controlChart = linkTo({ view: "control", line: tile.line });
  byId("headline").className = `card ${tile.status}`;
  fill(byId("headline"), [tile, estimate], () => [
    html("div", { class: "summary" }, summarise(tile)),
    listFacts(page),
    source.isLive &&
      html(
        "div",
        { class: "buttons" },
        html("a", { class: "button", href: controlChart }, "Control chart"),
        html("button", { type: "button", onclick: () => askToReset(tile.line) }, "Reset…"),
      ),
  ]);

  const subject = tile.is_true_rate ? "True defect rate" : "Defect rate";
  const title = tile.model === "gamma" ? `${subject}, per unit of exposure` : subject;
  setText(byId("rate-title"), title);
  byId("rate-chart").setAttribute("aria-label", `${title}: its history`);
  setText(byId("band-name"), `${number(100 * estimate.level, 6)}% credible interval`);
  byId("dot-name").hidden = tile.is_true_rate;
  setText(byId("axis-name"), curve.axis === "seq" ? "By event number" : `Times in ${timeZone}`);
  fill(byId("ranges"), [tile.line, page.range], () => source.isLive && rangeLinks(page));
  showHistory(page, at);
  showShape(page);
  fill(byId("pareto"), [estimate.defect_types], () => pareto(estimate));
  showAlerts(page, source);
}

function summarise(tile) {
  const [large, interval] = figure(tile);
  return [
    html("div", { class: "top" }, html("h1", {}, printable(tile.line)), badge(tile.status)),
    large,
    html("p", {}, [interval, limitText(tile)].filter(Boolean).join(" · ")),
  ];
}

function listFacts({ tile, estimate }) {
  const { total, model, true_rate: trueRate } = estimate;
  const above = (trueRate ?? estimate).current?.p_above_limit;
  const size = counted(total.size, model === "gamma" ? "unit" : "item");
  return definitions({
    "Chance it is over the limit": tile.rate && above != null && chance(above),
    "Rate as inspected": trueRate && total.count > 0 && rate(estimate.current.mean, model),
    "Defects since the last reset": `${number(total.count)} in ${size}`,
    "Rate since the last reset": total.count > 0 && rate((trueRate ?? estimate).total.mean, model),
    "Last event": tile.last_s == null ? `number ${number(estimate.seq)}` : moment(tile.last_s),
    Area: tile.area && printable(tile.area),
    "Its clock": tile.clock_off_s && clockOff(tile.clock_off_s),
    Note: estimate.note && inOurZone(estimate.note),
  });
}

function rangeLinks({ tile, range: chosen }) {
  return Object.entries(RANGES).map(([range, name]) => {
    const href = linkTo({ line: tile.line, range });
    return html("a", { class: "button", href, "aria-current": range === chosen }, name);
  });
}
