"""Tells the two passes of the hour that clocks repeat apart, by each line's order in a file."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from defectwatch.events import Events
from defectwatch.input.files.read_rows import EARLIER, LATER, ReadRows

_JITTER_S = 60.0  # rows may be this far out of order without a clock having changed
_NIGHT_S = 86_400.0


def steps_back(events: Events) -> int:
    """How many more of the lines' steps from one event to the next go back in time than forth."""
    order = np.argsort(events.line, kind="stable")
    steps_s = np.diff(events.time_s[order])[np.diff(events.line[order]) == 0]
    return int((steps_s < 0).sum() - (steps_s > 0).sum())


@dataclass
class _Hour:
    """One line's rows in one repeated hour. A step is its length, and the place where it ends."""

    rows: int = 0
    are_whole: bool = True
    last_s: float = 0
    last_place: int = -1
    longest_back: tuple[float, int] = (0, 0)
    longest_forth: tuple[float, int] = (0, 0)

    def note(self, time_s: float, place: int, is_whole: bool) -> None:
        if self.rows:
            self.longest_back = max(self.longest_back, (self.last_s - time_s, place))
            self.longest_forth = max(self.longest_forth, (time_s - self.last_s, place))
        self.rows += 1
        self.are_whole &= is_whole
        self.last_s, self.last_place = time_s, place

    def is_later(self, place: int, newest_first: bool) -> bool:
        """The clocks changed at the longest step against the file's direction."""
        step_s, turn = self.longest_forth if newest_first else self.longest_back
        if step_s <= _JITTER_S:
            no_step = self.longest_back[0] == self.longest_forth[0] == 0
            if not (no_step and self.rows == 2 and self.are_whole):
                return False
            turn = self.last_place  # an hourly log, which shows 02:00 twice
        return place < turn if newest_first else place >= turn


class RepeatedHours:
    """`note` all of a file's rows in its own order, and then `settle` those that were in doubt."""

    def __init__(self) -> None:
        self._steps_back = 0
        self._hours: dict[tuple[str, float, bool, bool], _Hour] = defaultdict(_Hour)
        self._nights: list[float] = []

    def note(self, part: ReadRows) -> None:
        events = part.events
        self._steps_back += steps_back(events)
        if events.or_later_s is None:
            return
        numbers = [events.count, events.size, *([] if events.good is None else [events.good])]
        is_whole = ((~np.isnan(numbers)).sum(axis=0) >= 2) & (events.panel is None)
        is_whole |= events.in_parts  # as each count has an `_Hour` of its own
        places = part.rows["place"][events.row]
        for i in events.or_later_s.nonzero()[0].tolist():
            self._hour(events, i).note(float(events.time_s[i]), int(places[i]), bool(is_whole[i]))

    def settle(self, part: ReadRows) -> ReadRows:
        rows, events = part.rows, part.events
        if events.or_later_s is None:
            return part
        for i in events.or_later_s.nonzero()[0].tolist():
            row = rows[events.row[i]]
            if not row["pick"]:  # the items of one message go together
                is_later = self._hour(events, i).is_later(row["place"], self._steps_back > 0)
                row["pick"] = LATER if is_later else EARLIER
                row["time_s"] += events.or_later_s[i] * is_later
        time_s = events.time_s + events.or_later_s * (rows["pick"][events.row] == LATER)
        return part._replace(events=structs.replace(events, time_s=time_s, or_later_s=None))

    def _hour(self, events: Events, index: int) -> _Hour:
        time_s = float(events.time_s[index])
        night = next((night for night in self._nights if abs(night - time_s) < _NIGHT_S), None)
        if night is None:
            self._nights.append(night := time_s)
        # A long table may list one count after the other, and go through the hour for each.
        is_size = events.in_parts and not math.isnan(events.size[index])
        is_count = events.in_parts and not math.isnan(events.count[index])
        return self._hours[events.lines[events.line[index]], night, is_size, is_count]
