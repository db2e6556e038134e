"""Works out, from a whole file, the `$sent` of each of its rows."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_hexdigest, xxh3_64_intdigest

from defectwatch.events import Events
from defectwatch.input.files.block import Block
from defectwatch.sent import FileInfo, Stamp, checkpoint

# Rows that change fewer times than this, and have no times to tell them by, are plain.
_CHANGES_THAT_TELL = 8
_DATE_ONLY_S = 900  # midnight, in any zone, is a multiple of this

_encode = msgspec.json.Encoder().encode


class Stamper:
    """`add` each block, in the order of sending. Then `stamps` has one for each of their rows.

    `salt` makes this file unlike any other. `sheet` tells apart the tables of one path.
    """

    def __init__(self, path: Path, size: int, sheet: str | None, salt: str) -> None:
        self._path, self._size, self._salt = path, size, salt.encode()
        self._where = os.fsencode(f"{salt} {sheet} {path.resolve()}")
        self._numbers: list[NDArray[np.int64]] = []
        self._hashes: list[NDArray[np.uint64]] = []
        self._times_s: list[NDArray[np.float64]] = []
        self._count = 0
        self._last_row = (0, b"")  # as the file has them: its number and its text
        self._firsts: dict[str, int] = {}  # of each line: its first and last row, in sending order
        self._lasts: dict[str, int] = {}
        self._spans_s: dict[str, tuple[float, float]] = {}
        self._has_several_lines_in_a_row = False

    def add(self, block: Block, events: Events) -> None:
        numbers = np.array(block.numbers, np.int64)
        texts = map(block.raw, range(len(numbers)))
        self._hashes.append(np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(numbers)))
        self._numbers.append(numbers)
        self._times_s.append(times_s := np.full(len(numbers), np.nan))
        times_s[events.row] = events.time_s
        last = int(numbers.argmax())
        self._last_row = max(self._last_row, (int(numbers[last]), block.raw(last)))
        self._has_several_lines_in_a_row |= events.item is not None

        rows, spans_s = np.full((2, len(events.lines)), -1), np.full((2, len(events.lines)), np.nan)
        rows[0, events.line[::-1]], rows[1, events.line] = events.row[::-1], events.row
        np.fmin.at(spans_s[0], events.line, events.time_s)
        np.fmax.at(spans_s[1], events.line, events.time_s)
        for name, first, last, first_s, last_s in zip(
            events.lines, *(rows + self._count).tolist(), *spans_s.tolist(), strict=True
        ):
            self._firsts.setdefault(name, first)
            self._lasts[name] = last
            if first_s >= 0:
                before = self._spans_s.get(name, (first_s, last_s))
                self._spans_s[name] = (min(before[0], first_s), max(before[1], last_s))
        self._count += len(numbers)

    def stamps(self) -> Iterator[str]:
        if not self._count:
            return
        in_file, is_newest_first = _oldest_end_first(np.concatenate(self._numbers))
        hashes = np.concatenate(self._hashes)[in_file]
        times_s = np.concatenate(self._times_s)[in_file]
        file, version, origin = self._describe(hashes, times_s, is_newest_first)
        places, rows = np.empty((2, self._count), np.int64)
        places[in_file], rows[in_file] = np.arange(1, self._count + 1), _row_digests(hashes)
        lines = {row: name for name, row in self._firsts.items()}
        lasts = set(self._lasts.values())
        if self._has_several_lines_in_a_row:
            lasts = {max(lasts, default=0)}
        for index, (place, row) in enumerate(zip(map(int, places), map(int, rows), strict=True)):
            its_file = None
            if index in lines:
                first_s, last_s = self._spans_s.get(lines[index], (0, 0))
                its_file = msgspec.structs.replace(file, first_s=first_s, last_s=last_s)
            yield _encode(Stamp(version, origin, place, row, index in lasts, its_file)).decode()

    def _describe(
        self, hashes: NDArray[np.uint64], times_s: NDArray[np.float64], is_newest_first: bool
    ) -> tuple[FileInfo, str, str]:
        """Plain rows could be any file's, so their digests also cover where the file is."""
        second_time = _first(np.abs(times_s - np.fmin.reduce(times_s[:1])) > 0)
        changes = np.flatnonzero(np.diff(hashes))[_CHANGES_THAT_TELL - 1 :] + 1
        plain_rows = min(second_time, _first(times_s % _DATE_ONLY_S > 0), *changes[:1].tolist())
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
        elif second_time < len(hashes):
            origin = xxh3_64_hexdigest(hashes[: second_time + 1].tobytes() + self._where)
        file = FileInfo(
            rows=len(hashes),
            size=self._size,
            prefixes=digests,
            path=xxh3_64_hexdigest(self._where),
            is_plain=is_plain,
            is_open=not is_newest_first and self._ends_within_a_row(),
        )
        return file, version, origin

    def _ends_within_a_row(self) -> bool:
        """A JSON object shows by itself that it is whole."""
        with self._path.open("rb") as file:
            file.seek(max(0, self._size - 1))
            return b"}" != file.read(1) == self._last_row[1][-1:]


def _first(flags: NDArray[np.bool_]) -> int:
    return int(flags.argmax()) if flags.any() else len(flags)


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
