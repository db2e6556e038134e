"""A file or standard input, as bytes or as runs of whole lines."""

import codecs
import io
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self

from xxhash import xxh3_64_intdigest

from defectwatch.errors import DefectwatchError
from defectwatch.limits import MAX_MESSAGE_BYTES

CHUNK_BYTES = 2**18  # its rows stay in the processor's cache
# A longer row is still kept as a reject, up to here. Past it the file is not what it seems.
MAX_ROW_CHARS = 4 * MAX_MESSAGE_BYTES
# Longer than any text that a PLC pads. The runs that a crash leaves are cut to this.
NUL_RUN = "\0" * 256

_LONG_NUL_RUN = re.compile(f"\0{{{len(NUL_RUN)},}}")
_NULS_BEFORE_ROW = re.compile(r"(?<=\n)\x00++(?!\n)")


class FileError(DefectwatchError):
    """The file as a whole cannot be read. The message reads on from the file's name."""


class InputFile:
    """`path` is "-" for standard input."""

    def __init__(self, path: str, encoding: str | None = None) -> None:
        self.name = "standard input" if path == "-" else path
        self.suffix = Path(path).suffix.lower()
        try:
            b"a".decode(encoding or "utf-8", "ignore")
        except LookupError:
            raise FileError(f"--encoding {encoding} is not a known text encoding") from None
        codec = codecs.lookup(encoding or "utf-8").name
        self._encoding = "utf-8-sig" if codec == "utf-8" else codec
        self.cleanup = ExitStack()
        try:
            raw = io.FileIO(sys.stdin.fileno(), closefd=False) if path == "-" else io.FileIO(path)
        except OSError as error:
            raise FileError(error.strerror or str(error)) from None
        self._file = self.cleanup.enter_context(io.BufferedReader(raw, CHUNK_BYTES))
        self._whole: IO[bytes] = self._file
        status = os.fstat(raw.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        self.start = self._file.peek(8)[:8]
        self.done = 0.0  # the share read so far
        # Told of a task's progress while that task holds the blocks back.
        self.on_progress: Callable[[str, float], None] = lambda task, share: None
        self._chunk_hashes: dict[int, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def seekable(self) -> IO[bytes]:
        """The bytes, for readers that jump about in them. A pipe is first copied to disk."""
        if self.size is None:
            copy = self.cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._file, copy)
            self._whole = copy
            self.size = copy.tell()
        self._whole.seek(0)
        return self._whole

    def chunks(self) -> Iterator[str]:
        """The text from its start, with "\\n" for any line end. A file can be read many times.

        Bytes that do not fit the encoding become lone surrogates, so that only their row is lost.
        """
        return _without_nul_runs(self._decoded())

    def _decoded(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self._encoding)("surrogateescape")
        newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
        offset = 0
        while True:
            data = self._read_at(offset, self.size) if self.size else self._file.read1(CHUNK_BYTES)
            offset += len(data)
            self.done = offset / (self.size or offset or 1)
            try:
                yield newlines.decode(data, final=not data)
            except UnicodeError as error:
                raise FileError(f"not {self._encoding} text: {error}") from None
            if not data:
                return

    def _read_at(self, offset: int, size: int) -> bytes:
        """Each reading must find the same rows, so what has been added since opening is left."""
        self._file.seek(offset)
        data = self._file.read(min(CHUNK_BYTES, size - offset))
        found = xxh3_64_intdigest(data)
        if self._chunk_hashes.setdefault(offset, found) != found:
            raise FileError("it was rewritten while it was being read; try again, or read a copy")
        return data


def _without_nul_runs(chunks: Iterator[str]) -> Iterator[str]:
    """Cuts long runs short, and drops those that stand before a row."""
    held, before = "", "\n"
    for chunk in chunks:
        if held or "\0" in chunk:
            text = _LONG_NUL_RUN.sub(NUL_RUN, held + chunk)
            chunk = text.rstrip("\0")
            held = text[len(chunk) :]
            chunk = _NULS_BEFORE_ROW.sub("", before + chunk)[1:]
        before = chunk[-1:] or before
        yield chunk
    if held:
        yield held


def whole_lines(chunks: Iterator[str]) -> Iterator[str]:
    """Runs of lines, each without its last line end."""
    rest = ""
    for chunk in chunks:
        lines, end, tail = chunk.rpartition("\n")
        if end:
            yield rest + lines
            rest = ""
        rest += tail
        if len(rest) > MAX_ROW_CHARS:
            raise FileError(f"a row is longer than the limit of {MAX_ROW_CHARS:,} characters")
    if rest:
        yield rest


def as_bytes(text: str) -> bytes:
    """UTF-8, with the bytes that did not fit the file's encoding as they were."""
    return text.encode(errors="surrogateescape")
