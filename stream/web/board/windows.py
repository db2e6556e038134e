"""The stretch of time that a chart shows, on the line's own clock, however wrong that is."""

import statistics
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from defectwatch.tallies.table import QUARTER_S
from stream.web.board.counts import Counts, Strays, strays_of
from stream.web.board.series import DAY_S, Points, Window

Range = Literal["hour", "shift", "week", "month", "all"]

_SPANS_S: dict[Range, float] = {
    "hour": 3600,
    "shift": 12 * 3600,
    "week": 7 * DAY_S,
    "month": 30 * DAY_S,
}
_LEAST_POINTS = 12  # a slow line's chart reaches back for this many
_ABOUT_NOW_S = 300
_OTHER_CLOCK_S = 366 * DAY_S  # a longer step between times is no pause


class Timeline(NamedTuple):
    """A line's points and counts on its present clock, and the time on that clock now."""

    points: Points
    counts: Counts
    now_s: float
    strays: list[Strays]  # the counts before those, and after

    def window(self, span: Range) -> Window:
        if span == "all" and (len(self.points) or len(self.counts.start_s)):
            whole = whole_span(self.points, self.counts)
            return whole._replace(start=min(whole.start, whole.end - 60))
        return Window("time_s", self.now_s - _SPANS_S.get(span, 3600), self.now_s)

    def trend_window(self) -> Window:
        hour = self.window("hour")
        start_s = self.points["time_s"][-_LEAST_POINTS:].min(initial=hour.start)
        return hour._replace(start=float(start_s))

    def fitting_range(self) -> Range:
        """The shortest that shows something."""
        wanted = min(len(self.points), _LEAST_POINTS)
        for span in _SPANS_S:
            if (self.points["time_s"] >= self.window(span).start).sum() >= wanted:
                return span
        return "all"


def whole_span(points: Points, counts: Counts) -> Window:
    """From the first event to the last. Where no point has its time, its quarter hour stands in."""
    times_s = points["time_s"]
    start_s, end_s = times_s.min(initial=np.inf), times_s.max(initial=-np.inf)
    if len(counts.start_s):
        first_s, last_s = counts.start_s[[0, -1]]
        if start_s >= first_s + QUARTER_S:
            start_s = first_s
        if end_s <= last_s or counts.grain_s > QUARTER_S:
            end_s = max(end_s, last_s + counts.grain_s)
    return Window("time_s", float(start_s), float(end_s))


def timeline(points: Points, counts: Counts, now_s: float, clock_off_s: float | None) -> Timeline:
    """Old times alone do not make a wrong clock, as old events are loaded on purpose."""
    points = points[np.isfinite(points["time_s"])]
    times_s = points["time_s"]
    latest_s = (times_s if len(points) else counts.start_s)[-3:]
    if not len(latest_s):
        return Timeline(points, counts, now_s, [])
    # One stray time does not move the chart.
    lately_s = statistics.median_low(latest_s.tolist())
    now_s = min(now_s, now_s + (clock_off_s or 0), key=lambda time_s: abs(time_s - lately_s))
    start_s, end_s = _same_clock(np.concatenate([times_s, counts.start_s]), lately_s)
    if lately_s > now_s + _ABOUT_NOW_S:
        end_s = latest_s[latest_s <= end_s].max()
    elif end_s > now_s:
        end_s = now_s + _ABOUT_NOW_S
    points = points[(times_s >= start_s) & (times_s <= end_s)]
    is_before, is_after = counts.start_s < start_s, counts.start_s > end_s
    strays = [strays_of(counts.take(side)) for side in (is_before, is_after) if side.any()]
    counts = counts.take(~is_before & ~is_after)
    now_s = max(points["time_s"].max(initial=now_s), (counts.start_s + 1).max(initial=now_s))
    return Timeline(points, counts, float(now_s), strays)


def _same_clock(times_s: NDArray[np.float64], time_s: float) -> tuple[float, float]:
    """The first and last of the times that no step to another clock parts from this one."""
    ordered = np.sort(times_s)
    clocks = np.split(ordered, np.flatnonzero(np.diff(ordered) > _OTHER_CLOCK_S) + 1)
    its = next(clock for clock in clocks if clock[-1] >= time_s)
    return its[0], its[-1]
