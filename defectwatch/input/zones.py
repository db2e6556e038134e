"""What a zone's clocks show, as times since the epoch: one at a time or a column at once."""

from datetime import datetime
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from defectwatch.input.columns import Floats

DAY_S = 86_400
LATEST_S = 7_258_118_400.0  # 2200-01-01

_SPAN_S = 128 * DAY_S  # a zone's changes are found, and kept, for this long at a time


class _Change(NamedTuple):
    at_s: int
    before_s: float  # the offset from UTC
    after_s: float


def from_local(shown_s: Floats, zone: str | None) -> Floats:
    """`shown_s` is what the clock shows, read as UTC. A repeated hour is taken for the first."""
    if zone is None:
        return shown_s
    start_s, changes = _changes_around(shown_s, zone)
    steps = [change.at_s + max(change.before_s, change.after_s) for change in changes]
    offsets = np.array([_offset_s(start_s, zone), *(change.after_s for change in changes)])
    return np.asarray(shown_s - offsets[np.searchsorted(steps, shown_s, "right")])


def repeated_after_s(time_s: Floats, zone: str) -> Floats:
    """How much later the clocks show each of these times again, or 0 if they do not."""
    again_s = np.zeros(len(time_s))
    for change in _changes_around(time_s, zone)[1]:
        if (back_s := change.before_s - change.after_s) > 0:
            again_s[(time_s >= change.at_s - back_s) & (time_s < change.at_s)] = back_s
    return again_s


def is_midnight(time_s: float, zone: str | None) -> bool:
    """Locally or in UTC, as a date with no time of day is."""
    return not time_s % DAY_S or bool(zone and not (time_s + _offset_s(int(time_s), zone)) % DAY_S)


def _changes_around(time_s: Floats, zone: str) -> tuple[int, list[_Change]]:
    """A moment before these times, and the zone's changes from then until after them."""
    known = time_s[(time_s >= -DAY_S) & (time_s < LATEST_S + DAY_S)]
    if not len(known):
        return 0, []
    first, last = max(0, int(known.min() - DAY_S) // _SPAN_S), int(known.max() + DAY_S) // _SPAN_S
    return first * _SPAN_S, [c for span in range(first, last + 1) for c in _changes(span, zone)]


@cache
def _changes(span: int, zone: str) -> list[_Change]:
    """`zoneinfo` does not list a zone's changes, so they are found by halving each day."""
    changes = []
    for low, high in pairwise(range(span * _SPAN_S, (span + 1) * _SPAN_S + 1, DAY_S)):
        before_s, after_s = _offset_s(low, zone), _offset_s(high, zone)
        if before_s != after_s:
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if _offset_s(middle, zone) == before_s else (low, middle)
            changes.append(_Change(high, before_s, after_s))
    return changes


def _offset_s(time_s: int, zone: str) -> float:
    offset = datetime.fromtimestamp(time_s, ZoneInfo(zone)).utcoffset()
    return offset.total_seconds() if offset else 0.0
