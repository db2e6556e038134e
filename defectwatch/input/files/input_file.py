"""A file or standard input, as bytes or as runs of whole lines."""

import codecs
import io
import os
import shutil
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self

from xxhash import xxh3_64_hexdigest

from defectwatch.errors import DefectwatchError
from defectwatch.limits import MAX_MESSAGE_BYTES

CHUNK_BYTES = 2**18  # its rows stay in the processor's cache
# A longer row is still kept as a reject, up to here. Past it the file is not what it seems.
MAX_ROW_CHARS = 4 * MAX_MESSAGE_BYTES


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
        self._cleanup = ExitStack()
        try:
            raw = io.FileIO(sys.stdin.fileno(), closefd=False) if path == "-" else io.FileIO(path)
        except OSError as error:
            raise FileError(error.strerror or str(error)) from None
        self._file = self._cleanup.enter_context(io.BufferedReader(raw, CHUNK_BYTES))
        status = os.fstat(raw.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        # The same for a file that has not been written since, and for no other.
        written = f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
        self.identity = xxh3_64_hexdigest((written if self.size else uuid.uuid4().hex).encode())
        self.start = self._file.peek(8)[:8]
        self.done = 0.0  # the share read so far

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def seekable(self) -> IO[bytes]:
        """The bytes, for readers that jump about in them. A pipe is first copied to disk."""
        if self.size is not None:
            return self._file
        copy = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(self._file, copy)
        copy.seek(0)
        return copy

    def chunks(self) -> Iterator[str]:
        """The text from its start, with "\\n" for any line end. A file can be read many times.

        Bytes that do not fit the encoding become lone surrogates, so that only their row is lost.
        """
        decoder = codecs.getincrementaldecoder(self._encoding)("surrogateescape")
        newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
        offset = 0
        while True:
            if self.size is not None:
                self._file.seek(offset)
            data = self._file.read1(CHUNK_BYTES)
            offset += len(data)
            self.done = offset / (self.size or offset or 1)
            try:
                yield newlines.decode(data, final=not data)
            except UnicodeError as error:
                raise FileError(f"not {self._encoding} text: {error}") from None
            if not data:
                return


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
