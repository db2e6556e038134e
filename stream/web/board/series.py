"""Turns a line's history points into what its chart draws."""

import math
import statistics
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.engine.history import POINT
from defectwatch.records import Action, Alert, Estimate

Points = NDArray[np.void]
Axis = Literal["time_s", "seq"]

# A pause is a gap if it is this many times the line's usual one, and wide enough to see.
_GAP_PAUSES = 8
GAP_SHARE = 1 / 150
_PEAK = 1.5  # times the usual rate, which a peak's whole interval is above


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
    gaps: list[tuple[float, float]]


class Observed(Struct):
    """What was counted from each `start` to its `end`."""

    start: list[float]
    end: list[float]
    count: list[float]
    size: list[float]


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
    quiet_s = points["quiet_s"]
    # With the 0, a line's only pause is not taken for its usual one.
    return _GAP_PAUSES * float(statistics.median_low([0, *quiet_s[quiet_s >= 0].tolist()]))


def thin(points: Points, most: int, axis: Axis = "seq") -> Points:
    """About `most` points, evenly along the axis, that keep the ends, peaks and gaps."""
    if len(points) <= most:
        return points
    x = np.nan_to_num(np.fmax.accumulate(points[axis]))
    bucket = ((x - x[0]) / (x[-1] - x[0] + 1) * most * 0.75).astype(np.intp)
    firsts = np.flatnonzero(np.diff(bucket, prepend=-1))
    peaks = np.lexsort((-points["lower"], bucket))[firsts]
    peaks = peaks[points["lower"][peaks] > _PEAK * np.median(points["mean"][firsts])]
    pauses = np.argsort(-points["quiet_s"])[: most // 4]
    pauses = pauses[points["quiet_s"][pauses] > longest_usual_pause_s(points)]
    kept = np.concatenate([firsts, peaks, pauses, np.maximum(pauses - 1, 0), [len(points) - 1]])
    return points.take(np.unique(kept))


def curve_of(points: Points, window: Window, records: Sequence[Alert | Action] = ()) -> Curve:
    """Alerts add their own moments, so that a fault shorter than the history's step shows."""
    gaps = _gaps(points, window)
    points = points[points["size"] > 0]
    points = np.concatenate([points, _alert_points(points, records, gaps)])
    points = points[np.lexsort((points["seq"], points[window.axis]))]
    points = points[np.isfinite(points[window.axis])]
    first = max(0, int(np.searchsorted(points[window.axis], window.start)) - 1)
    points = points[first : np.searchsorted(points[window.axis], window.end, side="right")]

    x = points[window.axis].astype(float)
    means = np.where(points["count"] > 0, points["mean"], math.nan)
    rows = np.column_stack([x, means, points["lower"], points["upper"]])
    for start, end in gaps:
        after = int(np.searchsorted(rows[:, 0], (start + end) / 2))
        if 0 < after < len(rows):
            held = [start, *rows[after - 1, 1:]]
            rows = np.insert(rows, after, [held, [(start + end) / 2, *[math.nan] * 3]], axis=0)
    mean, lower, upper = map(rounded, rows.T[1:])
    return Curve(*window, rows[:, 0].round(3).tolist(), mean, lower, upper, gaps)


def observed_of(points: Points, window: Window, records: Sequence[Alert | Action]) -> Observed:
    """The differences between the totals of neighbouring points."""
    seq, end = points["seq"], points[window.axis].astype(float)
    count, size = (np.diff(points[total], prepend=0) for total in ("count", "size"))
    resets = [r.seq for r in records if isinstance(r, Action) and r.action == "reset"]
    anew = np.isin(np.arange(len(seq)), np.searchsorted(seq, resets, side="right"))
    anew |= (size < 0) | (count < 0)
    count, size = np.where(anew, points["count"], count), np.where(anew, points["size"], size)

    alone = np.diff(seq, prepend=0) == 1
    start = np.where(alone, end, np.concatenate([[math.nan], end[:-1]])[: len(end)])
    # All but the last of the events since the point before came ahead of the gap.
    before_gap = _ends_gap(points, window) & ~alone
    end = np.where(before_gap, end - points["quiet_s"], end)
    start = np.minimum(start, end)
    shown = (size > 0) & (start >= window.start) & (end <= window.end)
    order = np.flatnonzero(shown)[np.argsort(start[shown], kind="stable")]
    columns = (start.round(3), end.round(3), count, size)
    return Observed(*(column[order].tolist() for column in columns))


def rounded(values: NDArray[np.float64]) -> list[float | None]:
    """With no more digits than a chart can show."""
    return [float(f"{value:.4g}") if math.isfinite(value) else None for value in values.tolist()]


def _shortest_gap_s(points: Points, window: Window) -> float:
    return max(longest_usual_pause_s(points), (window.end - window.start) * GAP_SHARE)


def _ends_gap(points: Points, window: Window) -> NDArray[np.bool_]:
    if window.axis == "seq":
        return np.zeros(len(points), bool)
    times_s = points["time_s"]
    ends = points["quiet_s"] > _shortest_gap_s(points, window)
    # Where clocks disagree, the step from a slow one to a fast one is no pause.
    ordered = np.sort(times_s)
    half_s = points["quiet_s"].astype(float) / 2
    inside = [np.searchsorted(ordered, times_s - half_s * share) for share in (1.99, 0.01)]
    return np.asarray(ends & (inside[0] == inside[1]))


def _gaps(points: Points, window: Window) -> list[tuple[float, float]]:
    ends = points[_ends_gap(points, window)]
    gaps = [(end_s - quiet_s, end_s) for end_s, quiet_s in ends[["time_s", "quiet_s"]].tolist()]
    if window.axis == "time_s" and len(points):
        last_s = float(points["time_s"][-1])
        if window.end - last_s > _shortest_gap_s(points, window):
            gaps.append((last_s, window.end))
    return sorted(gap for gap in gaps if gap[1] > window.start and gap[0] < window.end)


def _alert_points(
    points: Points, records: Sequence[Alert | Action], gaps: list[tuple[float, float]]
) -> Points:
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
