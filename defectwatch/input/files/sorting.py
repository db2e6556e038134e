"""A stable sort by time of more rows than fit in memory."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from defectwatch.input.files.read_rows import ReadRows, joined
from defectwatch.input.files.spool import Span, Spool

RUN_ROWS = 2**18
PAGE_ROWS = 2**12

_Key = tuple[float, int]


class Sorter:
    """Sorts runs of rows in memory, and keeps each on disk as pages.

    Merging opens the pages in the order of their first rows, so it holds about one page of each
    run whose times overlap. Rows that come in order are written and read back, and no more.
    """

    def __init__(self, spool: Spool) -> None:
        self.length = 0
        self.came_in_order = True
        self._last: _Key = (-math.inf, -1)
        self._spool = spool
        self._run: list[ReadRows] = []
        self._run_rows = 0
        self._pages: list[tuple[_Key, Span]] = []

    def add(self, part: ReadRows) -> None:
        self.length += len(part.rows)
        self.came_in_order &= self._last < _key(part.rows[0]) and _is_sorted(part.rows)
        self._last = _key(part.rows[-1])
        self._run.append(part)
        self._run_rows += len(part.rows)
        if self._run_rows >= RUN_ROWS or self.came_in_order:
            self._end_run()

    def in_order(self) -> Iterator[ReadRows]:
        self._end_run()
        self._pages.sort()
        held: list[ReadRows] = []
        fresh = left = 0
        for index, (_, span) in enumerate(self._pages, 1):
            held.append(self._spool.get(span))
            fresh += len(held[-1].rows)
            is_last = index == len(self._pages)
            if fresh < left and not is_last:
                continue  # or what is left over would be sorted again for each page
            merged = _sorted(joined(held))
            length = len(merged.rows)
            ready = length if is_last else _count_before(merged.rows, self._pages[index][0])
            fresh, left = 0, length - ready
            held = [merged.take(np.arange(ready, length))] if left else []
            if ready:
                yield merged.take(np.arange(ready)) if left else merged

    def _end_run(self) -> None:
        pages, self._run, self._run_rows = self._run, [], 0
        if pages and not self.came_in_order:
            run = joined(pages)
            order = _order(run.rows)
            pages = [run.take(order[at : at + PAGE_ROWS]) for at in range(0, len(order), PAGE_ROWS)]
        self._pages += [(_key(page.rows[0]), self._spool.put(page)) for page in pages]


def _key(row: Any) -> _Key:
    return float(row["time_s"]), int(row["place"])


def _is_sorted(rows: NDArray[Any]) -> bool:
    time_s, place = rows["time_s"], rows["place"]
    ties_hold = (time_s[1:] == time_s[:-1]) & (place[1:] > place[:-1])
    return bool(((time_s[1:] > time_s[:-1]) | ties_hold).all())


def _order(rows: NDArray[Any]) -> NDArray[np.intp]:
    return np.lexsort((rows["place"], rows["time_s"]))


def _sorted(part: ReadRows) -> ReadRows:
    return part if _is_sorted(part.rows) else part.take(_order(part.rows))


def _count_before(rows: NDArray[Any], key: _Key) -> int:
    return bisect_left(rows, key, key=_key)
