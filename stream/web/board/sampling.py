"""Chooses a report's history points, over a span that is not known until the file ends."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from defectwatch.engine.history import POINT, Arrivals, make_points
from stream.web.board.counts import Observed
from stream.web.board.series import GAP_SHARE, Axis, Points, thin

MAX_LINE_POINTS = 800
_LEAST_LINE_POINTS = 24
_POINTS = 40_000  # shared among the lines
_DISORDER = 0.05  # times may step back by this share of their span, and still be the axis

_PROGRESS = np.dtype([("seq", "<i8"), ("elapsed_s", "<f8")])


class WholeSpan:
    """Takes points ever further apart as a line goes on, and thins the earlier ones to match.

    Those at each multiple of a power of two events stay, and give exact bars by event number.
    """

    def __init__(self) -> None:
        self._points: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._progress = np.zeros(0, _PROGRESS)
        self._most = MAX_LINE_POINTS
        self._quiet_s = np.zeros(0)

    def stored(self, line: str) -> bytes:
        return bytes(self._points[line])

    def points_a_line(self, most: int) -> int:
        return min(most, self._most)

    def by_event(self, points: Points, most: int) -> Observed:
        """From a line's points and its last state. A file has no resets, so totals only grow."""
        last = int(points["seq"].max(initial=0))
        step = _step(last, self.points_a_line(most))
        ends = points[(points["seq"] % step == 0) | (points["seq"] == last)]
        count, size = (np.diff(ends[total], prepend=0).tolist() for total in ("count", "size"))
        return Observed(step, 0, (np.append(0, ends["seq"]) + 0.5).tolist(), count, size)

    def choose(self, arrivals: Arrivals) -> NDArray[np.intp]:
        line, times_s, slots, last_times_s, _ = arrivals
        lines = int(slots.max()) + 1
        if lines > len(self._progress):
            new = np.zeros(lines - len(self._progress), _PROGRESS)
            self._progress = np.concatenate([self._progress, new])
            self._most = min(MAX_LINE_POINTS, max(_LEAST_LINE_POINTS, _POINTS // lines))
        wanted, quiet_s = _wanted(
            self._progress, slots, last_times_s.copy(), line, times_s, self._most, GAP_SHARE
        )
        self._quiet_s = quiet_s[wanted]
        return np.flatnonzero(wanted)

    def record(self, names: Sequence[str], summaries: NDArray[np.void]) -> None:
        data, width = make_points(summaries, self._quiet_s).tobytes(), POINT.itemsize
        for index, name in enumerate(names):
            held = self._points[name]
            held += data[index * width : (index + 1) * width]
            if len(held) > 4 * self._most * width:
                held[:] = self._thinned(np.frombuffer(bytes(held), POINT)).tobytes()

    def _thinned(self, points: Points) -> Points:
        seq = points["seq"]
        is_edge = seq % _step(int(seq[-1]), self._most) == 0
        telling = thin(points, 2 * self._most, axis_of(points))
        return points.compress(is_edge | np.isin(seq, telling["seq"]))


def axis_of(points: Points) -> Axis:
    """Time, if every point has one, and they go forward."""
    times_s = points["time_s"]
    if len(times_s) and np.isfinite(times_s).all():
        back_s = (np.maximum.accumulate(times_s) - times_s).max()
        if back_s < _DISORDER * np.ptp(times_s):
            return "time_s"
    return "seq"


@njit(cache=True)
def _step(seq: int, most: int) -> int:
    """The least power of two that parts so many events into no more than `most` steps."""
    step = 1
    while step * most < seq:
        step *= 2
    return step


@njit(cache=True)
def _wanted(
    progress: NDArray[np.void],
    slots: NDArray[np.intp],
    last_times_s: NDArray[np.float64],
    line: NDArray[np.intp],
    times_s: NDArray[np.float64],
    most: int,
    gap_share: float,
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """The events that are due a point or stand either side of a gap, and the pause before each."""
    wanted = np.zeros(len(line), np.bool_)
    quiet_s = np.empty(len(line))
    previous = np.full(len(slots), -1)
    for event, index in enumerate(line):
        so_far = progress[slots[index]]
        so_far["seq"] += 1
        pause_s = quiet_s[event] = times_s[event] - last_times_s[index]
        if pause_s > so_far["elapsed_s"] * max(gap_share, 4 / so_far["seq"]):
            wanted[event] = True
            if previous[index] >= 0:
                wanted[previous[index]] = True
        if so_far["seq"] % _step(so_far["seq"], most) == 0:
            wanted[event] = True
        so_far["elapsed_s"] += 0 if math.isnan(pause_s) else abs(pause_s)
        last_times_s[index], previous[index] = times_s[event], event
    return wanted, quiet_s
