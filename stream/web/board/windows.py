"""The stretch of time that a live chart shows, on the line's own clock, however wrong that is."""

import statistics
from typing import NamedTuple

import numpy as np

from stream.web.board.pages import Range
from stream.web.board.series import Points, Window

_SPANS_S: dict[Range, float] = {"hour": 3600, "shift": 12 * 3600, "week": 7 * 86_400}
_LEAST_POINTS = 12  # a slow line's chart reaches back for this many
_ABOUT_NOW_S = 300
_OTHER_CLOCK_S = 366 * 86_400  # a longer step between times is no pause


class Timeline(NamedTuple):
    """A line's points on its present clock, and the time on that clock now."""

    points: Points
    now_s: float

    def window(self, span: Range) -> Window:
        times_s = self.points["time_s"]
        if span != "all" or not len(times_s):
            return Window("time_s", self.now_s - _SPANS_S.get(span, 3600), self.now_s)
        last_s = float(times_s.max())
        return Window("time_s", min(float(times_s.min()), last_s - 60), last_s)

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


def timeline(points: Points, now_s: float, clock_off_s: float | None) -> Timeline:
    """Old times alone do not make a wrong clock, as old events are loaded on purpose."""
    points = points[np.isfinite(points["time_s"])]
    if not len(points):
        return Timeline(points, now_s)
    times_s = points["time_s"]
    # One stray time does not move the chart.
    lately_s = statistics.median_low(times_s[-3:].tolist())
    now_s = min(now_s, now_s + (clock_off_s or 0), key=lambda time_s: abs(time_s - lately_s))
    ordered = np.sort(times_s)
    other_clocks = ordered[1:][np.diff(ordered) > _OTHER_CLOCK_S]
    clocks = np.searchsorted(other_clocks, times_s, side="right")
    is_shown = clocks == clocks[np.abs(times_s - lately_s).argmin()]
    is_ahead = lately_s > now_s + _ABOUT_NOW_S
    end_s = times_s[is_shown][-3:].max() if is_ahead else now_s + _ABOUT_NOW_S
    points = points[is_shown & (times_s <= end_s)]
    return Timeline(points, float(points["time_s"].max(initial=now_s)))
