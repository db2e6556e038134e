"""Chooses the moments at which a line's estimate is kept for its chart.

There are three tiers, finer for the recent past. A point is the line's state after its first event
in a new step of a tier, by the events' own times.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from defectwatch import tracking
from defectwatch.tracking.compiling import allocating_entry_point


class Tier(NamedTuple):
    step_s: int
    points: int


TIERS = (Tier(30, 150), Tier(300, 160), Tier(3600, 192))  # 75 minutes, 13 hours, 8 days

# `count` and `size` are totals since the last reset; `quiet_s` is the
# time since the event before, which shows gaps; the rates are those that the rules judge.
POINT = np.dtype(
    [
        ("time_s", "<f8"),
        ("seq", "<i8"),
        ("count", "<f8"),
        ("size", "<f8"),
        ("quiet_s", "<f4"),
        ("mean", "<f4"),
        ("lower", "<f4"),
        ("upper", "<f4"),
    ]
)

# A point costs as much as some dozens of events, so a backlog gets fewer of them.
_POINTS_PER_S = 1000
_POINTS_PER_EVENT = 0.002
_BURST_POINTS = 10_000  # all of a plant's lines begin a step at the same moment
_FEW_POINTS = 200
_STEPS_REMEMBERED = 8

_STEPS_S = np.array([tier.step_s for tier in TIERS], float)
_SPANS_S = np.array([tier.step_s * tier.points for tier in TIERS], float)


class Arrivals(NamedTuple):
    """A run of events that is about to be counted."""

    line: NDArray[np.intp]  # of each event: an index into `slots` and `last_times_s`
    times_s: NDArray[np.float64]
    slots: NDArray[np.intp]
    last_times_s: NDArray[np.float64]  # of each line's event before these
    now_s: float


class Sampler(Protocol):
    def choose(self, arrivals: Arrivals) -> NDArray[np.intp]:
        """The events to keep a point after."""

    def record(self, names: Sequence[str], summaries: NDArray[np.void]) -> None:
        """Take the line and its summary after each chosen event."""


class History:
    """The sampler of the live board."""

    def __init__(self) -> None:
        self._allowance = float(_BURST_POINTS)
        self._allowed_at_s = 0.0
        self._unsaved: defaultdict[tuple[int, str], list[bytes]] = defaultdict(list)
        self._steps_kept: dict[str, list[deque[float]]] = {}

    def choose(self, arrivals: Arrivals) -> NDArray[np.intp]:
        line, times_s, _, last_times_s, now_s = arrivals
        coarsest, quiet_s = _steps_begun(last_times_s.copy(), line, times_s, _STEPS_S)
        chosen = np.flatnonzero(coarsest >= 0)
        finest = np.zeros(len(chosen), np.intp)
        if len(chosen) > _FEW_POINTS:
            # A fine tier would soon drop points that are older than its span.
            finest = np.searchsorted(_SPANS_S[:-1], now_s - times_s[chosen])
        wanted = np.flatnonzero(finest <= coarsest[chosen])
        is_old = now_s - times_s[chosen[wanted]] > _SPANS_S[-1]
        best_first = np.lexsort((-wanted, -coarsest[chosen[wanted]], is_old))
        kept = np.sort(wanted[best_first[: self._allow(is_old, len(line), now_s)]])
        chosen = chosen[kept]
        self._chosen = (finest[kept].tolist(), coarsest[chosen].tolist(), quiet_s[chosen])
        return chosen

    def _allow(self, is_old: NDArray[np.bool_], events: int, now_s: float) -> int:
        """A backfill's old points leave half of the burst for the days that it will come to."""
        earned = max(0, now_s - self._allowed_at_s) * _POINTS_PER_S + events * _POINTS_PER_EVENT
        self._allowance = min(_BURST_POINTS, self._allowance + earned)
        self._allowed_at_s = now_s
        recent, for_old = int((~is_old).sum()), int(self._allowance) - _BURST_POINTS // 2
        allowed = min(len(is_old), int(self._allowance), max(recent, for_old))
        self._allowance -= allowed
        return allowed

    def record(self, names: Sequence[str], summaries: NDArray[np.void]) -> None:
        finest, coarsest, quiet_s = self._chosen
        data = make_points(summaries, quiet_s).tobytes()
        for index in np.flatnonzero(quiet_s < 0).tolist():
            if names[index] not in self._steps_kept:
                self._steps_kept[names[index]] = [deque(maxlen=_STEPS_REMEMBERED) for _ in TIERS]
        for index, name in enumerate(names):
            point = data[index * POINT.itemsize : (index + 1) * POINT.itemsize]
            for tier in range(finest[index], coarsest[index] + 1):
                if name not in self._steps_kept or self._is_new(name, tier, summaries[index]):
                    self._unsaved[tier, name].append(point)

    def _is_new(self, name: str, tier: int, summary: np.void) -> bool:
        """With two clocks on a line each event may begin a step, and would flush its history."""
        kept, step = self._steps_kept[name][tier], summary["time_s"] // TIERS[tier].step_s
        if step in kept:
            return False
        kept.append(step)
        return True

    def take_unsaved(self) -> dict[tuple[int, str], list[bytes]]:
        """The new points of each (tier, line) since the last call."""
        unsaved, self._unsaved = self._unsaved, defaultdict(list)
        return unsaved


def make_points(summaries: NDArray[np.void], quiet_s: NDArray[np.float64]) -> NDArray[np.void]:
    points = np.empty(len(summaries), POINT)
    points["quiet_s"] = quiet_s
    for field in ("time_s", "seq", "count", "size"):
        points[field] = summaries[field]
    for field in ("mean", "lower", "upper"):
        points[field] = tracking.judged(summaries, field)
    return points


@allocating_entry_point
def _steps_begun(
    last_times_s: NDArray[np.float64],
    line: NDArray[np.intp],
    times_s: NDArray[np.float64],
    steps_s: NDArray[np.float64],
) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """For each event, the coarsest tier in which it begins a step (or -1), and the pause before."""
    coarsest = np.full(len(line), -1, np.int8)
    quiet_s = np.empty(len(line))
    for event in range(len(line)):
        time_s, last_s = times_s[event], last_times_s[line[event]]
        quiet_s[event] = time_s - last_s
        if np.isnan(time_s):
            continue
        last_times_s[line[event]] = time_s
        for tier in range(len(steps_s)):
            if np.floor(time_s / steps_s[tier]) == np.floor(last_s / steps_s[tier]):
                break
            coarsest[event] = tier
    return coarsest, quiet_s
