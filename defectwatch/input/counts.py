"""What each row found: a single result, a lot's counts, or defects on an exposure."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from defectwatch.events import BETA, GAMMA
from defectwatch.input.columns import Columns, Floats, Mask, plain_numbers
from defectwatch.input.fields import Fields
from defectwatch.input.numbers import MIN_EXPOSURE, amount_of
from defectwatch.input.results import ResultWords
from defectwatch.limits import MAX_COUNT
from defectwatch.settings.input import LOT, RATE, RESULT
from defectwatch.values import shown, text_of


class Counts(NamedTuple):
    model: NDArray[np.int8]
    amount: Floats  # defectives or defects
    size: Floats
    by_type: dict[str, Floats]  # from `defect_types`; NaN where blank
    good: Floats | None = None


class _Way(NamedTuple):
    """The rows that count in one of the three ways."""

    roles: tuple[str, ...]
    used: Mask
    amount: Floats
    size: Floats


class CountReader:
    def __init__(self, fields: Fields) -> None:
        self._paths = fields.counts
        self._result_paths = fields.results
        self._types = fields.defect_types
        self._mapping = fields.mapping
        self._words = ResultWords(fields.mapping)
        self._absent: dict[str, float] = dict(fields.mapping.when_absent.items())

    def read(self, columns: Columns) -> Counts:
        return self._parts(columns) if self._mapping.gives_parts else self._wholes(columns)

    def _parts(self, columns: Columns) -> Counts:
        """The numbers as they are given. A row with none is about another of a gateway's tags."""
        inspected, defective, good, defects, exposure = (
            self._reading(columns, role) for role in (*LOT, *RATE)
        )
        is_lot = ~(np.isnan(inspected) & np.isnan(defective) & np.isnan(good))
        is_rate = ~(np.isnan(defects) & np.isnan(exposure))
        columns.reject(is_lot & is_rate, _mixed(LOT, RATE))
        columns.skip(~is_lot & ~is_rate)
        return Counts(
            np.where(is_rate, GAMMA, BETA).astype(np.int8),
            np.where(is_rate, defects, defective),
            np.where(is_rate, exposure, inspected),
            {},
            None if np.isnan(good[columns.open]).all() else good,
        )

    def _wholes(self, columns: Columns) -> Counts:
        ways = [self._results(columns)] if columns.values.keys() & self._result_paths else []
        by_type = {name: self._amounts(columns, path) for name, path in self._types.items()}
        for roles, count in ((LOT, self._lots), (RATE, self._rates)):
            if self._in_use(columns, roles):
                read = [
                    self._amounts(columns, self._paths.get(role, ""), whole=role != "exposure")
                    for role in roles
                ]
                used = self._used(roles, read)
                for other in ways:
                    columns.reject(used & other.used, _mixed(other.roles, roles))
                ways.append(_Way(roles, used, *count(columns, read, used, by_type)))

        model = np.zeros(columns.length, np.int8)
        amount, size = np.zeros((2, columns.length))
        for way in ways:
            model[way.used] = GAMMA if way.roles is RATE else BETA
            np.copyto(amount, way.amount, where=way.used)
            np.copyto(size, way.size, where=way.used)
        if not model.all():
            self._skip_idle(columns, model == 0, by_type)
            paths = dict.fromkeys([*self._result_paths, *self._paths.values()])
            wanted = ", ".join(f"`{path}`" for path in paths)
            columns.reject(model == 0, f"nothing to count: there is no value for any of {wanted}")
        return Counts(model, amount, size, by_type)

    def _skip_idle(self, columns: Columns, lacking: Mask, by_type: dict[str, Floats]) -> None:
        """Pass over the rows whose counts are all there, but blank, as for a shift not worked.

        A message that does not have the fields at all more likely shows a slip in the mapping.
        """
        for amounts in by_type.values():
            lacking = lacking & ~(amounts > 0)
        paths = [path for role, path in self._paths.items() if role != "result"]
        present = [columns.values[path] for path in paths if path in columns.values]
        for row in (lacking & columns.open).nonzero()[0].tolist():
            cells = [values[row] for values in present if values[row] is not None]
            if cells and all(isinstance(cell, str) and not text_of(cell) for cell in cells):
                columns.close(row, None)

    def _in_use(self, columns: Columns, roles: tuple[str, ...]) -> bool:
        return any(self._paths.get(r) in columns.values or r in self._absent for r in roles)

    def _label(self, role: str) -> str:
        return f"`{self._paths.get(role, role)}`"

    def _results(self, columns: Columns) -> _Way:
        """Of several fields, the first that has a result counts."""
        amount, size = self._found(columns, self._result_paths[0])
        for path in self._result_paths[1:]:
            other_amount, other_size = self._found(columns, path)
            columns.reject(
                (size > 0) & (amount == 0) & (other_amount > 0),
                f"`{path}` is a failure, but none of {self._label('result')} is",
            )
            stands_in = (size < 0) | ((size == 0) & (other_amount > 0))
            amount = np.where(stands_in, other_amount, amount)
            size = np.where(stands_in, other_size, size)
        columns.skip(size == 0)
        return _Way(RESULT, size > 0, amount, size)

    def _found(self, columns: Columns, path: str) -> tuple[Floats, Floats]:
        """Defectives and items; -1 items where there is no result."""
        found, codes = columns.parse(path, self._words.found)
        amount, size = np.array([pair or (0, -1) for pair in found], np.float64).reshape(-1, 2).T
        return amount[codes], size[codes]

    def _lots(
        self, columns: Columns, read: list[Floats], used: Mask, by_type: dict[str, Floats]
    ) -> tuple[Floats, Floats]:
        # Any two of the three give the third, and then no default is needed.
        short = np.isnan(read).sum(axis=0) > 1 if self._absent else True
        inspected, defective, good = (
            self._or_default(role, amounts, short) for role, amounts in zip(LOT, read, strict=True)
        )
        if by_type:
            lacking = np.isnan(read[1]) & np.isnan(inspected + good)
            defective = _or_typed(defective, lacking, by_type)
        size = np.where(np.isnan(inspected), good + defective, inspected)
        amount = np.where(np.isnan(defective), inspected - good, defective)

        def values(row: int) -> list[tuple[str, float]]:
            return [(r, v[row]) for r, v in zip(LOT, (inspected, defective, good), strict=True)]

        def impossible(row: int) -> str:
            (_, total), *parts = values(row)
            said = " plus ".join(f"{self._label(r)} {shown(v)}" for r, v in parts if v >= 0)
            return f"{said} is more than {self._label('inspected')} {shown(total)}"

        incomplete = used & np.isnan(size + amount)
        self._skip_idle(columns, incomplete, by_type)
        columns.reject(incomplete, lambda row: self._missing(values(row)))
        columns.reject((amount < 0) | (amount > size) | (amount + good > size), impossible)
        columns.reject(size > MAX_COUNT, f"the lot is above the limit of {MAX_COUNT:,} items")
        return amount, size

    def _rates(
        self, columns: Columns, read: list[Floats], used: Mask, by_type: dict[str, Floats]
    ) -> tuple[Floats, Floats]:
        defects, exposure = (self._or_default(*pair) for pair in zip(RATE, read, strict=True))
        if by_type:
            defects = _or_typed(defects, np.isnan(read[0]), by_type)
            columns.reject(defects > MAX_COUNT, f"more than the limit of {MAX_COUNT:,} defects")
        incomplete = used & np.isnan(defects + exposure)
        self._skip_idle(columns, incomplete, by_type)
        columns.reject(
            incomplete,
            lambda row: self._missing([("defects", defects[row]), ("exposure", exposure[row])]),
        )
        columns.reject(
            (defects > 0) & (exposure == 0),
            lambda row: (
                f"{self._label('defects')} is {shown(defects[row])}, "
                f"but {self._label('exposure')} is 0"
            ),
        )
        return defects, exposure

    def _used(self, roles: tuple[str, ...], read: list[Floats]) -> Mask:
        if set(self._paths) <= set(roles) and self._absent:
            return np.ones(len(read[0]), np.bool_)
        return np.asarray(~np.isnan(read).all(axis=0))

    def _missing(self, values: list[tuple[str, float]]) -> str:
        role = next(role for role, value in values if np.isnan(value))
        reason = f"{self._label(role)} is missing or empty"
        usual = int(role in ("inspected", "exposure"))
        return (
            f"{reason}; if that means {usual}, set when_absent = {{ {role} = {usual} }} in [input]"
        )

    def _or_default(self, role: str, amounts: Floats, where: Mask | bool = True) -> Floats:
        if role not in self._absent:
            return amounts
        return np.where(np.isnan(amounts) & where, self._absent[role], amounts)

    def _reading(self, columns: Columns, role: str) -> Floats:
        path, rollover = self._paths.get(role, ""), self._mapping.rollover
        whole = role != "exposure"
        if not rollover:
            return self._amounts(columns, path, whole=whole)
        readings = self._amounts(columns, path, whole=whole, rollover=rollover)
        columns.reject(
            readings >= rollover,
            lambda row: f"`{path}` is {shown(readings[row])}, but rollover is {rollover}",
        )
        return readings % rollover

    def _amounts(
        self, columns: Columns, path: str, *, whole: bool = True, rollover: int | None = None
    ) -> Floats:
        decimal = self._mapping.decimal

        def usual(values: Sequence[Any]) -> Floats | None:
            numbers = plain_numbers(values, marks="." if decimal == "." else "")
            if numbers is not None:
                odd = numbers != np.floor(numbers) if whole else numbers < MIN_EXPOSURE
                numbers[odd | (numbers < 0) | (numbers > (rollover or MAX_COUNT))] = np.nan
            return numbers

        return columns.floats(
            path, lambda value: amount_of(value, decimal, whole=whole, rollover=rollover), usual
        )


def _or_typed(amounts: Floats, lacking: Mask, by_type: dict[str, Floats]) -> Floats:
    """Where a row has no count of its own, the sum of the defect types that it fills in."""
    typed = np.array(list(by_type.values()))
    return np.where(lacking & ~np.isnan(typed).all(axis=0), np.nansum(typed, axis=0), amounts)


def _mixed(*ways: tuple[str, ...]) -> str:
    both = " and ".join("/".join(roles) for roles in ways)
    return f"counts in more than one way ({both}); name the fields to use in [input]"
