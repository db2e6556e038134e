"""The period that a report is asked for, and the one before it."""

import math
from datetime import date, datetime
from typing import NamedTuple

from defectwatch.analysis.working_time import (
    Shift,
    Unit,
    WorkingTime,
    day_after,
    first_day,
    name_of,
)
from defectwatch.errors import ReportError
from defectwatch.settings.plant import CURRENT, LAST
from defectwatch.tallies.table import QUARTER_S
from defectwatch.values import shown

__all__ = ["ALL_TIME", "Calendar", "Period", "Shift"]

_YEARS = range(1970, 2200)
# An example of each, and what makes it a whole date.
_WRITTEN = {"day": ("2027-03-31", ""), "week": ("2027-W13", "-1"), "month": ("2027-03", "-01")}


class Period(NamedTuple):
    """From `start_s` until before `end_s`, which are quarter hours, or None for no bound."""

    start_s: int | None
    end_s: int | None
    name: str
    before: "Period | None" = None
    shift: str | None = None  # only this shift's counts are meant


ALL_TIME = Period(None, None, "all time")


class Calendar(WorkingTime):
    def period(
        self,
        *,
        from_: str | None = None,
        to: str | None = None,
        shift: str | None = None,
        day: str | None = None,
        week: str | None = None,
        month: str | None = None,
        now_s: float,
        latest_s: float = math.inf,
    ) -> Period:
        """A named shift is the last of that name, or with another period, all of them in it.

        "last" is the latest that has ended, of those begun by `latest_s`: a file's last row.
        """
        units: dict[Unit, str | None] = {"day": day, "week": week, "month": month}
        periods = [self._named(u, text, now_s, latest_s) for u, text in units.items() if text]
        if from_ or to:
            periods.append(self._between(from_, to, min(now_s, latest_s)))
        if shift and shift not in (known := [LAST, CURRENT, *self.shift_names]):
            raise ReportError(f"there is no shift {shown(shift)}; there are {', '.join(known)}")
        if len(periods) + (shift in (LAST, CURRENT)) > 1:
            raise ReportError(
                "give only one period: `from` and `to`, a `day`, a `week`, a `month`, "
                f"or the {LAST} or {CURRENT} `shift`"
            )
        if not shift:
            return periods[0] if periods else ALL_TIME
        if periods:
            return _only(shift, periods[0])
        return self._latest_shift(shift, now_s, latest_s)

    def period_of(self, shift: Shift, *, of_its_name: bool = False) -> Period:
        """The period before it is the shift before, or the one before `of_its_name`."""
        earlier = self.shifts_begun(shift.start_s - 1)
        before = next(each for each in earlier if each.name == shift.name or not of_its_name)
        return _of_shift(shift)._replace(before=_of_shift(before))

    def whole(self, unit: Unit, day: date) -> Period:
        """The day, week or month that holds this day."""
        edges = first_day(unit, day), day_after(unit, day)
        return Period(self.day_start_s(edges[0]), self.day_start_s(edges[1]), name_of(unit, day))

    def _latest_shift(self, name: str, now_s: float, latest_s: float) -> Period:
        is_named = name not in (LAST, CURRENT)
        shift = next(
            each
            for each in self.shifts_begun(min(now_s, latest_s))
            if (name == CURRENT or each.end_s <= now_s) and (each.name == name or not is_named)
        )
        return self.period_of(shift, of_its_name=is_named)

    def _named(self, unit: Unit, text: str, now_s: float, latest_s: float) -> Period:
        if text == CURRENT:
            day = self.day_at(min(now_s, latest_s))
        elif text == LAST:
            day = self.day_before(unit, self.day_at(now_s))
            day = min(day, self.day_at(min(now_s, latest_s)))
        else:
            day = _day_named(unit, text)
        return self.whole(unit, day)._replace(before=self.whole(unit, self.day_before(unit, day)))

    def _between(self, from_: str | None, to: str | None, now_s: float) -> Period:
        start_s = self._instant_s("from", from_) if from_ else None
        end_s = self._instant_s("to", to) if to else None
        if start_s is None:
            return self._stretch(None, end_s)
        if end_s is not None and end_s <= start_s:
            raise ReportError("`to` must be later than `from`, and is itself left out")
        until_s = (int(now_s) // QUARTER_S + 1) * QUARTER_S if end_s is None else end_s
        earlier_s = self.time_s(_as_long_before(self.shown(start_s), self.shown(until_s)))
        before = self._stretch(earlier_s, start_s) if earlier_s < start_s else None
        return self._stretch(start_s, end_s)._replace(before=before)

    def _stretch(self, start_s: int | None, end_s: int | None) -> Period:
        ends = {"from": start_s, "to": end_s}
        words = [f"{word} {self.clock(at_s)}" for word, at_s in ends.items() if at_s is not None]
        return Period(start_s, end_s, " ".join(words))

    def _instant_s(self, which: str, text: str) -> int:
        try:
            given = datetime.fromisoformat(text.strip())
        except ValueError:
            given = None
        if given is None or given.year not in _YEARS:
            raise ReportError(
                f"`{which}` is {shown(text)}: write it like 2027-03-01, 2027-03-01T06:00 or "
                f"2027-03-01T06:00-05:00, in a year from {_YEARS[0]} to {_YEARS[-1]}"
            )
        time_s = int(given.timestamp()) if given.tzinfo else self.time_s(given)
        if time_s % QUARTER_S or given.microsecond:
            down_s = time_s - time_s % QUARTER_S
            raise ReportError(
                f"`{which}` is {shown(text)}, but counts are kept by the quarter hour: "
                f"use {self.stamp(down_s)} or {self.stamp(down_s + QUARTER_S)}"
            )
        return time_s


def _of_shift(shift: Shift) -> Period:
    return Period(shift.start_s, shift.end_s, f"{shift.name} shift of {shift.day}")


def _only(shift: str, period: Period) -> Period:
    before = period.before and _only(shift, period.before)
    return period._replace(name=f"{period.name}, {shift} shift", before=before, shift=shift)


def _day_named(unit: Unit, text: str) -> date:
    example, rest = _WRITTEN[unit]
    try:
        day = date.fromisoformat(text.upper() + rest)
    except ValueError:
        day = None
    if day is None or day.year not in _YEARS or name_of(unit, day) != text.upper():
        raise ReportError(
            f"`{unit}` is {shown(text)}: write it like {example}, or as {LAST} or {CURRENT}"
        )
    return day


def _as_long_before(start: datetime, end: datetime) -> datetime:
    """By the clocks, and in months if it is a number of months."""
    if start.day == end.day == 1 and start.time() == end.time():
        months = 2 * (start.year * 12 + start.month) - (end.year * 12 + end.month) - 1
        return start.replace(year=months // 12, month=months % 12 + 1)
    return start - (end - start)
