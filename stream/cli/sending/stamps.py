"""Works out, from a whole file, the `$sent` of each of its rows."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_hexdigest, xxh3_64_intdigest

from defectwatch.events import Events
from defectwatch.input.files.block import Block
from defectwatch.sent import FileInfo, Period, Stamp, checkpoint
from defectwatch.settings.input import InputSettings
from stream.cli.sending.outlines import Outline, Outlines

# Rows of one time are plain until their counts have changed so often.
_CHANGES_WITH_NO_TIME_OF_DAY = 8
_CHANGES_AT_A_ROUND_TIME = 2
_ROUND_TIME_S = 900  # such as a shift's start, which other stations' files have too
# After so many rows, changes in their text will do. Before, they may be one panel's positions.
_ROWS_OF_A_LOG = 500
# A file at one path that begins with the very same changes has been edited, not replaced.
_CHANGES_OF_ONE_FILE = 32

_encode = msgspec.json.Encoder().encode


class Stamper:
    """`add` each block, in the order of sending. Then `stamps` has one for each of their rows.

    `salt` makes this file unlike any other.
    """

    def __init__(self, path: Path, size: int, mapping: InputSettings, salt: str) -> None:
        self._path, self._size, self._salt = path, size, salt.encode()
        self._where = os.fsencode(f"{salt} {mapping.sheet} {path.resolve()}")
        self._numbers: list[NDArray[np.int64]] = []
        self._hashes: list[NDArray[np.uint64]] = []
        self._times_s: list[NDArray[np.float64]] = []
        self._counts: list[NDArray[np.float32]] = []  # only to see where they change
        self._count = 0
        self._last_row = (0, b"")  # as the file has them: its number and its text
        self._outlines = Outlines(mapping.timezone)
        self._has_several_lines_in_a_row = False

    def add(self, block: Block, events: Events) -> None:
        numbers = np.array(block.numbers, np.int64)
        texts = map(block.raw, range(len(numbers)))
        self._hashes.append(np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(numbers)))
        self._numbers.append(numbers)
        self._times_s.append(times_s := np.full(len(numbers), np.nan))
        times_s[events.row] = events.time_s
        self._counts.append(counts := np.zeros(len(numbers), np.float32))
        counts[events.row] = np.nan_to_num(events.count) + np.pi * np.nan_to_num(events.size)
        last = int(numbers.argmax())
        self._last_row = max(self._last_row, (int(numbers[last]), block.raw(last)))
        self._has_several_lines_in_a_row |= events.item is not None
        self._outlines.add(events, self._count)
        self._count += len(numbers)

    def stamps(self, skip: int) -> Iterator[str]:
        """The first `skip` rows will not be sent, so they cannot describe the file."""
        if not self._count:
            return
        in_file, is_newest_first = _oldest_end_first(np.concatenate(self._numbers))
        hashes = np.concatenate(self._hashes)[in_file]
        times_s = np.concatenate(self._times_s)[in_file]
        counts = np.concatenate(self._counts)[in_file]
        file, version, origin = self._describe(hashes, times_s, counts, is_newest_first)
        places, rows = np.empty((2, self._count), np.int64)
        places[in_file], rows[in_file] = np.arange(1, self._count + 1), _row_digests(hashes)
        outlines, turns = self._outlines.finish(places, skip)
        file = msgspec.structs.replace(file, period=_whole_period(outlines))
        firsts = {outline.first_row: outline for outline in outlines}
        lasts = {outline.last_row for outline in outlines}
        if self._has_several_lines_in_a_row:
            lasts = {max(lasts, default=0)}
        for index in range(self._count):
            its_file = None
            if outline := firsts.get(index):
                ends = [] if self._salt else outline.landmarks
                its_file = msgspec.structs.replace(
                    file,
                    line_period=outline.period,
                    past_period=outline.past_period,
                    landmarks=[[(time_s, rows.item(row)) for time_s, row in end] for end in ends],
                )
            numbers = places.item(index), rows.item(index), turns.item(index)
            yield _encode(Stamp(version, origin, *numbers, index in lasts, its_file)).decode()

    def _describe(
        self,
        hashes: NDArray[np.uint64],
        times_s: NDArray[np.float64],
        counts: NDArray[np.float32],
        is_newest_first: bool,
    ) -> tuple[FileInfo, str, str]:
        """Plain rows could be any file's, so their digests also cover where the file is."""
        second_time = _first(np.abs(times_s - np.fmin.reduce(times_s[:1])) > 0)
        changes = self._changes_that_tell(times_s[0])
        told_by_text = max(_change(hashes, changes), _ROWS_OF_A_LOG)
        plain_rows = min(second_time, _change(counts, changes), told_by_text)
        digest, done, digests = xxh3_64(self._salt), 0, {}
        for rows in sorted({*_checkpoints(len(hashes)), len(hashes)}):
            digest.update(hashes[done:rows].tobytes())
            where = self._where if rows <= plain_rows else b""
            done, digests[rows] = rows, xxh3_64_hexdigest(digest.digest() + where)
        origin = version = digests[len(hashes)]
        if is_plain := plain_rows >= len(hashes):
            status = self._path.stat()
            written = f"{version} {status.st_ino} {status.st_mtime_ns}"
            origin = version = xxh3_64_hexdigest(written.encode())
        elif (start := min(second_time, _change(counts, _CHANGES_OF_ONE_FILE))) < len(hashes):
            origin = xxh3_64_hexdigest(hashes[: start + 1].tobytes() + self._where)
        file = FileInfo(
            rows=len(hashes),
            size=self._size,
            prefixes=digests,
            path=xxh3_64_hexdigest(self._where),
            is_plain=is_plain,
            is_open=not is_newest_first and self._ends_within_a_row(),
        )
        return file, version, origin

    def _changes_that_tell(self, time_s: float) -> int:
        if not time_s > 0 or self._outlines.may_be_a_date(time_s):
            return _CHANGES_WITH_NO_TIME_OF_DAY
        return 0 if time_s % _ROUND_TIME_S else _CHANGES_AT_A_ROUND_TIME

    def _ends_within_a_row(self) -> bool:
        """A JSON object shows by itself that it is whole."""
        with self._path.open("rb") as file:
            file.seek(max(0, self._size - 1))
            return b"}" != file.read(1) == self._last_row[1][-1:]


def _whole_period(outlines: list[Outline]) -> Period | None:
    if periods := [outline.period for outline in outlines if outline.period]:
        return Period(min(each.first_s for each in periods), max(each.last_s for each in periods))
    return None


def _first(flags: NDArray[np.bool_]) -> int:
    return int(flags.argmax()) if flags.any() else len(flags)


def _change(values: NDArray[Any], nth: int) -> int:
    """Where they change for that time, or else their end."""
    starts = np.append(0, np.flatnonzero(np.diff(values)) + 1)
    return int(starts[nth]) if nth < len(starts) else len(values)


def _checkpoints(rows: int) -> Iterator[int]:
    while rows >= 0:
        yield (rows := checkpoint(rows))
        rows -= 1


def _oldest_end_first(numbers: NDArray[np.int64]) -> tuple[NDArray[np.intp], bool]:
    """The rows as the file has them, from the end that stays put when it grows."""
    in_file = np.argsort(numbers, kind="stable")
    half = len(numbers) // 2
    is_newest_first = bool(half and in_file[:half].mean() - in_file[half:].mean() > 0.8 * half)
    return in_file[::-1] if is_newest_first else in_file, is_newest_first


def _row_digests(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Rows with the same text are told apart by their turn among those."""
    by_text = np.argsort(hashes, kind="stable")
    turns = np.empty(len(hashes), np.uint64)
    turns[by_text] = np.arange(len(hashes)) - np.searchsorted(hashes[by_text], hashes[by_text])
    return (hashes + turns) % np.uint64(2**53)
