"""Finds the rows that agree in several columns of integers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def group_by(columns: Sequence[NDArray[Any]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A row of each group of rows with equal integers, in their order; and each row's group."""
    length = len(columns[0])
    key, keys = np.zeros(length, np.intp), 1
    for column in columns if length else ():
        low, high = int(column.min()), int(column.max())
        if keys * (high - low + 1) >= 2**62:
            key, keys = _numbered(key, keys)
        if high > low:
            # In place, as fresh memory costs more than the sums.
            key *= high - low + 1
            key += column
            key -= low
            keys *= high - low + 1
    group, groups = _numbered(key, keys)
    rows = np.empty(groups, np.intp)
    rows[group] = np.arange(length)
    return rows, group


def _numbered(key: NDArray[np.intp], keys: int) -> tuple[NDArray[np.intp], int]:
    if keys > 8 * len(key):
        found, group = np.unique(key, return_inverse=True)
        return group, len(found)
    is_used = np.zeros(keys, bool)  # several times as quick as sorting
    is_used[key] = True
    numbers = np.cumsum(is_used) - 1
    return numbers[key], int(numbers[-1]) + 1
