"""The lines that a worker has met, in memory, and what it takes to write them back."""

from collections.abc import Callable, Mapping

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from defectwatch.engine.history import TIERS, History
from defectwatch.engine.lines import Slots
from defectwatch.engine.plant import Outcome, Plant
from defectwatch.events import Tick
from defectwatch.settings.load import Settings
from state import keys
from state.forms.arrays import POINTS
from state.forms.ids import StoredIds
from state.forms.lines import StoredLine, encode_line
from state.store import Append, Commit, Store
from stream.sources.source import Parcel


class LineCache:
    """Trusted until a commit says otherwise. Then it is thrown away whole."""

    def __init__(self, settings: Settings, history: History, ids: StoredIds) -> None:
        history.take_unsaved()  # of the cache before this one
        self.plant = Plant(settings, history=history)
        self.plant.recent_ids, self._ids = ids.recent, ids
        self.ticks_for: Callable[[str], bool] = lambda _: True  # of a home
        self.adopted_for: set[str] = set()  # the sources whose idle lines have been loaded
        self._history = history
        self._versions: dict[str, bytes] = {}
        self._homes: NDArray[np.object_] = np.zeros(0, object)  # by slot
        self._last_written: str | None = None

    def version_of(self, name: str) -> bytes:
        """Empty for a line that is not in the store."""
        return self._versions.get(name, b"")

    @property
    def stored_count(self) -> int:
        return len(self._versions)

    def load(self, stored: Mapping[str, StoredLine], now_s: float) -> Outcome:
        self._versions.update((name, line.version) for name, line in stored.items())
        outcome = self.plant.load({name: line.state for name, line in stored.items()}, now_s)
        slots = self.plant.lines.slots_of(list(stored))
        self._all_homes()[slots] = [line.home for line in stored.values()]
        return outcome

    def _all_homes(self) -> NDArray[np.object_]:
        if len(self._homes) < len(self.plant.lines):
            self._homes = np.append(self._homes, np.full(len(self.plant.lines), "", object))
        return self._homes

    def apply(self, parcel: Parcel, now_s: float) -> Outcome:
        item = parcel.item
        if isinstance(item, Tick):
            item = structs.replace(item, speaks_for=self._are_ticked)
        outcome = self.plant.apply(item, now_s)
        outcome.problems = sorted(parcel.problems + outcome.problems)
        if parcel.origin and (events := outcome.accepted_events) and outcome.slots is not None:
            last_row = np.full(len(events.lines), -1)
            np.maximum.at(last_row, events.line, events.row)
            moved = last_row >= 0
            self._all_homes()[outcome.slots[moved]] = parcel.origin.homes(last_row[moved])
        return outcome

    def _are_ticked(self, slots: Slots) -> NDArray[np.bool_]:
        return np.fromiter(map(self.ticks_for, self._all_homes()[slots]), bool, len(slots))

    def take_changed_lines(self) -> dict[str, bytes]:
        changed = self.plant.lines.take_changed()
        homes = self._all_homes()[self.plant.lines.slots_of(list(changed))].tolist()
        return dict(zip(changed, map(encode_line, homes, changed.values()), strict=True))

    def take_new_ids_and_history(self) -> list[Append]:
        appends = self._ids.take_unsaved()
        line_count = len(self.plant.lines) + self.plant.lines_elsewhere
        share = min(1, keys.LINES_WITH_FULL_HISTORY / max(1, line_count))
        for (tier, line), points in self._history.take_unsaved().items():
            keep = 1 + int(TIERS[tier].points * share)
            chunks = list(map(POINTS.encode, points[-keep:]))
            appends.append(Append(keys.history_log(tier, line), chunks, keep))
        return appends

    def note_committed(self, commit: Commit) -> None:
        self._versions.update(dict.fromkeys(commit.states, commit.version))
        self._last_written = next(iter(commit.states), self._last_written)

    def has_lost_writes(self, store: Store) -> bool:
        """Whether the store no longer has a line as it was last written."""
        if self._last_written is None:
            return False
        stored = store.load([self._last_written]).get(self._last_written)
        return stored is None or stored.version != self._versions[self._last_written]
