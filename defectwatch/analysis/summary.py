"""One shift, for the meeting after it: the totals, the worst lines, what fired and who reacted."""

from collections.abc import Callable, Sequence
from datetime import date

from msgspec import Struct

from defectwatch.analysis.calendar import Calendar, Shift
from defectwatch.analysis.reactions import Cause, Reaction, causes_of
from defectwatch.analysis.report import Row, report_rows
from defectwatch.analysis.reporting.rows import rows_of
from defectwatch.analysis.reporting.survey import Survey
from defectwatch.errors import ReportError
from defectwatch.events import MODEL_NAMES
from defectwatch.records import Action, Alert
from defectwatch.settings.line import LineSettings
from defectwatch.settings.load import Settings
from defectwatch.settings.lookup import LineSettingsLookup
from defectwatch.settings.plant import CURRENT, LAST
from defectwatch.tallies.table import TallySource
from defectwatch.values import shown

REACTIONS_WITHIN_S = 4 * 86_400  # of the shift's end, which takes in a long weekend

_WORST_LINES = 10
_MOST_LISTED = 200


class ShiftName(Struct):
    day: date
    shift: str


class Summary(Struct, kw_only=True):
    """`totals`, `areas` and `worst` are a report's rows. Those of `worst` also have the line's
    `area`, its `limit` and its commonest `defect_type`."""

    name: str
    day: date
    shift: str
    start: str
    end: str
    timezone: str
    is_over: bool
    followed_until: str | None  # set once reactions and all-clears are no longer looked for
    earlier: ShiftName
    later: ShiftName | None
    complete_from: str | None  # set if the archive may lack some of the shift
    lines: int  # that counted anything
    totals: list[Row]
    areas: list[Row]
    worst: list[Row]
    causes: list[Cause]  # the gravest, of `cause_count`
    cause_count: int
    unattended: int  # of all of those
    other_reactions: list[Reaction]


def shift_named(calendar: Calendar, day: str | None, name: str | None, now_s: float) -> Shift:
    """With only a day, the last shift that has begun on it."""
    if not day:
        period = calendar.period(shift=name or LAST, now_s=now_s)
    elif name in (LAST, CURRENT):
        raise ReportError(f"give a `day`, or the {name} `shift`, but not both")
    else:
        period = calendar.period(day=day, shift=name, now_s=now_s)
    within = calendar.shifts_between(period.start_s or 0, min(period.end_s or 0, now_s + 1))
    begun = [shift for shift in within if shift.start_s <= now_s]
    fitting = [shift for shift in begun if period.shift in (None, shift.name)]
    if not fitting:
        what = f"{name} shift" if name else "shift"
        others = f"; there are {', '.join(shift.name for shift in begun)}" if begun else ""
        raise ReportError(f"no {what} has begun on {shown(day)}{others}")
    return fitting[-1]


def summarise(
    source: TallySource,
    records: Sequence[Alert | Action],
    settings: Settings,
    shift: Shift,
    *,
    now_s: float,
    complete_from_s: float | None = None,
    wants: Callable[[str], bool] | None = None,
) -> Summary:
    """Of the lines that it `wants`.

    `records` are the alerts that were open at its start, with their acknowledgements, and all
    from then to REACTIONS_WITHIN_S after its end.
    """
    calendar, lines = Calendar(settings.plant), None
    if wants:
        known = {line for model in MODEL_NAMES.values() for line in source.names.of_kind(model)}
        lines = list(filter(wants, known))
        records = [record for record in records if wants(record.line)]
    period = calendar.period_of(shift)
    survey = Survey(source, settings, period, lines)
    of_lines, areas = rows_of(survey, ["line"]), rows_of(survey, ["area"])
    worst = _worst(of_lines, settings)
    types = report_rows(
        source, settings, period, ["line", "defect_type"], [r["line"] for r in worst]
    )
    causes, other_reactions = causes_of(records, shift.start_s, shift.end_s)
    earlier = next(calendar.shifts_begun(shift.start_s - 1))
    later = calendar.shifts_between(shift.end_s, min(now_s + 1, shift.end_s + 8 * 86_400))
    until_s = shift.end_s + REACTIONS_WITHIN_S
    is_complete = complete_from_s is None or complete_from_s <= shift.start_s
    return Summary(
        name=period.name,
        day=shift.day,
        shift=shift.name,
        start=calendar.stamp(shift.start_s),
        end=calendar.stamp(shift.end_s),
        timezone=calendar.zone.key,
        is_over=shift.end_s <= now_s,
        followed_until=calendar.stamp(until_s) if until_s < now_s else None,
        earlier=ShiftName(earlier.day, earlier.name),
        later=ShiftName(later[0].day, later[0].name) if later else None,
        complete_from=None if is_complete else calendar.stamp(complete_from_s or 0),
        lines=len({row["line"] for row in of_lines}),
        totals=rows_of(survey, []),
        areas=areas if any(row["area"] for row in areas) else [],
        worst=_with_types(worst, types),
        causes=causes[:_MOST_LISTED],
        cause_count=len(causes),
        unattended=sum(cause.is_unattended for cause in causes),
        other_reactions=other_reactions[:_MOST_LISTED],
    )


def _worst(of_lines: list[Row], settings: Settings) -> list[Row]:
    """By their defects beyond the usual or beyond the limit, whichever are more."""
    settings_of = LineSettingsLookup(settings)
    rows = [
        row | {"area": its.area, "limit": _limit_as_inspected(its)}
        for row in of_lines
        if row["count"] and (its := settings_of(row["line"]))
    ]

    def too_many(row: Row) -> tuple[float, float]:
        over_limit = row["count"] - row["limit"] * row["size"] if row["limit"] else -row["count"]
        return max(row["excess"] or 0, over_limit), row["count"]

    worst = sorted(rows, key=too_many, reverse=True)[:_WORST_LINES]
    return [row for row in worst if too_many(row)[0] >= 0]


def _with_types(rows: list[Row], types: list[Row]) -> list[Row]:
    """`types` has each line's commonest first."""
    typed = (row for row in reversed(types) if row["defect_type"])
    commonest = {(row["line"], row["model"]): row["defect_type"] for row in typed}
    return [row | {"defect_type": commonest.get((row["line"], row["model"]))} for row in rows]


def _limit_as_inspected(line: LineSettings) -> float | None:
    """A limit on a true rate is none on the counts, which hold the inspection's errors."""
    return None if line.false_calls or line.false_reject_rate or line.escape_rate else line.limit
