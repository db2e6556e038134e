// Defect types, the commonest first, each with its share and that share's credible interval.

import { html, svg } from "./dom.js";
import { number, printable } from "./format.js";

const percent = (share) => `${number(100 * share)}%`;

export function pareto({ defect_types: types }) {
  if (!types) {
    return html("p", { class: "muted" }, "No defect since the last reset had a defect_type.");
  }
  // Sorted here, as JavaScript puts keys that look like numbers first.
  const rows = Object.entries(types).sort(([, a], [, b]) => b.count - a.count);
  const widest = Math.max(...rows.map(([, share]) => share.upper));
  let soFar = 0;
  const body = rows.map(([name, share]) => {
    soFar += share.mean;
    const interval = html("small", {}, ` ${number(100 * share.lower)} to ${percent(share.upper)}`);
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, printable(name)),
      html("td", { class: "bar" }, bar(share, widest)),
      html("td", {}, number(share.count)),
      html("td", {}, percent(share.mean), interval),
      html("td", {}, percent(soFar)),
    );
  });
  const headings = ["Since reset", "", "Count", "Share", "Cumulative"];
  const head = html("tr", {}, headings.map((text) => html("th", { scope: "col" }, text)));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, body));
}

function bar(share, widest) {
  const [mean, lower, upper] = [share.mean, share.lower, share.upper].map((v) => (99 * v) / widest);
  return svg(
    "svg",
    { viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": true },
    svg("rect", { width: mean, height: 20 }),
    svg("path", { d: `M${lower} 5v10m0 -5H${upper}m0 -5v10` }),
  );
}
