"""The tallies of a file or a table."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from defectwatch.events import Events
from defectwatch.tallies.lots import Lots
from defectwatch.tallies.names import Names
from defectwatch.tallies.table import UNDATED, Tallies

_LEAST_TO_SUM = 2**20


class TalliesInMemory:
    """A `TallySource` that is filled from what `Plant.apply` has counted."""

    def __init__(self, max_new_values: int) -> None:
        self.names = Names(max_new_values)
        self._summed = Tallies.joined([])
        self._waiting: list[Tallies] = []
        self._waiting_length = 0

    def add(self, events: Events) -> None:
        lots = Lots.of([events], events.lines, events.line, math.nan)
        self._waiting.append(tallies := lots.tallies(self.names))
        self._waiting_length += tallies.length
        if self._waiting_length > max(_LEAST_TO_SUM, self._summed.length):
            self._all()

    def _all(self) -> Tallies:
        if self._waiting:
            self._summed = Tallies.joined([self._summed, *self._waiting]).summed()
            self._waiting, self._waiting_length = [], 0
        return self._summed

    def span(self) -> tuple[int, int] | None:
        quarters = self._all().quarter
        dated = quarters[np.searchsorted(quarters, UNDATED, "right") :]
        return (int(dated[0]), int(dated[-1]) + 1) if len(dated) else None

    def read(
        self,
        start: int | None = None,
        end: int | None = None,
        lines: Sequence[int] | None = None,
        *,
        typed: bool = False,
    ) -> Iterator[Tallies]:
        if (found := self._all().within(start, end, lines, typed=typed)).length:
            yield found
