"""JSON messages to events."""

import codecs
import re
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from defectwatch.events import Messages, Reading
from defectwatch.input.columns import Columns
from defectwatch.input.fields import OUR_FIELDS
from defectwatch.input.interpret import Interpreter
from defectwatch.input.paths import PathDecoder
from defectwatch.limits import MAX_MESSAGE_BYTES
from defectwatch.settings.input import InputSettings

MAX_NESTING = 200
NOT_UTF8 = "the message is not UTF-8 text"

_TOO_DEEP = f"the message is nested more than {MAX_NESTING} deep"
_GZIP_START = b"\x1f\x8b"
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # +1 and -1, as signed bytes
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


class Reader:
    """Reads messages by a mapping. A bad message becomes a `Problem`, and the rest go on.

    >>> reading = Reader(InputSettings()).read(Messages(values=[b'{"line": "a", "result": "NG"}']))
    >>> reading.events.lines, reading.events.count.tolist()
    (['a'], [1.0])
    """

    def __init__(self, mapping: InputSettings) -> None:
        self.interpreter = Interpreter(mapping)
        self._decoder = PathDecoder(
            [*self.interpreter.fields.paths, *OUR_FIELDS],
            mapping.each,
            last_wins=mapping.cumulative,
        )

    def read(self, messages: Messages) -> Reading:
        return self.interpreter.read(self.decode(messages.values), messages)

    def decode(self, values: Sequence[bytes | None]) -> Columns:
        columns = Columns(len(values), {})
        if values:
            screened = _screened(values, columns)
            columns.values = self._decoder.columns(
                screened, lambda row, why: columns.close(row, _why_undecodable(screened[row], why))
            )
        return columns


def _screened(values: Sequence[Any], columns: Columns) -> Sequence[bytes]:
    """Close the rows that must not reach the decoder, and put an empty object in their place."""
    try:
        longest = max(map(len, values))
        if longest <= MAX_MESSAGE_BYTES and _is_plain_text(b"\n".join(values)):
            shallow = longest <= 2 * MAX_NESTING or not any(map(_is_too_deep, values))
            if shallow:
                return values
    except TypeError:  # a tombstone
        pass
    screened = []
    for row, value in enumerate(values):
        value = value and unzipped(value)
        if value is None or (reason := _fault(value)):
            columns.close(row, None if value is None else reason)
            value = b"{}"
        screened.append(value.removeprefix(codecs.BOM_UTF8))
    return screened


def unzipped(value: bytes) -> bytes:
    """The CFX SDK packs its messages by default. One byte past the limit is enough to reject."""
    if not value.startswith(_GZIP_START):
        return value
    unpacker = zlib.decompressobj(wbits=31)
    try:
        text = unpacker.decompress(value, MAX_MESSAGE_BYTES + 1)
    except zlib.error:
        return value
    is_whole = unpacker.eof and not unpacker.unused_data
    return text if is_whole or len(text) > MAX_MESSAGE_BYTES else value


def _is_plain_text(text: bytes) -> bool:
    return text.isascii() or (codecs.BOM_UTF8 not in text and _is_utf8(text))


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True


def _fault(value: bytes) -> str | None:
    if len(value) > MAX_MESSAGE_BYTES:
        return f"the message has {len(value):,} bytes, above the limit of {MAX_MESSAGE_BYTES:,}"
    if not (value.isascii() or _is_utf8(value)):
        return _framing_hint(value) or NOT_UTF8
    return _TOO_DEEP if _is_too_deep(value) else None


def _is_too_deep(value: bytes) -> bool:
    if len(value) <= 2 * MAX_NESTING or value.count(b"{") + value.count(b"[") <= MAX_NESTING:
        return False
    steps = _STRING.sub(b"", value).translate(_STEPS, _NOT_BRACKETS)
    return bool(np.frombuffer(steps, np.int8).cumsum().max(initial=0) > MAX_NESTING)


def _framing_hint(value: bytes) -> str | None:
    if len(value) > 5 and value[:2] == b"\0\0":
        return "the message looks framed by a Schema Registry; set schema_registry in [input]"
    return None


def _why_undecodable(value: bytes, error: Exception) -> str:
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    if not value.strip():
        return "the message is empty"
    if not isinstance(error, msgspec.ValidationError):
        detail = str(error).removeprefix("JSON is malformed: ")
        return _framing_hint(value) or f"not valid JSON: {detail}"
    if value.lstrip().startswith(b"{"):
        return f"cannot be read: {error}"
    return "the message is not a JSON object"
