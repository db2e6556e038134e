"""JSON Lines, a JSON array of events, and indented objects one after another."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from defectwatch.events import Messages, Reading
from defectwatch.input.columns import Columns, Mask
from defectwatch.input.files.block import NOT_UTF8
from defectwatch.input.files.input_file import MAX_ROW_CHARS, FileError, as_bytes, whole_lines
from defectwatch.input.reader import NOT_UTF8 as MESSAGE_NOT_UTF8
from defectwatch.input.reader import Reader

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[{\]])')
_OPENING = re.compile(r"^[ \t]*([\[{])", re.MULTILINE)
_GAP = re.compile(r"[\s,]*")
_BOUNDS = json.JSONDecoder(parse_int=len, parse_float=len)  # used only to find where a value ends

Numbered = tuple[Sequence[int], list[bytes]]


@dataclass
class JsonBlock:
    numbers: Sequence[int]
    values: list[bytes]
    reader: Reader
    topic: str | None

    @cached_property
    def _decoded(self) -> Columns:
        return self.reader.decode(self.values)

    def read(self) -> Reading:
        decoded = self._decoded
        columns = Columns(decoded.length, dict(decoded.values))
        columns.skip(~decoded.open)
        columns.problems = [
            problem._replace(reason=NOT_UTF8) if problem.reason == MESSAGE_NOT_UTF8 else problem
            for problem in decoded.problems
        ]
        return self.reader.interpreter.read(columns, Messages(values=(), topic=self.topic))

    def raw(self, row: int) -> bytes:
        return self.values[row]

    def messages(self) -> tuple[list[bytes], Mask]:
        return self.values, self._decoded.open


def is_json(suffix: str, start: str) -> bool:
    return suffix in _SUFFIXES or bool(_JSON_START.match(start))


def json_rows(start: str, chunks: Iterator[str]) -> Iterator[Numbered]:
    """`start` is the first of the text, which `chunks` gives again."""
    return _document_rows(chunks) if _is_document(start) else _line_rows(chunks)


def _is_document(start: str) -> bool:
    """As opposed to JSON Lines, whose first row may be a bad one."""
    opening = _OPENING.search(start)
    if not opening:
        return False
    first, _, rest = start[opening.start(1) :].partition("\n")
    if first.startswith("{"):
        return rest.lstrip().startswith('"')
    is_whole_row = first.rstrip().endswith("]") and bool(rest.strip())
    return bool(_JSON_START.match(start, opening.start(1))) and not is_whole_row


def _line_rows(chunks: Iterator[str]) -> Iterator[Numbered]:
    number = 1
    for text in whole_lines(chunks):
        values = as_bytes(text).split(b"\n")
        numbers: Sequence[int] = range(number, number + len(values))
        number += len(values)
        if not all(values) or any(map(bytes.isspace, values)):
            numbers = [n for n, value in zip(numbers, values, strict=True) if value.strip()]
            values = [value for value in values if value.strip()]
        if values:
            yield numbers, values


def _document_rows(chunks: Iterator[str]) -> Iterator[Numbered]:
    """Each object, with the number of the line on which it starts."""
    text, number, in_array, failure = "", 1, False, ""
    for chunk in chunks:
        text += chunk
        numbers, values, at, failure = [], [], 0, ""
        while True:
            start = _GAP.match(text, at).end()  # type: ignore[union-attr]
            number += text.count("\n", at, start)
            at = start
            if at == len(text):
                break
            if text[at] == ("]" if in_array else "["):
                in_array, at = not in_array, at + 1
                continue
            try:
                _, end = _BOUNDS.raw_decode(text, at)
            except json.JSONDecodeError as error:
                failure = f"{error.msg} on line {number + text.count(chr(10), at, error.pos)}"
                break  # or it goes on in the next chunk
            except RecursionError:
                raise FileError(f"the value on line {number} is nested too deep") from None
            if end == len(text) and text[-1] != "}":
                failure = f"it ends in the middle of line {number}"
                break
            numbers.append(number)
            values.append(as_bytes(text[at:end]))
            number += text.count("\n", at, end)
            at = end
        text = text[at:]
        if values:
            yield numbers, values
        if len(text) > MAX_ROW_CHARS:
            break
    if failure or in_array:
        raise FileError(f"not valid JSON: {failure or 'the array is never closed'}")
