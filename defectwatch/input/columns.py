"""Raw values in columns, and the verdict so far on each row."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from defectwatch.events import Problem
from defectwatch.units import printable
from defectwatch.values import Nested, Unreadable

T = TypeVar("T")
Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]
Floats = NDArray[np.float64]


class Columns:
    """Rows by field. A field that no row has is left out; None or "" is an absent value.

    Each row gets one verdict, the first: later checks pass over the rows already closed.
    """

    def __init__(
        self, length: int, values: dict[str, Sequence[Any]], items: Codes | None = None
    ) -> None:
        self.length = length
        self.values = values
        self.items = items  # with `each`, every row's place in its message
        self.open: Mask = np.ones(length, np.bool_)
        self.problems: list[Problem] = []

    def skip(self, rows: Mask) -> None:
        self.open &= ~rows

    def close(self, row: int, reason: str | None) -> None:
        """Reject one row, or skip it if there is no reason."""
        if self.open[row] and reason is not None:
            self.problems.append(Problem(row, reason))
        self.open[row] = False

    def reject(self, rows: Mask, reason: str | Callable[[int], str]) -> None:
        found = (rows & self.open).nonzero()[0]
        if len(found):
            self.open[found] = False
            self.problems += [
                Problem(row, reason if isinstance(reason, str) else reason(row))
                for row in found.tolist()
            ]

    def parse(self, path: str, parse: Callable[[Any], T]) -> tuple[list[T | None], Codes]:
        """Parse each distinct value once, rejecting the rows whose value is unreadable.

        Returns what the distinct values mean (None if unreadable), and each row's index into that.
        """
        values, codes = self.distinct(path)
        return self.parse_distinct(path, parse, values, codes), codes

    def distinct(self, path: str) -> tuple[list[Any], Codes]:
        if path not in self.values:
            return [None], np.zeros(self.length, np.intp)
        return distinct(self.values[path])

    def parse_distinct(
        self, path: str, parse: Callable[[Any], T], values: list[Any], codes: Codes
    ) -> list[T | None]:
        parsed: list[T | None] = []
        reasons = {}
        for code, value in enumerate(values):
            try:
                parsed.append(parse(value))
            except Unreadable as error:
                parsed.append(None)
                reasons[code] = f"`{printable(path)}` {error}"
        if reasons:
            self.reject(np.isin(codes, list(reasons)), lambda row: reasons[codes[row]])
        return parsed

    def floats(
        self,
        path: str,
        parse: Callable[[Any], float | None],
        shortcut: Callable[[Sequence[Any]], Floats | None],
    ) -> Floats:
        """A number for each row, or NaN where it has none.

        `shortcut` converts a whole column of the usual kind at once. It gives NaN for a value, or
        None for a column, that it leaves to `parse`, and must otherwise agree with `parse`.
        """
        values = self.values.get(path)
        if not values:
            return np.full(self.length, np.nan)
        numbers = shortcut(values)
        if numbers is None and (filled := _filled(values)) is not None:
            some = shortcut(list(itertools.compress(values, filled)))
            if some is not None:
                numbers = np.full(self.length, np.nan)
                numbers[np.array(filled)] = some
        if numbers is None:
            parsed, codes = self.parse(path, parse)
            return np.array(parsed, np.float64)[codes]
        left = np.isnan(numbers).nonzero()[0]
        if len(left):
            codes = np.full(self.length, -1)
            rest, codes[left] = distinct([values[row] for row in left.tolist()])
            parsed = self.parse_distinct(path, parse, rest, codes)
            numbers[left] = np.array(parsed, np.float64)[codes[left]]
        return numbers


def _filled(values: Sequence[Any]) -> list[bool] | None:
    """Which rows have a value, if some do and some do not."""
    filled = [value is not None and value != "" for value in values]
    return filled if any(filled) and not all(filled) else None


def distinct(values: Sequence[Any]) -> tuple[list[Any], Codes]:
    """The distinct values in order of appearance, and each row's index into them."""
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        found = (
            itemgetter(*values)(code_of) if len(values) > 1 else map(code_of.__getitem__, values)
        )
        codes = np.fromiter(found, np.intp, len(values))
    except TypeError:
        return distinct(list(map(hashable, values)))
    if 0 in code_of or 1 in code_of:
        # As keys, true and 1 are the same.
        types = set(map(type, values))
        if bool in types and types & {int, float}:
            return distinct(list(map(hashable, values)))
        if bool in types:
            return list(map(hashable, code_of)), codes
    return list(code_of), codes


def hashable(value: object) -> object:
    """A value that can be a key, and is equal only to values that mean the same."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | dict):
        return Nested(msgspec.json.encode(value, enc_hook=str)[:200].decode(errors="replace"))
    return value


def plain_numbers(values: Sequence[Any], marks: str = "") -> Floats | None:
    """A column of real numbers, or of text with only digits and `marks`; else None."""
    try:
        if isinstance(values[0], str):
            if "".join(values).encode().translate(None, b"0123456789" + marks.encode()):
                return None
            return np.fromiter(map(float, values), np.float64, len(values))
        if set(map(type, values)) <= {int, float, type(None)}:
            return np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        pass
    return None
