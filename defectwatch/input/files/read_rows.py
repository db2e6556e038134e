"""Rows that have been read, in a form that can be joined, cut and put in another order."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from defectwatch.events import Events, Problem
from defectwatch.input.columns import Codes
from defectwatch.input.files.block import Block
from defectwatch.input.rearranging import concatenated, taken

EARLIER, LATER = 1, 2

ROW = np.dtype(
    [
        ("time_s", np.float64),  # what it is sorted by
        ("place", np.int64),  # among all the file's rows, from 0
        ("number", np.int64),
        ("pick", np.int8),  # EARLIER or LATER in an hour that clocks repeat, or else 0
    ],
    align=True,
)


class ReadRows(NamedTuple):
    rows: NDArray[Any]  # of ROW
    events: Events
    rejected: list[tuple[Problem, bytes]]  # with the row's text

    @classmethod
    def of(cls, block: Block, first_place: int, time_before_s: float) -> Self:
        """A row with no time of its own gets that of the row above, and so stays behind it."""
        events, problems = block.read()
        numbers = block.numbers
        rows = np.zeros(len(numbers), ROW)
        rows["place"] = np.arange(first_place, first_place + len(rows))
        is_range = isinstance(numbers, range)  # which NumPy would go through one by one
        rows["number"] = np.arange(numbers[0], numbers[-1] + 1) if is_range else numbers
        times_s = np.full(len(rows) + 1, np.nan)
        times_s[0] = time_before_s
        np.fmin.at(times_s, events.row + 1, events.time_s)
        if (lacking := np.isnan(times_s)).any():
            times_s = times_s[np.maximum.accumulate(np.arange(len(times_s)) * ~lacking)]
        rows["time_s"] = times_s[1:]
        return cls(rows, events, [(problem, block.raw(problem.row)) for problem in problems])

    def take(self, chosen: Codes) -> "ReadRows":
        """These rows, in this order."""
        new_row = np.full(len(self.rows), -1)
        new_row[chosen] = np.arange(len(chosen))
        rows_of_events = new_row[self.events.row]
        kept = (rows_of_events >= 0).nonzero()[0]
        kept = kept[np.argsort(rows_of_events[kept], kind="stable")]
        events = taken(structs.replace(self.events, row=rows_of_events), kept)
        rejected = [
            (problem._replace(row=row), text)
            for problem, text in self.rejected
            if (row := int(new_row[problem.row])) >= 0
        ]
        return ReadRows(self.rows.take(chosen), events, sorted(rejected))


def joined(parts: Sequence[ReadRows]) -> ReadRows:
    if len(parts) == 1:
        return parts[0]
    starts = list(accumulate((len(part.rows) for part in parts), initial=0))
    rejected = [
        (problem._replace(row=problem.row + start), text)
        for part, start in zip(parts, starts, strict=False)
        for problem, text in part.rejected
    ]
    events = [
        structs.replace(part.events, row=part.events.row + start)
        for part, start in zip(parts, starts, strict=False)
    ]
    return ReadRows(np.concatenate([part.rows for part in parts]), concatenated(events), rejected)
