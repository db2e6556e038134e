// The data inside a report, as the source of the pages.

import { counted, number, printable } from "./format.js";
import { Refusal } from "./service.js";

/** Without what the eye cannot tell, as in the service's own search. */
const plain = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}/gu, "");

export function reportSource(contents) {
  const tiles = contents.pages.map((page, index) =>
    Object.assign(page.tile, { fired: contents.alerts[index] }),
  );
  const leftOut = contents.left_out.map(([line, status, area]) => ({ line, status, area }));
  const { timezone, areas } = contents;
  return {
    isLive: false,
    title: printable(contents.title),
    about: about(contents),
    overview({ search, status, area }) {
      const words = plain(search).split(/\s+/);
      const isInArea = (each) => !area || each.area === area;
      const matches = (each) =>
        isInArea(each) &&
        (!status || each.status === status) &&
        words.every((word) => plain(`${each.line} ${printable(each.line)}`).includes(word));
      const statuses = {};
      for (const each of [...tiles, ...leftOut].filter(isInArea)) {
        statuses[each.status] = (statuses[each.status] ?? 0) + 1;
      }
      const matching = tiles.filter(matches);
      const found = {
        matches: matching.length,
        tiles: matching,
        left_out: leftOut.filter(matches),
      };
      return { statuses, areas, timezone, page: 1, pages: 1, ...found };
    },
    line({ line }) {
      const page = contents.pages.find((each) => each.tile.line === line);
      if (!page) throw new Refusal(404, `this report has no page for ${printable(line)}`);
      return { ...page, timezone };
    },
  };
}

function about({ title, events, rejected, pages, left_out: leftOut }) {
  const lines = pages.length + leftOut.length;
  return [
    `Report of ${printable(title)}: ${counted(events, "event")} on ${counted(lines, "line")}.`,
    lines > 0 && "Rates and statuses are as at the end of the file.",
    rejected > 0 && `Not counted: ${counted(rejected, "rejected row")}.`,
    lines > pages.length && `Only the worst ${number(pages.length)} lines are shown.`,
  ]
    .filter(Boolean)
    .join(" ");
}
