"""A plant's shifts and days, as times since the epoch.

A shift belongs to the day on which it begins. So a day starts at midnight, or when the shift that
runs over that midnight ends. Weeks and months are made of whole days.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import count
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from defectwatch.settings.plant import PlantSettings
from defectwatch.tallies.table import QUARTER_S, UNDATED

Unit = Literal["day", "week", "month"]
UNITS: tuple[Unit, ...] = ("day", "week", "month")

DAY = timedelta(days=1)
_EPOCH = date(1970, 1, 1)
_QUARTERS_A_DAY = 96


class Shift(NamedTuple):
    name: str
    day: date
    start_s: int
    end_s: int


def first_day(unit: Unit, day: date) -> date:
    """Of the day, ISO week or month that holds this day."""
    return day - DAY * {"day": 0, "week": day.weekday(), "month": day.day - 1}[unit]


def day_after(unit: Unit, day: date) -> date:
    """The first day of the next."""
    return first_day(unit, first_day(unit, day) + DAY * {"day": 1, "week": 7, "month": 31}[unit])


def name_of(unit: Unit, day: date) -> str:
    return day.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[unit])


class WorkingTime:
    def __init__(self, plant: PlantSettings) -> None:
        self.zone = ZoneInfo(plant.timezone or "UTC")
        self._hours = plant.shift_hours()
        self._weekdays = plant.weekdays()
        self.shift_names = [hours.name for hours in self._hours]
        self.shifts_on = lru_cache(maxsize=4096)(self._shifts_on)

    def time_s(self, shown: datetime) -> int:
        """The first moment at which the plant's clocks show this time, or have jumped past it."""
        one, other = (int(shown.replace(tzinfo=self.zone, fold=f).timestamp()) for f in (0, 1))
        if one <= other:
            return one
        return next(at_s for at_s in count(other, 60) if self.shown(at_s) >= shown)

    def shown(self, time_s: float) -> datetime:
        """What the plant's clocks show."""
        return datetime.fromtimestamp(time_s, self.zone).replace(tzinfo=None)

    def _shifts_on(self, day: date) -> list[Shift]:
        midnight = datetime.combine(day, time())
        shifts = [
            Shift(name, day, *(self.time_s(midnight + timedelta(minutes=m)) for m in edges_min))
            for *edges_min, name in (self._hours if day.weekday() in self._weekdays else ())
        ]
        return [shift for shift in shifts if shift.start_s < shift.end_s]

    def day_start_s(self, day: date) -> int:
        midnight_s = self.time_s(datetime.combine(day, time()))
        return max([midnight_s, *(shift.end_s for shift in self.shifts_on(day - DAY))])

    def day_at(self, time_s: float) -> date:
        day = self.shown(time_s).date()
        return day if time_s >= self.day_start_s(day) else day - DAY

    def day_before(self, unit: Unit, day: date) -> date:
        """The first day of the week or month before, or the working day before."""
        day = first_day(unit, day) - DAY
        while unit == "day" and day.weekday() not in self._weekdays:
            day -= DAY
        return first_day(unit, day)

    def shifts_between(self, start_s: float, end_s: float) -> list[Shift]:
        """Those of which any part lies in this time, in order."""
        first = self.day_at(start_s)
        days = (first + DAY * n for n in range((self.day_at(end_s) - first).days + 1))
        shifts = (shift for day in days for shift in self.shifts_on(day))
        return [shift for shift in shifts if shift.start_s < end_s and shift.end_s > start_s]

    def shifts_begun(self, now_s: float) -> Iterator[Shift]:
        """The latest first."""
        today = self.day_at(now_s)
        for back in count():
            shifts = reversed(self.shifts_on(today - DAY * back))
            yield from (shift for shift in shifts if shift.start_s <= now_s)

    def last_shift(self, now_s: float) -> Shift:
        """The latest that has ended."""
        return next(shift for shift in self.shifts_begun(now_s) if shift.end_s <= now_s)

    def places(self, quarters: NDArray[Any]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Each one's day, as an ordinal, and its shift, counted from 1. Either is 0 for none."""
        # Only the days around these, as one wrong clock can put centuries between two quarters.
        in_utc = np.unique(quarters[quarters != UNDATED] // _QUARTERS_A_DAY)
        stretches = [(UNDATED * QUARTER_S, 0, 0)]
        for number in np.unique(in_utc[:, None] + np.arange(-2, 2)).tolist():
            day = _EPOCH + DAY * number
            ordinal = day.toordinal()
            stretches.append((self.day_start_s(day), ordinal, 0))
            for shift in self.shifts_on(day):
                place = self.shift_names.index(shift.name) + 1
                stretches += [(shift.start_s, ordinal, place), (shift.end_s, ordinal, 0)]
        starts_s, days, shifts = np.array(stretches).T
        at = np.searchsorted(starts_s // QUARTER_S, quarters, "right") - 1
        return days[at].astype(np.int32), shifts[at].astype(np.int32)

    def stamp(self, time_s: float) -> str:
        """RFC 3339, with the plant's offset."""
        return datetime.fromtimestamp(int(time_s), UTC).astimezone(self.zone).isoformat()

    def clock(self, time_s: float) -> str:
        """For people."""
        return f"{self.shown(time_s):%Y-%m-%d %H:%M}"
