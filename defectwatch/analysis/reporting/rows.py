"""A report's rows, from the sums of a survey."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from defectwatch.analysis.calendar import Period
from defectwatch.analysis.reporting.document import Row, field_of
from defectwatch.analysis.reporting.intervals import dispersion, interval
from defectwatch.analysis.reporting.keys import MODEL, PLAIN, each_day
from defectwatch.analysis.reporting.sums import Codes, Sums, few_enough, ratio
from defectwatch.analysis.reporting.survey import Survey
from defectwatch.analysis.working_time import UNITS
from defectwatch.tallies.names import DEFECT_TYPE
from defectwatch.tallies.table import Floats


def rows_of(survey: Survey, by: Sequence[str]) -> list[Row]:
    """In the order of their keys; but where defect types come last, the commonest is first."""
    survey.keys.check(by)
    rows = wholes = survey.weighed(_untyped(by))
    wholes.values["dispersion"] = dispersion(wholes.values, survey.have_items(wholes.keys[MODEL]))
    if DEFECT_TYPE in by:
        rows = _by_type(survey, by, wholes)
    values, has_items = rows.values, survey.have_items(rows.keys[MODEL])
    count, size = values["count"], values["size"]
    rate, previous = ratio(count, size), _previous_rate(survey, by, rows, wholes)
    lower, upper = interval(count, size, values["dispersion"], has_items)
    if not survey.lead_up and set(by) <= set(PLAIN):  # such a row would be its own usual
        values["usual"] = np.full(rows.length, np.nan)
    columns: dict[str, list[Any]] = {
        "type": ["row"] * rows.length,
        **{field_of(key): survey.keys.values(key, rows.keys[key]) for key in by},
        "model": survey.keys.values(MODEL, rows.keys[MODEL]),
        "count": _numbers(count, whole=True),
        "size": _numbers(size, whole=True),
        "rate": _numbers(rate),
        "lower": _numbers(lower),
        "upper": _numbers(upper),
        "ppm": _numbers(np.where(has_items, ratio(count * 1e6, size), np.nan)),
        "dispersion": _numbers(values["dispersion"].round(2)),
        "previous_rate": _numbers(previous),
        "change": _numbers(rate - previous),
        "usual": _numbers(values["usual"].round(1)),
        "excess": _numbers((count - values["usual"]).round(1) + 0),  # never -0.0
        "cost": _numbers(np.where(values["costed"], values["cost"].round(6), np.nan), whole=True),
    }
    if DEFECT_TYPE in by:
        columns["share"] = _numbers(_share(rows, rows.keys))
    return [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]


def _untyped(by: Sequence[str]) -> list[str]:
    return [key for key in by if key != DEFECT_TYPE]


def _without(keys: dict[str, Codes], *left_out: str) -> dict[str, Codes]:
    return {key: codes for key, codes in keys.items() if key not in left_out}


def _by_type(survey: Survey, by: Sequence[str], wholes: Sums) -> Sums:
    """Each type has the size, and the dispersion, of the whole that it is a part of."""
    rows = few_enough(_types_in(survey, survey.period, by, wholes))
    rows = Sums(rows.keys, wholes.at(_without(rows.keys, DEFECT_TYPE)) | rows.values)
    timeless = [key for key in by if key not in (*UNITS, "shift")]
    wanted = {key: rows.keys[key] for key in (*timeless, MODEL)}
    share = _share(rows, wanted)
    if lead_up := survey.lead_up:
        earlier = _types_in(survey, lead_up, timeless, survey.counts(lead_up, _untyped(timeless)))
        share = np.where(np.isnan(before := _share(earlier, wanted)), share, before)
    rows.values["usual"] *= np.nan_to_num(share)
    order = list(rows.keys.values())
    if by[-1] == DEFECT_TYPE:
        order = [*_without(rows.keys, DEFECT_TYPE).values(), -rows.values["count"]]
    return rows.take(np.lexsort(order[::-1]))


def _types_in(survey: Survey, period: Period, by: Sequence[str], wholes: Sums) -> Sums:
    """The typed defects, and in a row of no type those that are left, so that none is missing."""
    typed = survey.counts(period, by)
    theirs = typed.at(wholes.keys)
    left = {name: np.maximum(wholes.values.get(name, 0) - theirs[name], 0) for name in theirs}
    none = np.full(wholes.length, survey.keys.code_of_none(DEFECT_TYPE))
    rest = Sums(wholes.keys | {DEFECT_TYPE: none}, left)
    return Sums.joined([typed, rest.take((left["count"] > 0) | (theirs["count"] == 0))]).summed()


def _share(types: Sums, wanted: dict[str, Codes]) -> Floats:
    return ratio(types.at(wanted)["count"], types.at(_without(wanted, DEFECT_TYPE))["count"])


def _previous_rate(survey: Survey, by: Sequence[str], rows: Sums, wholes: Sums) -> Floats:
    """With the same keys, in the period before; or in the day, week or month before the row's."""
    calendar, period = survey.calendar, survey.period
    before, wanted = period.before, rows.keys
    counts: list[Sums] = []
    sizes: list[Sums] = []
    if unit := next((unit for unit in UNITS if unit in by), None):
        days = each_day(rows.keys[unit], lambda day: calendar.day_before(unit, day))
        wanted = _without(wanted, *UNITS) | {unit: np.where(days, days, -1)}
        counts, sizes = [rows], [wholes]
        if period.start_s is not None:
            first = calendar.day_before(unit, calendar.day_at(period.start_s))
            before = calendar.whole(unit, first)._replace(shift=period.shift)
    elif period.start_s is not None and any(
        period[:2] == shift[2:]
        for shift in calendar.shifts_between(period.start_s, period.start_s + 1)
    ):
        wanted = _without(wanted, "shift")  # the period is one shift, and the one before another
    if before:
        matched = [key for key in by if key in wanted]
        sizes.insert(0, earlier := survey.counts(before, _untyped(matched)))
        counts.insert(
            0, _types_in(survey, before, matched, earlier) if DEFECT_TYPE in by else earlier
        )
    count = sum(each.at(wanted)["count"] for each in counts)
    size = sum(each.at(_without(wanted, DEFECT_TYPE))["size"] for each in sizes)
    return ratio(count, size + np.zeros(rows.length))


def _numbers(values: Floats, *, whole: bool = False) -> list[Any]:
    """None for NaN; and with `whole`, integers where they are that."""
    numbers = np.full(len(values), None, object)
    is_whole = (values == np.rint(values)) & (np.abs(values) < 2**63) & whole
    is_other = ~np.isnan(values) & ~is_whole
    numbers[is_whole], numbers[is_other] = values[is_whole].astype(np.int64), values[is_other]
    return list(numbers.tolist())
