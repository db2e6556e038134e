// The data inside a report, as the source of the pages.

import { counted, number, printable } from "./format.js";
import { Refusal } from "./service.js";

/** Without what the eye cannot tell, as in the service's own search. */
const plain = (text) => text.normalize("NFKC").toLowerCase().replace(/\p{Cf}/gu, "");

export function reportSource(contents) {
  const tiles = contents.pages.map((page, index) =>
    Object.assign(page.tile, { fired: contents.alerts[index] }),
  );
  return {
    isLive: false,
    title: printable(contents.title),
    about: about(contents),
    overview({ search = "", status }) {
      const words = plain(search).split(/\s+/);
      const matching = tiles.filter(
        (tile) =>
          (!status || tile.status === status) &&
          words.every((word) => plain(`${tile.line} ${printable(tile.line)}`).includes(word)),
      );
      const { statuses } = contents;
      return { statuses, matches: matching.length, page: 1, pages: 1, tiles: matching };
    },
    line({ line }) {
      const page = contents.pages.find((each) => each.tile.line === line);
      if (!page) throw new Refusal(404, `this report has no page for ${printable(line)}`);
      return page;
    },
  };
}

function about({ title, events, rejected, statuses, pages }) {
  const lines = Object.values(statuses).reduce((sum, count) => sum + count, 0);
  return [
    `Report of ${printable(title)}: ${counted(events, "event")} on ${counted(lines, "line")}.`,
    lines > 0 && "Rates and statuses are as at the end of the file.",
    rejected > 0 && `Not counted: ${counted(rejected, "rejected row")}.`,
    lines > pages.length && `Only the worst ${number(pages.length)} lines are shown.`,
  ]
    .filter(Boolean)
    .join(" ");
}
