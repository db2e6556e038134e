"""What each line's rows in a file look like, by which the line knows them in another file."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from defectwatch.engine.clocks import TOLERANCE_S
from defectwatch.events import Events
from defectwatch.input.zones import is_midnight
from defectwatch.sent import MAX_LANDMARKS, Period

_EVENT = np.dtype(
    [
        ("row", np.int64),  # in the order of sending
        ("time_s", np.float64),
        ("line", np.int32),
        ("count", np.float32),  # these two are only compared with their neighbours'
        ("size", np.float32),
    ]
)


class Outline(NamedTuple):
    first_row: int  # of those that are sent
    last_row: int
    period: Period | None
    past_period: Period | None
    landmarks: list[list[tuple[float, int]]]  # at either end: the time and the row of each


class Outlines:
    """`add` each block's events. Then `finish` gives each line's outline."""

    def __init__(self, zone: str | None) -> None:
        self._zone = zone
        self._codes: dict[str, int] = {}
        self._parts: list[NDArray[Any]] = []
        self._dates_s: set[float] = set()

    def may_be_a_date(self, time_s: float) -> bool:
        return time_s in self._dates_s or is_midnight(time_s, self._zone)

    def add(self, events: Events, first_row: int) -> None:
        if events.is_date is not None:
            self._dates_s.update(events.time_s[events.is_date].tolist())
        codes = [self._codes.setdefault(name, len(self._codes)) for name in events.lines]
        self._parts.append(part := np.empty(len(events), _EVENT))
        part["row"], part["time_s"] = events.row + first_row, events.time_s
        part["line"] = np.array(codes, np.int32)[events.line]
        good = 0 if events.good is None else np.nan_to_num(events.good)
        part["count"] = np.nan_to_num(events.count)
        part["size"] = np.where(np.isnan(events.size), part["count"] + good, events.size)

    def finish(
        self, places: NDArray[np.int64], skip: int
    ) -> tuple[list[Outline], NDArray[np.int32]]:
        """Also, for each row, how many of its line and time have an earlier place."""
        events, self._parts = np.concatenate(self._parts), []
        events = events[np.lexsort((places[events["row"]], events["time_s"], events["line"]))]
        present_s = time.time() + TOLERANCE_S
        outlines, turns = [], np.zeros(len(places), np.int32)
        for own in _by_line(events):
            dated = own[own["time_s"] > 0]
            times_s = dated["time_s"]
            turns[dated["row"]] = np.arange(len(dated)) - np.searchsorted(times_s, times_s)
            periods = _period(times_s), _period(times_s[times_s <= present_s])
            if len(sent := own["row"][own["row"] >= skip]):
                rows = int(sent.min()), int(sent.max())
                outlines.append(Outline(*rows, *periods, self._landmarks(dated, places)))
        return outlines, turns

    def _landmarks(
        self, dated: NDArray[Any], places: NDArray[np.int64]
    ) -> list[list[tuple[float, int]]]:
        """Rows that are alone at their time, and count otherwise than the row before.

        Another station's file is unlikely to have the very same, as it might with a run of passes.
        """
        times_s = dated["time_s"]
        if len(dated) == 1 and (dated["size"][0] == 1 or self.may_be_a_date(times_s[0])):
            return []  # one board's file, or one shift's with only its date
        is_apart = np.diff(times_s, prepend=-np.inf, append=np.inf) > 0
        differs = (np.diff(dated["count"], prepend=0) != 0) | (
            np.diff(dated["size"], prepend=1) != 0
        )
        chosen = dated[is_apart[:-1] & is_apart[1:] & differs]
        in_file = chosen[np.argsort(places[chosen["row"]])][["time_s", "row"]]
        ends = [in_file] if len(in_file) <= MAX_LANDMARKS else [in_file, in_file[::-1]]
        return [end[:MAX_LANDMARKS].tolist() for end in ends]


def _period(times_s: NDArray[np.float64]) -> Period | None:
    if not len(times_s):
        return None
    return Period(times_s.item(0), times_s.item(-1), int((times_s == times_s[-1]).sum()))


def _by_line(events: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return filter(len, np.split(events, np.diff(events["line"]).nonzero()[0] + 1))
