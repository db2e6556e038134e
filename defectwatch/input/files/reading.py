"""Opens a file of any supported kind, and reads it in blocks of bounded size."""

import gc
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from defectwatch.errors import DefectwatchError
from defectwatch.events import Problem
from defectwatch.input.fields import Fields
from defectwatch.input.files.block import Block
from defectwatch.input.files.delimited import SPACES, delimited_rows, find_layout
from defectwatch.input.files.header import MAX_TITLE_ROWS
from defectwatch.input.files.input_file import CHUNK_BYTES, FileError, InputFile
from defectwatch.input.files.json_text import JsonBlock, is_json, json_rows
from defectwatch.input.files.order import ordered_blocks
from defectwatch.input.files.rows import Rows
from defectwatch.input.files.table import Table
from defectwatch.input.reader import Reader
from defectwatch.input.rejects import make_reject
from defectwatch.records import Reject
from defectwatch.settings.input import InputSettings
from defectwatch.units import printable

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_START = b"PAR1\x15"


class OpenFile(NamedTuple):
    input_file: InputFile
    blocks: Iterator[Block]

    def reject(self, block: Block, problem: Problem) -> Reject:
        position: dict[str, str | int] = {
            "file": printable(self.input_file.name),
            "row": block.numbers[problem.row],
        }
        return make_reject(problem.reason, position, block.raw(problem.row))


@contextmanager
def open_file(
    path: str,
    mapping: InputSettings,
    encoding: str | None = None,
    topic: str | None = None,
    *,
    as_is: bool = False,
) -> Iterator[OpenFile]:
    """The rows come in time order, unless `as_is`.

    `path` is "-" for standard input. `topic` is what the mapping's `$topic` stands for.
    """
    thresholds = gc.get_threshold()
    # Each row is a list, and at the default of 700 the collector would go over them many times.
    gc.set_threshold(100_000)
    try:
        with InputFile(path, encoding) as input_file:
            from_the_top = partial(_blocks, input_file, Fields(mapping), topic)
            blocks = ordered_blocks(input_file, from_the_top, mapping, as_is=as_is)
            yield OpenFile(input_file, blocks)
    except FileError as error:
        name = "standard input" if path == "-" else printable(path)
        raise DefectwatchError(f"{name}: {error}") from None
    finally:
        gc.set_threshold(*thresholds)


def _blocks(input_file: InputFile, fields: Fields, topic: str | None) -> Iterator[Block]:
    # These two readers are imported only when needed, as text files should not wait for them.
    if input_file.start.startswith(_WORKBOOK_STARTS):
        from defectwatch.input.files.workbook import workbook_blocks

        return workbook_blocks(input_file, fields, topic)
    if input_file.start.startswith(_PARQUET_START) or input_file.suffix == ".parquet":
        from defectwatch.input.files.parquet import parquet_blocks

        input_file.seekable()  # now, so that a pipe is known to have ended
        return parquet_blocks(input_file, fields, topic)

    chunks = input_file.chunks()
    start = _start_of(chunks, input_file.suffix)
    chunks = itertools.chain([start], chunks)
    if _is_binary(start) or input_file.start[:2] == b"\x1f\x8b":
        raise FileError("not UTF-8 text: unpack it if it is packed, or try --encoding utf-16")
    if is_json(input_file.suffix, start) or not start.strip():
        reader = Reader(fields.mapping)
        return (JsonBlock(*rows, reader, topic) for rows in json_rows(start, chunks))

    separator, header, header_number = find_layout(start, fields)
    table = Table(header, fields, topic)
    # Between runs of spaces, a missing cell cannot be told from a missing last cell.
    tidier = table.tidier(pad=separator != SPACES)

    def runs(text: Iterator[str]) -> Iterator[Rows]:
        return map(tidier.tidied, delimited_rows(text, separator, len(header.names), header_number))

    return table.blocks(
        runs(chunks),
        lambda: runs(input_file.chunks()) if input_file.size else (),
        commas_separate=separator == ",",
    )


def _is_binary(start: str) -> bool:
    """By its NULs. Those in longer runs are padding, or were left by a crash."""
    sample = re.sub("\0{4,}", "", start[:2000])[:200]
    return sample.count("\0") > len(sample) / 10


def _start_of(chunks: Iterator[str], suffix: str) -> str:
    """Enough text to tell the format by, but no more, since a pipe may be slow to give it."""
    start = ""
    for chunk in chunks:
        start += chunk
        lines = start.lstrip().count("\n")
        is_json_lines = lines and start.rstrip().endswith("}") and is_json(suffix, start)
        if is_json_lines or lines > MAX_TITLE_ROWS or len(start) >= CHUNK_BYTES:
            break
    return start
