"""Parquet files, a run of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from defectwatch.input.fields import Fields
from defectwatch.input.files.block import Block
from defectwatch.input.files.header import match_header
from defectwatch.input.files.input_file import FileError, InputFile
from defectwatch.input.files.json_text import JsonBlock
from defectwatch.input.files.table import Table
from defectwatch.input.reader import Reader
from defectwatch.input.steps import enters_array

_RUN_ROWS = 16_384
_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


@dataclass
class _Run:
    numbers: Sequence[int]
    arrow: Any
    faults: dict[int, str] = field(default_factory=dict)
    _columns: dict[int, list[Any]] = field(default_factory=dict)

    def column(self, index: int) -> list[Any]:
        if index not in self._columns:
            self._columns[index] = _plain(self.arrow.column(index)).to_pylist()
        return self._columns[index]

    def text(self, row: int) -> str:
        names = self.arrow.column_names
        return _encode({name: self.column(i)[row] for i, name in enumerate(names)}).decode()


def parquet_blocks(input_file: InputFile, fields: Fields, topic: str | None) -> Iterator[Block]:
    try:
        file = ParquetFile(input_file.seekable(), buffer_size=2**20, pre_buffer=False)
        names = _flat(file.schema_arrow.empty_table()).column_names
        if any(enters_array(path) and path not in names for path in fields.paths):
            # Rows that hold lists of units are documents more than a table.
            reader = Reader(fields.mapping)
            for run in _runs(file, input_file):
                run.arrow = _with_dates_as_text(run.arrow)
                rows = [run.text(row).encode() for row in range(len(run.numbers))]
                yield JsonBlock(run.numbers, rows, reader, topic)
            return
        table = Table(match_header(names, fields, rows_used=0), fields, topic, is_typed=True)
        yield from table.blocks(_flat_runs(file, input_file), lambda: _flat_runs(file, input_file))
    except (pa.ArrowException, OSError) as error:
        raise FileError(f"not a readable Parquet file: {error}") from None


def _runs(file: Any, input_file: InputFile) -> Iterator[_Run]:
    number = 1
    for batch in file.iter_batches(_RUN_ROWS, use_threads=False):
        yield _Run(range(number, number + len(batch)), pa.table(batch))
        number += len(batch)
        input_file.done = number / (file.metadata.num_rows + 1)


def _flat_runs(file: Any, input_file: InputFile) -> Iterator[_Run]:
    return (_Run(run.numbers, _flat(run.arrow)) for run in _runs(file, input_file))


def _flat(table: Any) -> Any:
    """A struct's fields become columns with dotted names."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def _with_dates_as_text(table: Any) -> Any:
    """In a document, only its text can tell a date from a midnight."""
    columns = [c.cast(pa.string()) if pa.types.is_date(c.type) else c for c in table.columns]
    return pa.table(columns, table.column_names)


def _plain(column: Any) -> Any:
    """As one of JSON's types. Times become text, which is how every other format gives them."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        text = column.cast(pa.timestamp("us"), safe=False).cast(pa.string())
        text = pc.replace_substring(text, " ", "T")
        # Those with a zone are stored in UTC; the others are what a local clock showed.
        return pc.binary_join_element_wise(text, "Z", "") if getattr(kind, "tz", None) else text
    if pa.types.is_decimal(kind):
        return column.cast(pa.float64())
    if pa.types.is_temporal(kind):
        return column.cast(pa.string())
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        try:
            return column.cast(pa.string())
        except pa.ArrowInvalid:
            return pa.array([(value and value.hex()) or None for value in column.to_pylist()])
    return column
