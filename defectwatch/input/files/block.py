"""A run of a file's rows, whatever its format."""

from collections.abc import Sequence
from typing import Protocol

from defectwatch.events import Reading
from defectwatch.input.columns import Mask

NOT_UTF8 = "not UTF-8 text; name the file's encoding with --encoding, such as cp1252"


class Block(Protocol):
    @property
    def numbers(self) -> Sequence[int]:
        """Each row's number, as an editor or a spreadsheet shows it."""

    def read(self) -> Reading: ...

    def raw(self, row: int) -> bytes:
        """A row's whole text."""

    def messages(self) -> tuple[list[bytes], Mask]:
        """The rows as messages that a service reads as `read` does, and which are JSON objects."""
