"""A run of a table's rows, tidied so that each has one cell for each column."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, Protocol

from defectwatch.values import shown

_DIGITS = frozenset("0123456789")
_TOTAL = r"(?:grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|i alt|合計|合计"
_TOTAL_LABEL = re.compile(rf"(?:{_TOTAL}):?", re.IGNORECASE)


class Cells(Protocol):
    """What a format's reader hands over."""

    @property
    def numbers(self) -> Sequence[int]: ...

    @property
    def faults(self) -> dict[int, str]:
        """Why a row cannot be split into the header's columns, by index."""

    def column(self, index: int) -> Sequence[Any]: ...

    def text(self, row: int) -> str: ...


@dataclass
class Rows:
    numbers: Sequence[int]
    cells: list[list[Any]]
    texts: Sequence[str] | None = None
    faults: dict[int, str] = field(default_factory=dict)

    def column(self, index: int) -> list[Any]:
        return list(map(itemgetter(index), self.cells))

    def text(self, row: int) -> str:
        return self.texts[row] if self.texts else "\t".join(map(str, self.cells[row]))

    def where(self, keep: Callable[[int], bool]) -> "Rows":
        kept = list(filter(keep, range(len(self.cells))))
        return Rows(
            [self.numbers[row] for row in kept],
            [self.cells[row] for row in kept],
            self.texts and [self.texts[row] for row in kept],
            {new: self.faults[row] for new, row in enumerate(kept) if row in self.faults},
        )


class Tidier:
    """Drops empty rows and repeats of the header, and finds the rows that are not data."""

    def __init__(self, names: list[str], *, pad: bool, find_totals: bool) -> None:
        self._names = names
        self._pad = pad
        self._find_totals = find_totals
        self._first = next((index for index, name in enumerate(names) if name), 0)
        odd = rf"{_TOTAL}|\ufeff?{re.escape(names[self._first])}|"
        self._odd_cell = re.compile(rf"\s*+(?:{odd}):?\s*", re.IGNORECASE)

    def tidied(self, rows: Rows) -> Rows:
        width = len(self._names)
        if set(map(len, rows.cells)) - {width}:
            for row, cells in enumerate(rows.cells):
                if len(cells) != width:
                    self._fit(rows, row, width)
        # Only rows whose first cell is odd need a closer look, and mostly there are none.
        firsts = rows.column(self._first)
        with suppress(TypeError):
            if firsts and min(firsts)[:1] in _DIGITS and max(firsts)[:1] in _DIGITS:
                return rows  # times or serial numbers, which are too many to look at one by one
        words = [cell for cell in set(firsts) if type(cell) is str and cell[:1] not in _DIGITS]
        odd = set(filter(self._odd_cell.fullmatch, words))
        if not odd:
            return rows
        dropped = {r for r, first in enumerate(firsts) if first in odd and self._drop(rows, r)}
        return rows.where(lambda row: row not in dropped) if dropped else rows

    def _fit(self, rows: Rows, row: int, width: int) -> None:
        cells = rows.cells[row]
        filled = [index for index, cell in enumerate(cells) if str(cell).strip()]
        if filled and (filled[-1] >= width or not self._pad):
            reason = f"the row has {len(cells)} cells, but there are {width} columns"
            rows.faults.setdefault(row, reason)
        rows.cells[row] = (cells + [""] * width)[:width]

    def _drop(self, rows: Rows, row: int) -> bool:
        if row in rows.faults:
            return False
        cells = [str(cell).strip().lstrip("\ufeff") for cell in rows.cells[row]]
        label = next(filter(None, cells), "")
        if self._find_totals and _TOTAL_LABEL.fullmatch(label) and cells != self._names:
            rows.faults[row] = f"{shown(label)} marks a row of totals, which would count twice"
        return not label or cells == self._names
