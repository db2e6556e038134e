"""The `[plant]` table: what holds for the whole site."""

import re
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct

from defectwatch.limits import MAX_NAME_CHARS

LAST, CURRENT = "last", "current"  # how a report asks for a shift, so none may have these names
DAY_MIN = 24 * 60

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_HOURS = re.compile(r"\s*(\d\d?):([0-5]\d)\s*[-\u2013]\s*(\d\d?):([0-5]\d)\s*", re.ASCII)


class ShiftHours(NamedTuple):
    """By the plant's clocks, from the midnight before it begins. The end may be on the next day."""

    start_min: int
    end_min: int
    name: str


class PlantSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    timezone: str | None = None  # UTC if unset
    shifts: dict[str, str] = {}
    days: str = "mon-sun"  # on which shifts begin

    def __post_init__(self) -> None:
        check_timezone(self.timezone)
        self.shift_hours()
        self.weekdays()

    def shift_hours(self) -> list[ShiftHours]:
        """In the order in which they begin. A plant that names none has one, the day."""
        shifts = sorted(_hours_of(*shift) for shift in self.shifts.items())
        if not shifts:
            return [ShiftHours(0, DAY_MIN, "day")]
        tomorrow = shifts[0]._replace(start_min=shifts[0].start_min + DAY_MIN)
        for first, second in pairwise([*shifts, tomorrow]):
            if second.start_min < first.end_min:
                raise ValueError(
                    f"shifts {first.name!r} and {second.name!r} overlap, "
                    "and a count can belong to only one"
                )
        return shifts

    def weekdays(self) -> frozenset[int]:
        """The working ones, where Monday is 0."""
        found: set[int] = set()
        for run in self.days.lower().split(","):
            ends = [end.strip() for end in run.split("-", 1)]
            if not set(ends) <= set(_WEEKDAYS):
                raise ValueError(
                    f'days must be like "mon-fri" or "mon,wed,fri-sun", made of '
                    f"{', '.join(_WEEKDAYS)}; it is {self.days!r}"
                )
            first, last = _WEEKDAYS.index(ends[0]), _WEEKDAYS.index(ends[-1])
            found.update((first + later) % 7 for later in range((last - first) % 7 + 1))
        return frozenset(found)


def _hours_of(name: str, text: str) -> ShiftHours:
    if name in (LAST, CURRENT):
        raise ValueError(f"shifts: choose another name, as `--shift {name}` has its own meaning")
    if not name.strip() or len(name) > MAX_NAME_CHARS:
        raise ValueError(f"shifts: a name must have from 1 to {MAX_NAME_CHARS} characters")
    match = _HOURS.fullmatch(text)
    edges = [int(match[at]) * 60 + int(match[at + 1]) for at in (1, 3)] if match else []
    if not edges or edges[0] >= DAY_MIN or edges[1] > DAY_MIN:
        raise ValueError(f'shifts.{name} must be like "06:00-14:00"; it is {text!r}')
    start, end = edges
    if start % 15 or end % 15:
        raise ValueError(
            f"shifts.{name} must begin and end at :00, :15, :30 or :45, "
            f"as counts are kept by the quarter hour; it is {text!r}"
        )
    return ShiftHours(start, end if end > start else end + DAY_MIN, name)


def check_timezone(name: str | None) -> None:
    try:
        if name is not None:
            ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f'timezone must be a name such as "Europe/Berlin" or "UTC"; it is {name!r}'
        ) from None
