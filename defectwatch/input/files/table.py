"""Any table's rows as events, or as messages for a service."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from defectwatch.events import Messages, Reading
from defectwatch.input.columns import Columns, Mask, distinct
from defectwatch.input.fields import SENT_DATES_FIELD, Fields
from defectwatch.input.files.header import Header
from defectwatch.input.files.input_file import as_bytes
from defectwatch.input.files.rows import Cells, Tidier
from defectwatch.input.files.spelling import Spelling
from defectwatch.input.interpret import Interpreter
from defectwatch.input.numbers import number_of
from defectwatch.input.time_dates import date_of, has_a_time_of_day
from defectwatch.input.times import moment_of
from defectwatch.limits import MAX_COUNT
from defectwatch.settings.input import InputSettings
from defectwatch.values import Unreadable

_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


class Table:
    """A header, matched to a mapping. If it `is_typed`, its date cells come as midnights."""

    def __init__(
        self, header: Header, fields: Fields, topic: str | None, *, is_typed: bool = False
    ) -> None:
        self.places = header.places()
        self.names = header.names
        self.fields = fields
        self.topic = topic
        self._is_typed = is_typed
        self._has_times_of_day = False

    def tidier(self, *, pad: bool = True) -> Tidier:
        # Someone who filters on the first column has seen what is in it.
        filtered = [self.places.get(path) for path in (*self.fields.only, *self.fields.ignore)]
        return Tidier(self.names, pad=pad, find_totals=0 not in filtered)

    def blocks(
        self,
        runs: Iterable[Cells],
        from_the_top: Callable[[], Iterable[Cells]],
        *,
        commas_separate: bool = False,
    ) -> Iterator["TableBlock"]:
        spelling = Spelling(self.fields, self.places, from_the_top, commas_separate=commas_separate)
        interpreter = Interpreter(self.fields.mapping)
        for rows in runs:
            if rows.numbers:
                if (mapping := spelling.learn(rows)) is not interpreter.fields.mapping:
                    interpreter = Interpreter(mapping)
                yield TableBlock(self, rows, interpreter, self._of_dates(rows, mapping))

    def _of_dates(self, rows: Cells, mapping: InputSettings) -> bool | None:
        """Whether the times are only dates. None where they show it, or it makes no difference."""
        if not mapping.plant or len(self.fields.ts) != 1 or self.fields.ts[0] not in self.places:
            return None
        times = rows.column(self.places[self.fields.ts[0]])
        if self._has_times_of_day or has_a_time_of_day(distinct(times)[0], mapping):
            self._has_times_of_day = True
            return None if ":" in str(times[0]) else False
        return self._is_typed or None

    def keys(self) -> dict[str, int]:
        """The column for each key of a message: as the mapping spells it, or else the header."""
        keys = dict(self.places)
        for index, name in enumerate(self.names):
            if index not in self.places.values():
                unusable = not name or name in keys or name in self.fields.paths
                key = f"column {index + 1}" if unusable else name
                keys[as_bytes(key).decode(errors="replace")] = index
        return keys


@dataclass
class TableBlock:
    table: Table
    rows: Cells
    interpreter: Interpreter
    of_dates: bool | None

    @property
    def numbers(self) -> Sequence[int]:
        return self.rows.numbers

    def read(self) -> Reading:
        values = {path: self.rows.column(index) for path, index in self.table.places.items()}
        for path in self.table.fields.number_paths:
            if None in values.get(path, ()):  # a table's null is a blank, not a field left out
                values[path] = ["" if cell is None else cell for cell in values[path]]
        if self.of_dates is not None:
            values[SENT_DATES_FIELD] = [self.of_dates] * len(self.numbers)
        columns = Columns(len(self.numbers), values)
        for row, reason in self.rows.faults.items():
            columns.close(row, reason)
        return self.interpreter.read(columns, Messages(values=(), topic=self.table.topic))

    def raw(self, row: int) -> bytes:
        return as_bytes(self.rows.text(row))

    def messages(self) -> tuple[list[bytes], Mask]:
        keys = self.table.keys()
        columns = [self._plainly(key, self.rows.column(index)) for key, index in keys.items()]
        names = list(keys)
        if self.of_dates is not None:
            names.append(SENT_DATES_FIELD)
            columns.append([self.of_dates] * len(self.numbers))
        objects: list[Any] = list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))
        is_object = np.ones(len(objects), np.bool_)
        for row, reason in self.rows.faults.items():
            # No mapping reads an array, so the service keeps it as a reject.
            objects[row] = [reason, self.raw(row).decode(errors="backslashreplace")]
            is_object[row] = False
        return list(map(_encode, objects)), is_object

    def _plainly(self, key: str, cells: Sequence[Any]) -> Sequence[Any]:
        """Numbers and dates in a form that needs nothing learnt from the rest of the table."""
        fields = self.interpreter.fields
        learnt_dates = fields.mapping.day_first != self.table.fields.mapping.day_first
        is_date = learnt_dates and key == fields.ts[0]
        if key not in fields.number_paths and not is_date:
            return cells
        values, codes = distinct(cells)
        for code, value in enumerate(values):
            values[code] = "" if value is None else str(value)  # JSON has no NaN
            with suppress(Unreadable):
                if is_date:
                    day = date_of(value, fields.mapping, self.of_dates)
                    moment = day or moment_of(value, fields.mapping)
                    values[code] = moment and moment.isoformat()
                    continue
                number = number_of(value, fields.mapping.decimal)
                if number is not None and abs(number) <= MAX_COUNT:  # or it may have lost digits
                    values[code] = number if number % 1 else int(number)
        return list(map(values.__getitem__, codes.tolist()))
