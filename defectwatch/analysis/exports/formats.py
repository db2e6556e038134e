"""The kinds of file that a report can be, by the endings of their names."""

from collections.abc import Callable
from typing import NamedTuple

from defectwatch.analysis.exports.page import as_html
from defectwatch.analysis.exports.spreadsheets import as_csv, as_workbook
from defectwatch.analysis.reporting.document import Report


class Format(NamedTuple):
    media_type: str
    write: Callable[[Report], bytes]
    has_summary: bool


FORMATS = {
    # Without the mark at its start, Excel would not read it as UTF-8.
    "csv": Format("text/csv", lambda report: as_csv(report).encode("utf-8-sig"), False),
    "xlsx": Format(
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", as_workbook, True
    ),
    "html": Format("text/html", lambda report: as_html(report).encode(), True),
}
