"""A temporary file for what may not fit in memory."""

import os
import pickle
import tempfile
from contextlib import ExitStack
from typing import Any

from defectwatch.input.files.input_file import FileError

_IN_MEMORY_BYTES = 2**23

Span = tuple[int, int]  # start and end


class Spool:
    def __init__(self, cleanup: ExitStack) -> None:
        self._file = cleanup.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115

    def write(self, data: bytes) -> Span:
        try:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise FileError(
                f"putting it in time order needs room in {tempfile.gettempdir()} "
                f"({error.strerror}); set TMPDIR to another folder, or pass --as-is"
            ) from None
        return start, start + len(data)

    def read(self, span: Span) -> bytes:
        self._file.seek(span[0])
        return self._file.read(span[1] - span[0])

    def put(self, value: object) -> Span:
        return self.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def get(self, span: Span) -> Any:
        return pickle.loads(self.read(span))
