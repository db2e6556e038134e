"""Columns of numbers, added up by columns of integer keys."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from defectwatch.errors import ReportError
from defectwatch.grouping import group_by
from defectwatch.tallies.table import Floats

MAX_ROWS = 100_000

Codes = NDArray[Any]


class Sums(NamedTuple):
    keys: dict[str, Codes]
    values: dict[str, Floats]

    @classmethod
    def joined(cls, parts: Sequence["Sums"]) -> Self:
        """With the columns of the first."""
        return cls(
            {name: np.concatenate([part.keys[name] for part in parts]) for name in parts[0].keys},
            {name: np.concatenate([p.values[name] for p in parts]) for name in parts[0].values},
        )

    @property
    def length(self) -> int:
        return len(next(iter(self.keys.values())))

    def take(self, which: NDArray[Any] | slice) -> "Sums":
        return Sums(
            {name: column[which] for name, column in self.keys.items()},
            {name: column[which] for name, column in self.values.items()},
        )

    def summed(self) -> "Sums":
        """One element for each combination of keys, in their order."""
        firsts, group = group_by(list(self.keys.values()))
        return Sums(
            {name: column[firsts] for name, column in self.keys.items()},
            {name: add_up(group, column, len(firsts)) for name, column in self.values.items()},
        )

    def at(self, wanted: Mapping[str, Codes]) -> dict[str, Floats]:
        """For each wanted combination of some of the keys, the sums of all that have it."""
        columns = [np.concatenate([self.keys[name], codes]) for name, codes in wanted.items()]
        firsts, group = group_by(columns)
        own, asked = group[: self.length], group[self.length :]
        return {name: add_up(own, each, len(firsts))[asked] for name, each in self.values.items()}


def add_up(group: Codes, values: NDArray[Any], groups: int) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def ratio(above: Any, below: Any, otherwise: float = np.nan) -> Floats:
    found = np.full(np.shape(below), otherwise, np.float64)
    np.divide(above, below, out=found, where=below > 0)
    return found


def total(parts: Iterable[Sums], *, are_rows: bool = False) -> Sums:
    """The sum of at least one part, of which only a few are held at a time."""
    held: list[Sums] = []
    for part in parts:
        held.append(part.summed())
        if sum(each.length for each in held) > max(MAX_ROWS, 2 * held[0].length):
            held = [Sums.joined(held).summed()]
            if are_rows and held[0].length > MAX_ROWS:
                break
    whole = Sums.joined(held).summed()
    return few_enough(whole) if are_rows else whole


def few_enough(rows: Sums) -> Sums:
    if rows.length > MAX_ROWS:
        raise ReportError(
            f"this report would have more than {MAX_ROWS:,} rows: "
            "ask for fewer keys, fewer lines or a shorter period"
        )
    return rows
