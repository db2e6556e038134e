"""Remembers each line's latest event ids, so that a repeated event counts once."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numba import njit
from numpy.typing import NDArray

from defectwatch.events import Events

MAX_IDS_HELD = 10_000_000  # 80 MB; past it, every line's window is halved
MIN_WINDOW = 100
# Lines of one pace outgrow their stored windows together, which would make one huge commit.
_IDS_REWRITTEN_AT_ONCE = 300_000

ID = np.dtype("<u8")
_NONE = np.zeros(0, ID)


class RecentIds:
    """For each line, the 64-bit hashes of its last `window` ids, oldest first."""

    def __init__(self, window: int) -> None:
        self.window = window
        self._ids: dict[str, NDArray[np.uint64]] = {}
        self._held = 0
        self._unsaved: dict[str, int] = {}
        self._stored: dict[str, int] = {}

    def missing(self, names: Iterable[str]) -> list[str]:
        return list(set(names).difference(self._ids))

    def load(self, stored: Mapping[str, bytes]) -> None:
        for name, data in stored.items():
            ids = np.frombuffer(data, ID)
            self._stored[name] = len(ids)
            self._keep(name, ids[-self.window :].copy())

    def first_sightings(self, events: Events) -> NDArray[np.bool_]:
        """Which events are not repeats. Their ids are remembered."""
        fresh = np.ones(len(events), bool)
        if events.id is None:
            return fresh
        by_line = np.argsort(events.line, kind="stable")
        ends = np.cumsum(np.bincount(events.line, minlength=len(events.lines))).tolist()
        for name, start, end in zip(events.lines, [0, *ends], ends, strict=False):
            if end > start:
                ids, added = _sift(
                    self._ids.get(name, _NONE), events.id, by_line[start:end], self.window, fresh
                )
                if added:
                    self._keep(name, ids)
                    self._unsaved[name] = self._unsaved.get(name, 0) + added
        while self._held > MAX_IDS_HELD and self.window > MIN_WINDOW:
            self.window = max(MIN_WINDOW, self.window // 2)
            for name, ids in self._ids.items():
                self._keep(name, ids[-self.window :].copy())
        return fresh

    def take_unsaved(self) -> Iterator[tuple[str, bytes, bool]]:
        """(line, new ids, whether they replace those stored), since the last call."""
        unsaved, self._unsaved = self._unsaved, {}
        allowance = _IDS_REWRITTEN_AT_ONCE
        for name, added in unsaved.items():
            ids = self._ids[name]
            stored = self._stored.get(name, 0) + added
            replace = added >= len(ids)
            if stored > 2 * self.window and allowance > 0:
                replace, allowance = True, allowance - len(ids)
            self._stored[name] = len(ids) if replace else stored
            yield name, (ids if replace else ids[-added:]).tobytes(), replace

    def _keep(self, name: str, ids: NDArray[np.uint64]) -> None:
        self._held += len(ids) - len(self._ids.get(name, _NONE))
        self._ids[name] = ids


@njit(cache=True)
def _sift(
    recent: NDArray[np.uint64],
    ids: NDArray[np.uint64],
    rows: NDArray[np.intp],
    window: int,
    fresh: NDArray[np.bool_],
) -> tuple[NDArray[np.uint64], int]:
    """Clear `fresh` for each of one line's `rows` whose id is in the window at that moment.

    Only the incoming ids go into a hash table. Scanning the window past it costs little, and
    spares every line a table of its own.
    """
    size = 512
    while size < 4 * len(rows):
        size *= 2
    table = np.zeros(size, np.uint64)
    last_seen = np.full(size, -window - 1)
    for row in rows:
        table[_place(table, ids[row])] = ids[row]
    for position in range(len(recent)):
        last_seen[_place(table, recent[position])] = position
    added = np.empty(len(rows), np.uint64)
    count = 0
    for row in rows:
        if ids[row] == 0:
            continue
        place = _place(table, ids[row])
        if last_seen[place] >= len(recent) + count - window:
            fresh[row] = False
        else:
            last_seen[place] = len(recent) + count
            added[count] = ids[row]
            count += 1
    if len(recent) == window and count < window:
        # In place, as ever new arrays of this size would fragment the heap.
        for position in range(window - count):
            recent[position] = recent[position + count]
        recent[window - count :] = added[:count]
        return recent, count
    kept_from = max(0, len(recent) + count - window)
    return np.concatenate((recent[kept_from:], added[max(0, count - window) : count])), count


@njit(cache=True)
def _place(table: NDArray[np.uint64], key: np.uint64) -> int:
    """Where `key` is in the table, or else the empty place where it would go."""
    mask = len(table) - 1
    place = np.int64(key >> np.uint64(1)) & mask
    while table[place] != 0 and table[place] != key:
        place = (place + 1) & mask
    return int(place)
