"""Turns a line's history points into the curve on its chart."""

import math
import statistics
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from defectwatch.engine.history import POINT, TIERS
from defectwatch.records import Action, Alert, Estimate

Points = NDArray[np.void]
Axis = Literal["time_s", "seq"]
Span = tuple[float, float]

DAY_S = 86_400
SHORTEST_DAY_S = DAY_S - 3600

# A pause is a gap if it is this many times the line's usual one, and wide enough to see.
GAP_PAUSES = 8
GAP_SHARE = 1 / 150
_NEIGHBOURS = 15  # pauses, which tell the pace around one of them
_LATEST = 31  # pauses, which tell the present pace
_PEAK = 1.5  # times the usual rate, which a peak's whole interval is above
LONGEST_STEP_S = 2 * TIERS[-1].step_s


class Window(NamedTuple):
    axis: Axis
    start: float
    end: float


class Curve(Struct):
    """The judged rate along `axis`. Null breaks it; `mean` is also null until the first defect."""

    axis: Axis
    start: float
    end: float
    x: list[float]
    mean: list[float | None]
    lower: list[float | None]
    upper: list[float | None]
    gaps: list[Span]


def seconds(ts: str | None) -> float:
    return datetime.fromisoformat(ts).timestamp() if ts else math.nan


def points_of(stored: bytes, estimate: Estimate) -> Points:
    """The stored points of any tiers and the line's present state, once each, in event order."""
    points = np.frombuffer(stored, POINT)
    now, total = judged(estimate), estimate.total
    if now and total.size:
        state = (seconds(estimate.ts), estimate.seq, total.count, total.size, math.nan, *now)
        points = np.frombuffer(stored + np.array(state, POINT).tobytes(), POINT)
    return points[np.unique(points["seq"], return_index=True)[1]]


def judged(record: Estimate | Alert) -> tuple[float, float, float] | None:
    """The mean and interval that the rules go by."""
    now = record.judged
    return (now.mean, now.lower, now.upper) if now else None


def longest_usual_pause_s(points: Points) -> float:
    """At the line's present pace. Events that share a time have no pause between them."""
    pauses_s = points["quiet_s"][points["quiet_s"] > 0][-_LATEST:].tolist()
    # With this among them, a line's only pause is not taken for its usual one.
    least_s = DAY_S if min(pauses_s, default=0) >= SHORTEST_DAY_S else 0
    return GAP_PAUSES * float(statistics.median_low([least_s, *pauses_s]))


def _ends_long_pause(points: Points) -> NDArray[np.bool_]:
    """Each is held against its neighbours, as old points may be of lots and new ones of items."""
    quiet_s = points["quiet_s"]
    longest_s, paused = np.full(len(points), longest_usual_pause_s(points)), quiet_s > 0
    if paused.sum() >= _NEIGHBOURS:
        longest_s[paused] = GAP_PAUSES * median_filter(quiet_s[paused], _NEIGHBOURS, mode="mirror")
    return np.asarray(quiet_s > longest_s)


def shortest_gap_s(points: Points, window: Window) -> float:
    return max(longest_usual_pause_s(points), (window.end - window.start) * GAP_SHARE)


def thin(points: Points, most: int, axis: Axis = "seq") -> Points:
    """About `most` points, evenly along the axis, that keep the ends, peaks and gaps."""
    if len(points) <= most:
        return points
    x = np.nan_to_num(np.fmax.accumulate(points[axis]))
    bucket = ((x - x[0]) / (x[-1] - x[0] + 1) * most * 0.75).astype(np.intp)
    firsts = np.flatnonzero(np.diff(bucket, prepend=-1))
    peaks = np.lexsort((-points["lower"], bucket))[firsts]
    peaks = peaks[points["lower"][peaks] > _PEAK * np.median(points["mean"][firsts])]
    pauses = np.flatnonzero(_ends_long_pause(points))
    pauses = pauses[np.argsort(-points["quiet_s"][pauses])[: most // 4]]
    kept = np.concatenate([firsts, peaks, pauses, np.maximum(pauses - 1, 0), [len(points) - 1]])
    return points.take(np.unique(kept))


def curve_of(
    points: Points,
    window: Window,
    records: Sequence[Alert | Action] = (),
    longest_step_s: float = LONGEST_STEP_S,
) -> Curve:
    """Alerts add their own moments, so that a fault shorter than the history's step shows.

    It breaks where events went on for over `longest_step_s` without a point, as after a backfill.
    """
    gaps = _gaps(points, window)
    points = points[points["size"] > 0]
    points = np.concatenate([points, _alert_points(points, records, gaps)])
    points = points[np.lexsort((points["seq"], points[window.axis]))]
    points = points[np.isfinite(points[window.axis])]
    first = max(0, int(np.searchsorted(points[window.axis], window.start)) - 1)
    points = points[first : np.searchsorted(points[window.axis], window.end, side="right") + 1]

    x = points[window.axis].astype(float)
    means = np.where(points["count"] > 0, points["mean"], math.nan)
    rows = np.column_stack([x, means, points["lower"], points["upper"]])
    if window.axis == "time_s":
        unseen = _after_unseen(points, longest_step_s)
        breaks = np.full((len(unseen), 4), math.nan)
        breaks[:, 0] = x[unseen - 1]
        rows = np.insert(rows, unseen, breaks, axis=0)
    for start, end in gaps:
        after = int(np.searchsorted(rows[:, 0], (start + end) / 2))
        if 0 < after < len(rows):
            held = [start, *rows[after - 1, 1:]]
            rows = np.insert(rows, after, [held, [(start + end) / 2, *[math.nan] * 3]], axis=0)
    mean, lower, upper = map(rounded, rows.T[1:])
    return Curve(*window, rows[:, 0].round(3).tolist(), mean, lower, upper, gaps)


def rounded(values: NDArray[np.float64]) -> list[float | None]:
    """With no more digits than a chart can show."""
    return [float(f"{value:.4g}") if math.isfinite(value) else None for value in values.tolist()]


def _after_unseen(points: Points, longest_step_s: float) -> NDArray[np.intp]:
    """The points that come after a long run of events of which the history has nothing."""
    busy_s = np.diff(points["time_s"]) - np.fmax(points["quiet_s"][1:], 0)
    return np.flatnonzero((busy_s > longest_step_s) & (np.diff(points["seq"]) != 1)) + 1


def _ends_gap(points: Points, window: Window) -> NDArray[np.bool_]:
    if window.axis == "seq":
        return np.zeros(len(points), bool)
    times_s = points["time_s"]
    ends = _ends_long_pause(points) & (points["quiet_s"] > (window.end - window.start) * GAP_SHARE)
    # Where clocks disagree, the step from a slow one to a fast one is no pause.
    ordered = np.sort(times_s)
    half_s = points["quiet_s"].astype(float) / 2
    inside = [np.searchsorted(ordered, times_s - half_s * share) for share in (1.99, 0.01)]
    return np.asarray(ends & (inside[0] == inside[1]))


def _gaps(points: Points, window: Window) -> list[Span]:
    ends = points[_ends_gap(points, window)]
    gaps = [(end_s - quiet_s, end_s) for end_s, quiet_s in ends[["time_s", "quiet_s"]].tolist()]
    if window.axis == "time_s" and len(points):
        last_s = float(points["time_s"][-1])
        if window.end - last_s > shortest_gap_s(points, window):
            gaps.append((last_s, window.end))
    return sorted(gap for gap in gaps if gap[1] > window.start and gap[0] < window.end)


def _alert_points(points: Points, records: Sequence[Alert | Action], gaps: list[Span]) -> Points:
    known = set(points["seq"].tolist())
    first, last = min(known, default=0), max(known, default=0)
    extra = {}
    for alert in records:
        if isinstance(alert, Action) or alert.rule == "silent" or alert.seq in known:
            continue
        time_s, rate = seconds(alert.ts), judged(alert)
        if rate and first < alert.seq < last and not any(a < time_s < b for a, b in gaps):
            defects = points["count"][np.searchsorted(points["seq"], alert.seq)]
            extra[alert.seq] = (time_s, alert.seq, defects, 1, math.nan, *rate)
    return np.array(list(extra.values()), POINT)
