"""A report in words and rounded figures, for people: what the table and the page both show."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from defectwatch.analysis.reporting.document import Report, RouteYield, Row, field_of
from defectwatch.units import Model, format_number, format_rate, printable

NONE = "(none)"
EMPTY = "Nothing was counted in this period."
PARETO = "Defect types"
WORST = "Furthest above their usual"
YIELD = "First-pass yield"

_UNKNOWN = "-"
_MEASURES = {"beta": "items", "gamma": "exposure"}


class Section(NamedTuple):
    title: str
    headings: list[str]
    cells: list[Sequence[str]]
    names: int  # so many columns come before the figures
    bars: Sequence[float] = ()  # a share for each row to show as a bar


def facts_of(report: Report) -> dict[str, str]:
    facts = {
        "Source": report.source,
        "Period": report.period,
        "From": report.start,
        "Until": report.end,
        "Time zone": report.timezone,
        "Lines": report.lines and ", ".join(report.lines),
        "Period before": report.compared_with,
        "Made": f"{report.made}, by defectwatch {report.version}",
    }
    return {name: printable(text) for name, text in facts.items() if text}


def sections_of(report: Report) -> list[Section]:
    """The rows come first, and then what sums them up. An empty section is left out."""
    by, figures = report.by, list(_FIGURES)
    sections = [
        _section(f"By {', '.join(by)}", report.rows if by else [], by, figures),
        _section("Total", report.totals, [], figures),
        _section(WORST, report.worst if by else [], by, ["Defects", "Usual", "Excess", "Rate"]),
        _pareto(report.pareto),
        *([_route(report.route)] if report.route else []),
    ]
    return [section for section in sections if section.cells]


def _section(title: str, rows: list[Row], by: Sequence[str], figures: Sequence[str]) -> Section:
    columns = [
        (_heading(key), [printable(row[name] or NONE) for row in rows])
        for key, name in zip(by, map(field_of, by), strict=True)
    ]
    if any(row["model"] == "gamma" for row in rows):
        columns.append(("Counted in", [_MEASURES[row["model"]] for row in rows]))
    names = len(columns)
    for heading in figures:
        name, word = _FIGURES[heading]
        if any(row[name] is not None for row in rows):
            cells = [_UNKNOWN if r[name] is None else word(r[name], r) for r in rows]
            columns.append((heading, cells))
    headings = [heading for heading, _ in columns]
    by_row = zip(*(cells for _, cells in columns), strict=True)
    return Section(printable(title), headings, list(by_row), names)


def _pareto(rows: list[Row]) -> Section:
    section = _section(PARETO, rows, ["defect_type"], ["Defects", "Rate", "Change", "Cost"])
    shares = [row["share"] or 0 for row in rows]
    so_far: Counter[str] = Counter()
    for at, (row, share) in enumerate(zip(rows, shares, strict=True)):
        so_far[row["model"]] += share
        section.cells[at] = [*section.cells[at], f"{share:.1%}", f"{so_far[row['model']]:.1%}"]
    return section._replace(headings=[*section.headings, "Share", "So far"], bars=shares)


def _route(route: RouteYield) -> Section:
    title = f"{YIELD}: {_yield(route.first_pass_yield)}"
    if route.lower is not None:
        title += f" ({_yield(route.lower)} to {_yield(route.upper)})"
    cells: list[Sequence[str]] = [
        [printable(name), f"{failed:,}", f"{inspected:,}", _yield(own), _yield(rolled)]
        for name, failed, inspected, own, rolled in (
            (s.name, s.failed, s.inspected, s.first_pass_yield, s.rolled_yield)
            for s in route.stations
        )
    ]
    return Section(title, ["Station", "Failed", "Out of", "Yield", "So far"], cells, 1)


def _heading(key: str) -> str:
    return printable(key.replace("_", " ").capitalize())


def _yield(share: float | None) -> str:
    """With as many nines as it has."""
    if share is None:
        return _UNKNOWN
    decimals = len(format_number(100 * (1 - share)).partition(".")[2])
    return f"{share:.{max(2, decimals)}%}"


def _rate(rate: float, row: Row) -> str:
    model: Model = row["model"]
    return format_rate(rate, model, like=1, digits=2 + (model == "beta" and rate < 0.1))


def _change(change: float, row: Row) -> str:
    size = _rate(abs(change), row).replace("%", " pt")
    return f"{'+' if change > 0 else '-' if change else ''}{size}"


_FIGURES: dict[str, tuple[str, Callable[[float, Row], str]]] = {
    "Defects": ("count", lambda count, _: f"{count:,}"),
    "Out of": ("size", lambda size, _: format_number(size, 6)),
    "Rate": ("rate", _rate),
    "95% interval": ("lower", lambda low, row: f"{_rate(low, row)} to {_rate(row['upper'], row)}"),
    "ppm": ("ppm", lambda ppm, _: format_number(ppm)),
    "Change": ("change", _change),
    "Usual": ("usual", lambda usual, _: format_number(usual)),
    "Excess": ("excess", lambda excess, _: f"{round(excess):+,}" if round(excess) else "0"),
    "Cost": ("cost", lambda cost, _: f"{cost:,.2f}"),
}
