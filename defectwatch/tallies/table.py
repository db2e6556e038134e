"""Tallies in columns, and what holds them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from defectwatch.grouping import group_by
from defectwatch.tallies.names import Names

QUARTER_S = 900
UNDATED = -(2**20)  # the quarter of a file's rows that have no time; before every other

Ids = NDArray[np.int32]
Floats = NDArray[np.float64]


class Tallies(NamedTuple):
    """One element for each tally. The ids are places in `Names`, where 0 is "none".

    A tally with a `defect_type` counts only the defects of that type, and has no size. Those
    defects are also in the tally of the same keys that has none.
    """

    quarter: Ids  # quarter hours since the epoch
    line: Ids
    product: Ids
    tags: Ids
    defect_type: Ids
    defects: Floats  # or defectives
    size: Floats
    events: Floats

    @classmethod
    def of(cls, columns: Sequence[Any] | NDArray[Any]) -> Self:
        keys = [np.asarray(column, np.int32) for column in columns[:KEY_COLUMNS]]
        sums = [np.asarray(column, np.float64) for column in columns[KEY_COLUMNS:]]
        return cls._make([*keys, *sums])

    @classmethod
    def joined(cls, parts: Sequence["Tallies"]) -> Self:
        if not parts:
            return cls.of([()] * len(cls._fields))
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def length(self) -> int:
        return len(self.quarter)

    def take(self, which: NDArray[Any] | slice) -> Self:
        return type(self)._make(column[which] for column in self)

    def within(
        self, start: int | None, end: int | None, lines: Sequence[int] | None, *, typed: bool
    ) -> Self:
        """What `TallySource.read` would give of these, which are in order."""
        first = None if start is None else np.searchsorted(self.quarter, start)
        part = self.take(slice(first, None if end is None else np.searchsorted(self.quarter, end)))
        is_wanted = (part.defect_type > 0) == typed
        if lines is not None:
            is_wanted &= np.isin(part.line, lines)
        return part if is_wanted.all() else part.take(is_wanted)

    def summed(self) -> Self:
        """Those with the same keys added up, in the order of the keys."""
        firsts, group = group_by(self[:KEY_COLUMNS])
        keys = [column[firsts] for column in self[:KEY_COLUMNS]]
        return self.of(keys + [np.bincount(group, each) for each in self[KEY_COLUMNS:]])


KEY_COLUMNS = 5


class TallySource(Protocol):
    """A file's tallies, or one moment of the archive's."""

    @property
    def names(self) -> Names: ...

    def span(self) -> tuple[int, int] | None:
        """The first quarter and the one after the last, of those that are dated."""

    def read(
        self,
        start: int | None = None,
        end: int | None = None,
        lines: Sequence[int] | None = None,
        *,
        typed: bool = False,
    ) -> Iterator[Tallies]:
        """From the quarter `start` until before `end`: those with a defect type, or those without.

        They come in the order of their keys, in parts of bounded size that split no quarter.
        """
