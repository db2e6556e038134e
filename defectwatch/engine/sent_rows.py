"""The rows of files: their ids, and what their files' marks add to the verdicts on those ids."""

import math
from functools import partial

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from defectwatch.engine.clocks import LATE
from defectwatch.engine.files import MAX_FILES, FileMark, OpenRow, grew_into, with_file
from defectwatch.engine.lines import Lines, Slots
from defectwatch.engine.repeats import CHANGED, NEW, REPEAT, TOO_OLD, RecentIds
from defectwatch.events import Events
from defectwatch.sent import AGAIN, Stamp, read_stamp

EDITED = TOO_OLD + 1  # a further verdict


class SentRows:
    """Make one, sift its `ids` with its `doubtful_s`, and give the verdicts to `judge`."""

    def __init__(
        self,
        lines: Lines,
        recent: RecentIds,
        events: Events,
        slots: Slots,
        doubtful_s: NDArray[np.float64],
    ) -> None:
        assert events.sent is not None
        self._lines, self._recent, self._events = lines, recent, events
        self._given: set[tuple[int, int]] = set()  # each slot and id so far, still to be sifted
        self.doubtful_s = doubtful_s
        self._by_text = np.zeros(len(events), bool)
        self._if_unknown = np.full(len(events), TOO_OLD, np.int8)
        self._to_note: list[tuple[int, int, Stamp]] = []  # event, slot and stamp
        self._has_forgotten = (lines.forgotten_s(slots) > 0)[events.line].tolist()
        self._times_s = events.time_s.tolist()
        ids = [0] * len(events) if events.id is None else events.id.tolist()
        items = [0] * len(events) if events.item is None else events.item.tolist()
        rows = zip(events.sent.tolist(), slots[events.line].tolist(), items, strict=True)
        for event, (text, slot, item) in enumerate(rows):
            if text:
                ids[event] = self._identify(event, text, slot, item, ids[event])
        self.ids = np.array(ids, np.uint64)

    def _identify(self, event: int, text: str, slot: int, item: int, own_id: int) -> int:
        lines, stamp, is_again = self._lines, read_stamp(text), text.startswith(AGAIN)
        if stamp and stamp.file and not is_again:
            has_counted = partial(self._has_counted, slot)
            files = with_file(lines.notes(slot).files, stamp, stamp.file, has_counted)
            lines.note(slot, files=files)
        marks = lines.notes(slot).files
        mark = marks.get(stamp.version) if stamp else None
        if is_again or (mark and not own_id and len(marks) < MAX_FILES):
            self.doubtful_s[event] = math.inf  # however old, it is known not to have been counted
        if stamp and mark and not is_again:
            self._apply_mark(event, slot, stamp, mark, bool(own_id))
        if own_id or not stamp:
            return own_id
        self._by_text[event] = True
        self._given.add((slot, key := _id_of((mark or stamp).origin, stamp.row, item)))
        return key

    def _has_counted(self, slot: int, origin: str, row: int) -> bool:
        key, ids = _id_of(origin, row), self._recent.of(self._lines.name(slot))
        return (slot, key) in self._given or ids.has(key, self._recent.window)

    def _apply_mark(
        self, event: int, slot: int, stamp: Stamp, mark: FileMark, has_id: bool
    ) -> None:
        was_open = mark.open_row is not None and mark.open_row.place == stamp.place
        if was_open or stamp.is_last or (mark.file.is_open and stamp.place == mark.file.rows):
            self._to_note.append((event, slot, stamp))
        if was_open:
            return
        period = mark.settled_period
        is_settled = period and period.holds(self._times_s[event], stamp.turn)
        if self._has_forgotten[event] and stamp.place <= mark.counted:
            self.doubtful_s[event], self._if_unknown[event] = -math.inf, REPEAT
        elif not has_id and (stamp.place <= mark.settled or is_settled):
            self.doubtful_s[event], self._if_unknown[event] = -math.inf, EDITED

    def judge(self, verdicts: NDArray[np.int8]) -> Events:
        """Mend `verdicts`. In the events, a row that was half written becomes the rest of it."""
        np.copyto(verdicts, self._if_unknown, where=verdicts == TOO_OLD)
        verdicts[self._by_text & (verdicts == CHANGED)] = REPEAT  # only the mapping has changed
        for event, slot, stamp in self._to_note:
            marks = self._lines.notes(slot).files
            if mark := marks.get(stamp.version):
                open_row = self._judge_open_row(event, mark, stamp.place, verdicts)
                counted = mark.file.rows if stamp.is_last else mark.counted
                mark = structs.replace(mark, open_row=open_row, counted=counted)
                self._lines.note(slot, files=marks | {stamp.version: mark})
        return self._events

    def _judge_open_row(
        self, event: int, mark: FileMark, place: int, verdicts: NDArray[np.int8]
    ) -> OpenRow | None:
        """Returns the row that is open from now on."""
        old, row = mark.open_row, _as_open_row(self._events, event, place)
        if old and old.place == place and verdicts[event] != REPEAT:
            if old == row:
                verdicts[event] = REPEAT
            elif grew_into(old, row):
                verdicts[event], self._events = NEW, _with_the_rest(self._events, event, old)
                return row
            elif place > 1 and verdicts[event] == NEW:  # a first row may be another file's
                verdicts[event] = EDITED
        is_open = mark.file.is_open and place == mark.file.rows
        return row if is_open and verdicts[event] == NEW else old


def _id_of(origin: str, row: int, item: int = 0) -> int:
    return xxh3_64_intdigest(f"{origin} {row} {item}".encode())


def _as_open_row(events: Events, event: int, place: int) -> OpenRow:
    is_dated = events.dated is None or events.dated[event]
    good = math.nan if events.good is None else events.good[event]
    numbers = (events.count[event], events.size[event], good, events.time_s[event] * is_dated)
    return OpenRow(place, *np.fmax(numbers, 0).tolist())


def _with_the_rest(events: Events, event: int, old: OpenRow) -> Events:
    """What the row lacked goes into the totals alone. A counter's reading stands as it is."""
    if events.cumulative or events.order is None:
        return events
    count, size, order = events.count.copy(), events.size.copy(), events.order.copy()
    count[event], size[event], order[event] = count[event] - old.count, size[event] - old.size, LATE
    typed = [each for each in events.typed if each.event != event]
    return structs.replace(events, count=count, size=size, order=order, typed=typed)
