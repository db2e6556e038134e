"""Settles 1.234 and 01/02/2027 from the other values in the same columns, where they prove it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from defectwatch.input.fields import Fields
from defectwatch.input.files.rows import Cells
from defectwatch.input.numbers import decimal_mark_of, doubtful_mark_of
from defectwatch.input.times import YEAR_LAST, day_first_proofs
from defectwatch.settings.input import InputSettings

T = TypeVar("T")


class Spelling:
    """`mapping` gains `decimal` and `day_first` as the table shows them.

    `from_the_top` gives the table's rows afresh, or none if it cannot be read twice.
    """

    def __init__(
        self,
        fields: Fields,
        places: dict[str, int],
        from_the_top: Callable[[], Iterable[Cells]],
        *,
        commas_separate: bool,
    ) -> None:
        self.mapping = mapping = fields.mapping
        self._from_the_top = from_the_top
        self._commas_separate = commas_separate
        # The columns that are still in doubt.
        self._numbers = [places[path] for path in fields.number_paths if path in places]
        self._dates = [places[path] for path in fields.ts[:1] if path in places]
        self._exposure = places.get(fields.counts.get("exposure", ""))
        if mapping.pivot and mapping.exposure:
            self._exposure = places[mapping.pivot.value]
        if mapping.decimal:
            self._numbers = []
        if mapping.ts_format or mapping.day_first is not None:
            self._dates = []

    def learn(self, rows: Cells) -> InputSettings:
        if self._numbers and (numbers := self._marked_numbers(rows)):
            self._learn_decimal(rows, numbers)
        if self._dates and _is_year_first(rows.column(self._dates[0])[0]):
            self._dates = []
        if self._dates and (dates := self._year_last_dates(rows)):
            day_first = self._proved(dates, self._year_last_dates, day_first_proofs)
            self.mapping, self._dates = replace(self.mapping, day_first=day_first), []
        return self.mapping

    def _learn_decimal(self, rows: Cells, numbers: set[str]) -> None:
        doubtful = set(map(doubtful_mark_of, numbers)) - {None}
        proved = _decimal_proofs(numbers)
        if not doubtful and not proved:
            return
        mark: Any = "."
        if proved or doubtful != {"."} or not self._commas_separate:
            mark = self._proved(numbers, self._marked_numbers, _decimal_proofs)
            if mark is None and not proved:
                mark = self._proved(self._marked_counts(rows), self._marked_counts, _whole_proofs)
        self.mapping, self._numbers = replace(self.mapping, decimal=mark), []

    def _proved(
        self,
        here: set[str],
        values_of: Callable[[Cells], set[str]],
        proves: Callable[[set[str]], set[T]],
    ) -> T | None:
        """What the first run of rows that proves anything proves, unless it proves both."""

        def runs() -> Iterator[set[str]]:
            yield here
            yield from map(values_of, self._from_the_top())

        for values in runs():
            if proofs := proves(values):
                return proofs.pop() if len(proofs) == 1 else None
        return None

    def _marked_counts(self, rows: Cells) -> set[str]:
        return self._marked_numbers(rows, but=self._exposure)

    def _marked_numbers(self, rows: Cells, but: int | None = None) -> set[str]:
        marked: set[str] = set()
        for index in set(self._numbers) - {but}:
            texts = _texts(rows.column(index))
            if "." in (joined := "".join(texts)) or "," in joined:
                marked.update(texts)
        return marked

    def _year_last_dates(self, rows: Cells) -> set[str]:
        starts = {text.strip()[:11] for text in _texts(rows.column(self._dates[0]))}
        return {match[0] for match in map(YEAR_LAST.match, starts) if match}


def _decimal_proofs(numbers: set[str]) -> set[str]:
    return {mark for mark in map(decimal_mark_of, numbers) if mark}


def _whole_proofs(counts: set[str]) -> set[str]:
    """Items are whole, so the mark in a count of 4.752 is between thousands. 4.000 may be 4."""
    marks = {doubtful_mark_of(count) for count in counts if not count.strip().endswith("000")}
    return {"," if mark == "." else "." for mark in marks if mark}


def _is_year_first(cell: object) -> bool:
    """Or a number. Either way, this is not a column of dates with the year last."""
    return str(cell)[:4].isdigit()


def _texts(cells: Sequence[Any]) -> Sequence[str]:
    if set(map(type, cells)) == {str}:
        return cells
    return [cell for cell in cells if isinstance(cell, str)]
