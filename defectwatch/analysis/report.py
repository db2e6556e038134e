"""Reports on tallies, whether they are a file's or the archive's."""

import heapq
import math
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from operator import itemgetter

from defectwatch.analysis.calendar import Calendar, Period
from defectwatch.analysis.reporting.document import Report, Row, field_of
from defectwatch.analysis.reporting.question import Question
from defectwatch.analysis.reporting.route import yield_along
from defectwatch.analysis.reporting.rows import rows_of
from defectwatch.analysis.reporting.survey import Survey
from defectwatch.settings.load import Settings
from defectwatch.tallies.names import DEFECT_TYPE, OTHER
from defectwatch.tallies.table import QUARTER_S, UNDATED, TallySource

__all__ = ["Question", "Report", "Row", "make_report", "report_rows"]

_WORST = 5


def report_rows(
    source: TallySource,
    settings: Settings,
    period: Period,
    by: Sequence[str],
    lines: Sequence[str] | None = None,
) -> list[Row]:
    """One for each combination of the keys `by`. Each of `lines` is a name or a pattern."""
    return rows_of(Survey(source, settings, period, lines), by)


def make_report(
    source: TallySource,
    settings: Settings,
    question: Question,
    now_s: float,
    *,
    file: str | None = None,
    complete_from_s: float | None = None,
    with_summary: bool = True,
) -> Report:
    """`file` names the file that the tallies are of. The summary is the totals and the Pareto."""
    calendar, span = Calendar(settings.plant), source.span()
    first_s, last_s = (span[0] * QUARTER_S, span[1] * QUARTER_S) if span else (None, None)
    period = question.period(calendar, now_s, last_s - 1 if file and last_s else math.inf)
    survey, by = Survey(source, settings, period, question.lines), question.keys
    rows = rows_of(survey, by)
    pareto = rows_of(survey, [DEFECT_TYPE]) if with_summary else []
    in_excess = (row for row in rows if (row["excess"] or 0) >= 1)
    if complete_from_s is not None and complete_from_s <= (period.start_s or -math.inf):
        complete_from_s = None
    start, end, complete_from = (
        None if time_s is None else calendar.stamp(time_s)
        for time_s in (
            first_s if period.start_s is None else period.start_s,
            last_s if period.end_s is None else period.end_s,
            complete_from_s,
        )
    )
    return Report(
        source=file or settings.service.deployment,
        made=calendar.stamp(now_s),
        version=version("defectwatch"),
        timezone=calendar.zone.key,
        period=period.name,
        start=start,
        end=end,
        compared_with=period.before and period.before.name,
        complete_from=complete_from,
        by=by,
        lines=question.lines,
        rows=rows,
        totals=rows_of(survey, []) if with_summary else [],
        worst=heapq.nlargest(_WORST, in_excess, key=itemgetter("excess")),
        pareto=pareto if any(row[DEFECT_TYPE] for row in pareto) else [],
        route=yield_along(survey, question.stations) if question.stations else None,
        notes=list(_notes(source, period, by, rows, complete_from)),
    )


def _notes(
    source: TallySource, period: Period, by: list[str], rows: list[Row], complete_from: str | None
) -> Iterator[str]:
    """What a reader would otherwise take the figures to be, and they are not."""
    if complete_from:
        yield f"The archive is complete only from {complete_from}. Earlier counts may be missing."
    if undated := sum(int(part.events.sum()) for part in source.read(None, UNDATED + 1)):
        have = "1 event has" if undated == 1 else f"{undated:,} events have"
        if period.start_s is None and period.end_s is None and not period.shift:
            yield f"{have} no time, so the intervals cannot learn from them how lots vary."
        else:
            yield f"{have} no time, and so no place in this period."
    if any(row[name] == OTHER for name in map(field_of, by) for row in rows):
        yield f"{OTHER} holds the values beyond a month's `max_new_values`."
