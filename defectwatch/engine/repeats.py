"""Remembers each line's latest event ids, so that a repeated event counts once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from defectwatch.engine.clocks import TOLERANCE_S
from defectwatch.events import Events
from defectwatch.tracking.compiling import allocating_entry_point, compiled

MAX_IDS_HELD = 10_000_000  # past it, every line's window is halved
_USUAL_WINDOW = 10_000  # the halving stops here on its way down
_MIN_WINDOW = 100

# What an event with an id turns out to be.
NEW, REPEAT, CHANGED, TOO_OLD = range(4)

# `content` is 0 where it is not known, and `time_s` is 1 where the event had none to go by.
ID = np.dtype([("id", "<u8"), ("content", "<u4"), ("time_s", "<u4")])
# A dated counter reading needs no id. Its time and values make one, and its content is its time.
_OF_AN_EVENT = np.uint64(1)  # the bit of `content` that is clear in those

# An entry of an index is 8 bits of the id, and then 1 more than its record's position.
_POSITION_BITS = 24
_POSITION = 2**_POSITION_BITS - 1
_MOST_AT_ONCE = 2**20  # so that a position always fits


class _Run(NamedTuple):
    """Records come as plain words, as Numba is slow to take an array of records from Python."""

    words: NDArray[np.uint64]
    rows: NDArray[np.intp]  # line by line
    doubtful_s: NDArray[np.float64]
    verdicts: NDArray[np.int8]


class IdWindow:
    """One line's ids, oldest first, with an index into them. It holds at least its window."""

    def __init__(self) -> None:
        self.end = 0  # how many it has been given
        self.saved_end = 0
        self.forgotten_s = 0.0
        self._records: NDArray[np.void] = np.zeros(0, ID)
        self._words = self._records.view(np.uint64)
        self._index: NDArray[np.uint32] = np.zeros(1, np.uint32)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def has(self, key: int, window: int) -> bool:
        return _has(self._words, self._index, np.uint64(key), self._length - window)

    def since(self, end: int) -> NDArray[np.void]:
        """Those that came after it had been given `end`, as far as it still has them."""
        return self._records[max(0, self._length - (self.end - end)) : self._length]

    def rewrite(self, end: int, records: NDArray[np.void], window: int) -> None:
        """Put saved `records` in the place of all that came after `end`."""
        kept = max(0, self._length - (self.end - end))
        _remove(self._words, self._index, kept, self._length)
        self._length = kept
        if kept + len(records) > len(self._records):
            self._make_room(len(records), window)
        _fill(self._records, self._length, records)
        _enter(self._words, self._index, self._length, self._length + len(records))
        self._length += len(records)
        self.end = self.saved_end = end + len(records)
        outside = self._records["time_s"][: max(0, self._length - window)]
        self.forgotten_s = max(self.forgotten_s if end else 0.0, float(outside.max(initial=0)))

    def sift(self, run: _Run, start: int, end: int, window: int) -> int:
        """Judge `run.rows[start:end]`, and remember the new ones. Returns their number."""
        if end - start > _MOST_AT_ONCE:
            middle = (start + end) // 2
            return self.sift(run, start, middle, window) + self.sift(run, middle, end, window)
        if self._length + end - start > len(self._records):
            self._make_room(end - start, window)
        added, self.forgotten_s = _sift(
            self._words, self._index, self._length, self.forgotten_s, window, start, end, *run
        )
        self._length += added
        self.end += added
        return added

    def shrink_to(self, window: int) -> None:
        if self._length > window:
            self._make_room(0, window)

    def _make_room(self, more: int, window: int) -> None:
        dropped = max(0, self._length - window)
        newest_dropped_s = float(self._records["time_s"][:dropped].max(initial=0))
        self.forgotten_s = max(self.forgotten_s, newest_dropped_s)
        kept = self._records[dropped : self._length]
        # Past the window the oldest go, and a little room is enough for that to be seldom.
        capacity = max(len(kept) + more, min(2 * len(kept) + 64, window + window // 8))
        if capacity != len(self._records):  # else in place, which keeps the heap in one piece
            self._records = np.empty(capacity, ID)
            self._words = self._records.view(np.uint64)
            self._index = np.empty(capacity + capacity // 4 + 1, np.uint32)
        self._length = len(kept)
        _fill(self._records, 0, kept)
        self._index[:] = 0
        _enter(self._words, self._index, 0, self._length)


class RecentIds:
    """Every line has the same window: `most`, or as much of it as the budget allows."""

    def __init__(self, most: int) -> None:
        self.window = most
        self._lines: dict[str, IdWindow] = {}
        self._held = 0
        self._unsaved: set[str] = set()

    def of(self, name: str) -> IdWindow:
        if name not in self._lines:
            self._lines[name] = IdWindow()
        return self._lines[name]

    def load(self, name: str, end: int, saved: bytes) -> None:
        """See `IdWindow.rewrite`."""
        ids = self.of(name)
        before = min(len(ids), self.window)
        ids.rewrite(end, np.frombuffer(saved, ID), self.window)
        self._held += min(len(ids), self.window) - before
        self._keep_to_budget()

    def sift(
        self,
        events: Events,
        doubtful_s: NDArray[np.float64],
        forgotten_s: NDArray[np.float64],
        now_s: float,
    ) -> NDArray[np.int8]:
        """Each event's verdict. An unknown id is too old if its `doubtful_s` is at or before the
        `forgotten_s` of its line, which is brought up to date."""
        verdicts = np.zeros(len(events), np.int8)
        ids = np.zeros(len(events), np.uint64) if events.id is None else events.id
        own_s = events.time_s
        if events.dated is not None:
            own_s = np.where(events.dated, own_s, np.nan)
        good = np.zeros(len(events)) if events.good is None else events.good
        incoming = _records(ids, events.count, events.size, good, own_s, events.cumulative, now_s)
        by_line = np.argsort(events.line, kind="stable")
        ends = np.cumsum(np.bincount(events.line, minlength=len(events.lines))).tolist()
        run = _Run(incoming.view(np.uint64), by_line, doubtful_s, verdicts)
        window, forgotten = self.window, forgotten_s.tolist()
        for line, (name, start, end) in enumerate(
            zip(events.lines, [0, *ends], ends, strict=False)
        ):
            if end > start:
                its = self.of(name)
                room, its.forgotten_s = window - len(its), max(its.forgotten_s, forgotten[line])
                if added := its.sift(run, start, end, window):
                    self._held += max(0, min(added, room))
                    self._unsaved.add(name)
                forgotten[line] = its.forgotten_s
        forgotten_s[:] = forgotten
        self._keep_to_budget()
        return verdicts

    def forgotten(self) -> tuple[list[str], list[float]]:
        return list(self._lines), [ids.forgotten_s for ids in self._lines.values()]

    def _keep_to_budget(self) -> None:
        while self._held > MAX_IDS_HELD and self.window > _MIN_WINDOW:
            floor = _USUAL_WINDOW if self.window > _USUAL_WINDOW else _MIN_WINDOW
            self.window = max(floor, self.window // 2)
            for ids in self._lines.values():
                ids.shrink_to(self.window)
            self._held = sum(map(len, self._lines.values()))

    def take_unsaved(self) -> Iterator[tuple[str, bytes]]:
        """Each line's new ids since the last call."""
        unsaved, self._unsaved = self._unsaved, set()
        for name in unsaved:
            ids = self._lines[name]
            new, ids.saved_end = ids.since(ids.saved_end), ids.end
            yield name, new.tobytes()


def _fill(records: NDArray[np.void], start: int, values: NDArray[np.void]) -> None:
    # NumPy copies records field by field, which is far slower than copying their bytes.
    records[start : start + len(values)].view(np.uint8)[:] = values.view(np.uint8)


@allocating_entry_point
def _records(
    ids: NDArray[np.uint64],
    count: NDArray[np.float64],
    size: NDArray[np.float64],
    good: NDArray[np.float64],
    time_s: NDArray[np.float64],
    are_readings: bool,
    now_s: float,
) -> NDArray[Any]:
    records: NDArray[Any] = np.zeros(len(ids), ID)
    for i in range(len(ids)):
        time_ms = np.floor(time_s[i] * 1000 + 0.5)
        content = _mixed(_mixed(_mixed(_mixed(np.uint64(1), time_ms), count[i]), size[i]), good[i])
        records[i].id, records[i].content = ids[i], content >> np.uint64(32) | _OF_AN_EVENT
        if are_readings and not ids[i] and time_ms >= 0:
            moment = _mixed(np.uint64(1), time_ms) >> np.uint64(32) | _OF_AN_EVENT
            records[i].id, records[i].content = content, moment ^ _OF_AN_EVENT
        is_usable = time_s[i] > 1 and not time_s[i] > now_s + TOLERANCE_S
        records[i].time_s = min(np.ceil(time_s[i]), 2**32 - 1) if is_usable else 1
    return records


@compiled
def _mixed(digest: np.uint64, number: float) -> np.uint64:
    bits = np.float64(-1.0 if np.isnan(number) else number + 0.0).view(np.uint64)
    digest = (digest ^ bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return np.uint64(digest ^ digest >> np.uint64(29))


@allocating_entry_point
def _sift(
    words: NDArray[np.uint64],
    index: NDArray[np.uint32],
    length: int,
    forgotten_s: float,
    window: int,
    start: int,
    stop: int,
    incoming_words: NDArray[np.uint64],
    rows: NDArray[np.intp],
    doubtful_s: NDArray[np.float64],
    verdicts: NDArray[np.int8],
) -> tuple[int, float]:
    records: NDArray[Any] = words.view(ID)
    incoming: NDArray[Any] = incoming_words.view(ID)
    end = length
    for row in rows[start:stop]:
        event = incoming[row]
        if event.id == 0:
            continue
        is_reading = not event.content & _OF_AN_EVENT
        place = _place(records, index, event.id, end - window)
        known = (index[place] & _POSITION) - 1
        if known >= 0:
            content = records[known].content
            is_same = not content or content == event.content
            # Under a clock that stands still, counters can come by the same values again.
            if not is_reading or event.content != records[end - 1].content:
                verdicts[row] = REPEAT if is_same else CHANGED
        elif doubtful_s[row] <= forgotten_s and not is_reading:
            verdicts[row] = TOO_OLD
        else:
            if end >= window:
                forgotten_s = max(forgotten_s, records[end - window].time_s)
            records[end] = event
            end += 1
            index[place] = _tag(event.id) | end
    return end - length, forgotten_s


@allocating_entry_point
def _has(words: NDArray[np.uint64], index: NDArray[np.uint32], key: np.uint64, oldest: int) -> bool:
    return bool(index[_place(words.view(ID), index, key, oldest)])


@allocating_entry_point
def _enter(words: NDArray[np.uint64], index: NDArray[np.uint32], start: int, end: int) -> None:
    records: NDArray[Any] = words.view(ID)
    for position in range(start, end):
        key = records[position].id
        index[_place(records, index, key, position)] = _tag(key) | position + 1


@allocating_entry_point
def _remove(words: NDArray[np.uint64], index: NDArray[np.uint32], start: int, end: int) -> None:
    """The newest first, which leaves the index just as it was before they were entered."""
    records: NDArray[Any] = words.view(ID)
    for position in range(end - 1, start - 1, -1):
        index[_place(records, index, records[position].id, position)] = 0


@compiled
def _tag(key: np.uint64) -> int:
    return int(np.int64(key & np.uint64(255)) << _POSITION_BITS)


@compiled
def _place(records: NDArray[Any], index: NDArray[np.uint32], key: np.uint64, oldest: int) -> int:
    """The entry of `key` at position `oldest` or later, or else the place where it would go."""
    place, tag = np.int64(key >> np.uint64(32)) * len(index) >> 32, _tag(key)
    while index[place]:
        entry = np.int64(index[place])
        position = (entry & _POSITION) - 1
        if entry - position - 1 == tag and position >= oldest and records[position].id == key:
            break
        place = np.int64(place + 1 if place + 1 < len(index) else 0)
    return int(place)
