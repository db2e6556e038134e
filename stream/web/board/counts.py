"""One line's tallies, and the bars that its chart makes of them."""

import itertools
import math
from collections.abc import Iterable
from datetime import date, datetime, time, tzinfo
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.tallies.names import Names, without_nul
from defectwatch.tallies.table import QUARTER_S, Tallies, TallySource
from defectwatch.units import Model
from stream.web.board.series import DAY_S, SHORTEST_DAY_S, Window

MAX_STEPS = 700  # a week of quarter hours

_HOUR_S = 3600
_STEPS_S = (QUARTER_S, _HOUR_S, 3 * _HOUR_S, 6 * _HOUR_S, DAY_S)


class Counts(NamedTuple):
    """The quarter hours in which a line counted something, in order."""

    start_s: NDArray[np.float64] = np.zeros(0)
    defects: NDArray[np.float64] = np.zeros(0)
    size: NDArray[np.float64] = np.zeros(0)

    @classmethod
    def of(cls, tallies: Tallies) -> Self:
        quarters, place = np.unique(tallies.quarter, return_inverse=True)
        sums = (np.bincount(place, each).astype(float) for each in (tallies.defects, tallies.size))
        return cls(quarters.astype(float) * QUARTER_S, *sums)

    @classmethod
    def joined(cls, parts: Iterable["Counts"]) -> Self:
        return cls._make(map(np.concatenate, zip(cls(), *parts, strict=True)))

    def take(self, which: NDArray[Any]) -> Self:
        return type(self)._make(column[which] for column in self)

    @property
    def grain_s(self) -> int:
        """A day if the line's events have only dates, and otherwise a quarter hour."""
        is_daily = len(self.start_s) > 1 and np.diff(self.start_s).min() >= SHORTEST_DAY_S
        return DAY_S if is_daily else QUARTER_S


class Strays(Struct):
    """What was counted from `start` until before `end`, too far from the rest to be drawn."""

    start: float
    end: float
    count: float
    size: float


class Observed(Struct):
    """What was counted in equal steps, each from one of `edges` until before the next.

    `first` numbers the first step, so that steps can be added up to round hours and weeks.
    """

    step: float = QUARTER_S
    first: int = 0
    edges: list[float] = []
    count: list[float] = []
    size: list[float] = []
    strays: list[Strays] = []
    complete_from_s: float | None = None  # set if the archive may lack some of this range
    trouble: str | None = None  # why the archive could not be read


def id_of(names: Names, line: str, model: Model) -> int:
    """0 if the line has no tallies under that model."""
    return names.of_kind(model).get(without_nul(line), 0)


def counts_of(source: TallySource, line: str, model: Model, from_s: int | None = None) -> Counts:
    """Under that model alone, as items are never added to exposure."""
    if not (line_id := id_of(source.names, line, model)):
        return Counts()
    start = None if from_s is None else from_s // QUARTER_S
    return Counts.joined(map(Counts.of, source.read(start, None, [line_id])))


def observed_of(counts: Counts, window: Window, zone: tzinfo, most: int = MAX_STEPS) -> Observed:
    """Whole steps that cover the window: the shortest of which there are about `most` at most."""
    span_s = window.end - window.start
    least_s = max(span_s / most, counts.grain_s if span_s > DAY_S else 0)
    weeks_s = (7 * DAY_S * 2**doublings for doublings in itertools.count())
    step_s = next(each for each in itertools.chain(_STEPS_S, weeks_s) if each >= least_s)
    first, edges = (_within_days if step_s < DAY_S else _whole_days)(window, step_s, zone)
    if edges[-2] == window.end:
        edges = edges[:-1]
    inside = counts.take((counts.start_s >= edges[0]) & (counts.start_s < edges[-1]))
    place = np.searchsorted(edges, inside.start_s, side="right") - 1
    count, size = (np.bincount(place, each, len(edges) - 1).tolist() for each in inside[1:])
    return Observed(step_s, first, edges, count, size)


def strays_of(counts: Counts) -> Strays:
    start_s, end_s = counts.start_s[[0, -1]].tolist()
    return Strays(start_s, end_s + QUARTER_S, counts.defects.sum().item(), counts.size.sum().item())


def _within_days(window: Window, step_s: int, zone: tzinfo) -> tuple[int, list[float]]:
    """They count from the first midnight, and stay equal where the clocks change."""
    midnight_s = _midnight_s(_day(window.start, zone), zone)
    first, last = (math.floor((at - midnight_s) / step_s) for at in (window.start, window.end))
    return first, [midnight_s + step * step_s for step in range(first, last + 2)]


def _whole_days(window: Window, step_s: int, zone: tzinfo) -> tuple[int, list[float]]:
    days = step_s // DAY_S
    first, last = (_day(at, zone) // days for at in (window.start, window.end))
    return first, [_midnight_s(step * days, zone) for step in range(first, last + 2)]


def _day(time_s: float, zone: tzinfo) -> int:
    """Counted from a Monday."""
    return datetime.fromtimestamp(time_s, zone).toordinal() - 1


def _midnight_s(day: int, zone: tzinfo) -> float:
    time_s = datetime.combine(date.fromordinal(day + 1), time(), zone).timestamp()
    return time_s - time_s % QUARTER_S  # zones were once minutes apart
