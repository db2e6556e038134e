"""A report as CSV and as an Excel workbook, in which no name is taken for a formula."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from xlsxwriter import Workbook

from defectwatch.analysis.exports.sections import PARETO, WORST, YIELD, facts_of
from defectwatch.analysis.reporting.document import FIGURES, Report, Station, field_of

# Also after a semicolon or a tab, where a spreadsheet may begin a cell whatever the quotes say.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[-=+@\uff0b\uff0d\uff1d\uff20])")

_RATES = ("rate", "lower", "upper", "previous_rate", "change")
_NUMBER_FORMATS = {
    **dict.fromkeys((*_RATES, "first_pass_yield", "rolled_yield"), "0.00##%"),
    **dict.fromkeys(("count", "ppm", "failed", "inspected"), "#,##0"),
    "share": "0.0%",
    "cost": "#,##0.00",
}
_WIDTHS = range(14, 50)


def _columns(by: Sequence[str]) -> list[str]:
    figures = [name for name in FIGURES if name != "share" or "defect_type" in by]
    return [*map(field_of, by), *figures]


def as_csv(report: Report) -> str:
    """Only the rows. What would start a formula gets an apostrophe before it."""
    columns = _columns(report.by)
    keys, figures = columns[: len(report.by)], columns[len(report.by) :]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_disarmed, columns))
    writer.writerows(
        [*(_disarmed(row[key] or "") for key in keys), *map(row.get, figures)]
        for row in report.rows
    )
    return text.getvalue()


def _disarmed(name: str) -> str:
    return _FORMULA_START.sub("'", name)


def as_workbook(report: Report) -> bytes:
    file = io.BytesIO()
    with Workbook(file, {"constant_memory": True}) as workbook:
        _add_sheet(workbook, "Rows", _columns(report.by), report.rows)
        for title, by, rows in (
            ("Total", [], report.totals),
            (WORST, report.by, report.worst),
            (PARETO, ["defect_type"], report.pareto),
        ):
            if rows:
                _add_sheet(workbook, title, _columns(by), rows)
        if report.route:
            stations = msgspec.to_builtins(report.route.stations)
            stations[-1] |= {"lower": report.route.lower, "upper": report.route.upper}
            _add_sheet(workbook, YIELD, [*Station.__struct_fields__, "lower", "upper"], stations)
        facts = [*facts_of(report).items(), *(("Note", note) for note in report.notes)]
        _add_sheet(
            workbook, "About", ["fact", "value"], [{"fact": a, "value": b} for a, b in facts]
        )
    return file.getvalue()


def _add_sheet(
    workbook: Workbook, title: str, columns: list[str], rows: Sequence[Mapping[str, Any]]
) -> None:
    sheet = workbook.add_worksheet(title)
    # As a cell's format too, so that 007 is still text after someone has edited it.
    as_text = workbook.add_format({"num_format": "@"})
    as_heading = workbook.add_format({"num_format": "@", "bold": True})
    as_numbers = [workbook.add_format({"num_format": _NUMBER_FORMATS.get(n, 0)}) for n in columns]
    widths = [max(_WIDTHS.start, len(name) + 4) for name in columns]
    for column, name in enumerate(columns):
        sheet.write_string(0, column, name, as_heading)
    for at, row in enumerate(rows, 1):
        for column, name in enumerate(columns):
            if isinstance(value := row.get(name), str):
                sheet.write_string(at, column, value, as_text)
                widths[column] = max(widths[column], len(value) + 2)
            elif value is not None:
                is_plain = name in _RATES and row.get("model") == "gamma"  # and no percentage
                sheet.write_number(at, column, value, None if is_plain else as_numbers[column])
    for column, width in enumerate(widths):
        sheet.set_column(column, column, min(width, _WIDTHS.stop))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(columns) - 1)
