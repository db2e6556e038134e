"""Keeps all lines in order, worst first, at a small share of the worker's time."""

import heapq
import math
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

import msgspec

from defectwatch.units import printable
from state import keys
from state.store import Store
from stream.view import LineView, View
from stream.web.board.pages import Area, Rank, ShownStatus, areas_of, rank, shown_status

# After reading every line, wait this many times as long as that took.
_REST = 30
_ALERTS_WATCHED = 500


class _OfLine(msgspec.Struct):
    line: str


_line_of = msgspec.json.Decoder(_OfLine).decode


class Ranking:
    """Between readings of every line, it follows the alert log, so that an alert never waits."""

    def __init__(self, store: Store, view: View, area_of: Callable[[str], str | None]) -> None:
        self._store = store
        self._view = view
        self._area_of = area_of
        self._ranks: dict[str, Rank] = {}
        self._statuses: dict[str, tuple[str | None, ShownStatus]] = {}  # with its area
        self._searched: dict[str, str] = {}
        self._alerts_seen: set[bytes] = set()
        self._all_due_s = -math.inf
        self._newest = (-math.inf, "")

    def refresh(self) -> None:
        (alerts,) = self._store.read_logs([keys.ALERTS], _ALERTS_WATCHED)
        if time.monotonic() >= self._all_due_s:
            started_s = time.thread_time()
            views = self._view.all()
            self._ranks, self._statuses, self._newest = {}, {}, (-math.inf, "")
            self.update(views)
            self._all_due_s = time.monotonic() + _REST * (time.thread_time() - started_s)
        else:
            alerted = {_line_of(alert).line for alert in set(alerts) - self._alerts_seen}
            self.update(self._view.read(list(alerted)).values())
        self._alerts_seen = set(alerts)

    def update(self, views: Iterable[LineView]) -> None:
        for view in views:
            estimate, name = view.estimate, view.estimate.line
            self._ranks[name] = rank(estimate, view.open_alerts)
            self._statuses[name] = (self._area_of(name), shown_status(estimate))
            self._newest = max(self._newest, (view.heard_s, name))
            if name not in self._searched:
                self._searched[name] = f"{_plain(name)} {printable(name).casefold()}"

    def statuses(self, area: str | None = None) -> dict[ShownStatus, int]:
        return Counter(status for its, status in self._statuses.values() if area in (None, its))

    def areas(self) -> list[Area]:
        return areas_of(Counter(self._statuses.values()))

    def newest_line(self) -> str:
        """The line that was heard from last, or "" if there is none."""
        return self._newest[1]

    def matching(
        self, search: str, status: ShownStatus | None, area: str | None = None
    ) -> list[str]:
        """The lines whose names hold every word of the search."""
        names = [
            name
            for name, (its_area, its) in self._statuses.items()
            if status in (None, its) and area in (None, its_area)
        ]
        for word in set(_plain(search).split()):
            names = [name for name in names if word in self._searched[name]]
        return names

    def worst(self, names: Iterable[str], count: int) -> list[str]:
        return heapq.nsmallest(count, names, self._ranks.__getitem__)


def _plain(text: str) -> str:
    """Without what the eye cannot tell: case, joiners, and the ways to encode one letter."""
    composed = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in composed if unicodedata.category(c) != "Cf")
