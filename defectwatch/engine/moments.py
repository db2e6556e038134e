"""Joins the parts of one moment, where a gateway sends its numbers in separate messages."""

import math
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.tracking.compiling import allocating_entry_point, compiled

MOMENT_S = 5.0
ABSENT = -1.0


class Reading(Struct, frozen=True, gc=False):
    """Numbers as they were sent, each ABSENT if it was not. It is stored by name."""

    model: float = 0  # 0 where there is no reading
    count: float = ABSENT
    size: float = ABSENT
    good: float = ABSENT
    time_s: float = ABSENT
    order: float = 0  # its standing in its line's time
    is_of_counters: float = 0
    row: float = -1  # its last part's index among the events in hand, or -1 if it came before them


READING = np.dtype([(name, np.float64) for name in Reading.__struct_fields__])


@allocating_entry_point
def join_parts(
    waiting: NDArray[Any], rows: NDArray[Any], line: NDArray[np.intp], joined: NDArray[Any]
) -> NDArray[np.intp]:
    """Write each reading into `joined` once no more of it can come. Returns the row that showed so.

    `waiting` has each line's reading that still lacks a part.
    """
    closed_by = np.empty(len(joined), np.intp)
    n = 0
    for i in range(len(rows)):
        row, part = rows[i], waiting[line[i]]
        if part.model and not _completes(row, part):
            joined[n], closed_by[n] = part, i
            part.model = 0
            n += 1
        if part.model:
            part.count, part.size = max(part.count, row.count), max(part.size, row.size)
            part.good, part.order = max(part.good, row.good), row.order
            part.time_s, part.row = max(part.time_s, row.time_s), row.row
        else:
            waiting[line[i]] = row
        if is_whole(part):
            joined[n], closed_by[n] = part, i
            part.model = 0
            n += 1
    return closed_by[:n]


@compiled
def is_whole(reading: Any) -> bool:
    """Any two of the three give the third."""
    return int(reading.count >= 0) + int(reading.size >= 0) + int(reading.good >= 0) >= 2


@compiled
def _completes(row: Any, part: Any) -> bool:
    is_same_number = max(min(row.count, part.count), min(row.size, part.size)) >= 0
    if is_same_number or min(row.good, part.good) >= 0 or is_whole(row):
        return False
    return bool(row.model == part.model and abs(row.time_s - part.time_s) <= MOMENT_S)


@allocating_entry_point
def count_and_size(count: float, size: float, good: float, rollover: float) -> tuple[float, float]:
    """Both are NaN unless two of the three are given. The count may come out negative."""
    if count < 0 and min(size, good) >= 0:
        count = size - good
    elif size < 0 and min(count, good) >= 0:
        size = good + count
    elif min(count, size) < 0:
        return math.nan, math.nan
    return (count % rollover, size % rollover) if rollover else (count, size)
