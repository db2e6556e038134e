"""What this user has already sent, for when it is more than a line's window of ids can tell.

It is a second guard, so a folder that cannot be written to is no error.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click
import msgspec
from xxhash import xxh3_128_hexdigest

from stream.cli.sending.destination import Destination

FOLDER_VARIABLE = "DEFECTWATCH_SENT"


def _path(*key: object) -> Path:
    folder = os.environ.get(FOLDER_VARIABLE) or Path(click.get_app_dir("defectwatch"), "sent")
    return Path(folder, xxh3_128_hexdigest(ascii(key).encode()))


class _Mark(msgspec.Struct):
    rows: int
    high_water_marks: dict[str, int]


class SentRows:
    """How far one unchanged file has been sent to one destination."""

    def __init__(self, destination: Destination, *file_key: object) -> None:
        self._destination = destination
        self._path = _path(destination.name, *file_key)
        self._high_water_marks: dict[str, int] = {}

    def rows(self) -> int:
        """How many were sent; 0 if the destination has since been emptied."""
        try:
            mark = msgspec.json.decode(self._path.read_bytes(), type=_Mark)
        except (OSError, msgspec.DecodeError):
            return 0
        now = self._destination.high_water_marks()
        kept = mark.high_water_marks and all(
            now.get(key, 0) >= n for key, n in mark.high_water_marks.items()
        )
        return mark.rows if kept else 0

    def note(self, rows: int, *, is_last: bool = False) -> None:
        if is_last or not self._high_water_marks:
            self._high_water_marks = self._destination.high_water_marks()
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft = self._path.with_suffix(".new")
            draft.write_bytes(msgspec.json.encode(_Mark(rows, self._high_water_marks)))
            draft.replace(self._path)


class SentRejects:
    """The rejects that have been sent again to one destination, and counted."""

    def __init__(self, destination: Destination) -> None:
        self._path = _path(destination.name, "rejects")
        self.ids: set[str] = set()
        with suppress(OSError):
            self.ids = set(self._path.read_text("ascii").split())

    def note(self, ids: Iterable[str]) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.writelines(f"{reject_id}\n" for reject_id in ids)
