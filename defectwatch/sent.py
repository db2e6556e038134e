"""The `$sent` field, by which `send` tells a line which file and row an event is.

A row is known by its text, and a file by its content. Each line's first row also describes the
file, so that the line can tell whether it goes on from one that it has counted.
"""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

AGAIN = "!"  # in front: a reject that is being sent again

# The reasons of rejects that must not be sent again as they are.
TOO_OLD_TO_TELL = (
    "it is older than the ids that its line still remembers, so it cannot be told from a repeat"
)
FILE_EDITED = (
    "this part of the file was counted without this row, which may be a correction of another. "
    "If it is a new one, send it in a file of its own; if the whole file is, use `send --anew`"
)
MAY_BE_REPEATS = (TOO_OLD_TO_TELL, FILE_EDITED)

MAX_LANDMARKS = 8

_SIGNIFICANT_BITS = 5

_Digest = Annotated[str, Meta(max_length=32)]
_Whole = Annotated[int, Meta(ge=0, le=2**53)]
_Landmarks = Annotated[list[tuple[float, _Whole]], Meta(max_length=MAX_LANDMARKS)]


class Period(Struct, frozen=True, array_like=True, gc=False):
    """From the earliest time of some rows to their latest."""

    first_s: float
    last_s: float
    rows_at_last: _Whole = 0

    def overlaps(self, other: "Period") -> bool:
        """Not if one only ends as the other begins, as one day's file and the next may."""
        return other.first_s < self.last_s and self.first_s < other.last_s

    def holds(self, time_s: float, turn: int = 0) -> bool:
        """`turn` is how many rows of that time come before this one."""
        return self.first_s <= time_s and (time_s, turn) < (self.last_s, self.rows_at_last)


class FileInfo(Struct, frozen=True, omit_defaults=True):
    rows: _Whole
    size: _Whole  # in bytes
    prefixes: dict[_Whole, _Digest]  # the digest of its first so many rows, at each checkpoint
    path: _Digest  # of where it is
    is_plain: bool = False  # whether its rows say so little that they could be another file's
    is_open: bool = False  # whether its last row has no line end, and so may be half written
    period: Period | None = None  # of all its rows, if they have times
    line_period: Period | None = None
    # Without times in the future, which would make all that is still to come look counted.
    past_period: Period | None = None
    # At each end of the line's rows, the time and digest of some that other files hardly have.
    landmarks: Annotated[list[_Landmarks], Meta(max_length=2)] = []


class Stamp(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    version: _Digest  # of the whole file as it is now
    origin: _Digest  # the same for all versions of one file, where the file alone can show that
    place: _Whole  # from 1, at the end of the file that is its oldest
    row: _Whole  # a digest of its text, and of how many rows before it have the same
    turn: _Whole = 0  # how many rows of its line and time have an earlier place
    is_last: bool = False  # of its line
    file: FileInfo | None = None


def checkpoint(rows: int) -> int:
    """`rows`, rounded down by at most a sixteenth, so that a long file has few checkpoints."""
    dropped = max(0, rows.bit_length() - _SIGNIFICANT_BITS)
    return rows >> dropped << dropped


_decode = msgspec.json.Decoder(Stamp).decode


def read_stamp(text: str) -> Stamp | None:
    try:
        return _decode(text.removeprefix(AGAIN))
    except (ValueError, RecursionError):
        return None
