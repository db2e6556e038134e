"""Fetches from the store what a batch needs and the cache lacks."""

from collections.abc import Callable

from defectwatch.controls import Ack, Reset
from defectwatch.engine.counting import Record
from defectwatch.events import Events
from state import keys
from state.forms.arrays import IDS
from state.forms.lines import read_lines
from state.store import Store, slices
from stream.sources.source import Batch, Share
from stream.update.cache import LineCache

_ALL = Share()


class Loader:
    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store = store
        self._clock = clock
        self._next_adoption_s = 0.0

    def load_for(self, batch: Batch, cache: LineCache, now_s: float) -> list[Record]:
        """Lines that were stored under other settings are judged again, which may give records."""
        names: set[str] = set()
        with_ids: set[str] = set()
        for parcel in batch.parcels:
            match parcel.item:
                case Events(lines=lines, id=ids):
                    names.update(lines)
                    with_ids.update(() if ids is None else lines)
                case Reset(line=line) | Ack(line=line):
                    names.add(line)
        records = self._load(cache, cache.plant.lines.missing(names), _ALL, now_s)
        if batch.has_tick:
            records += self._adopt_idle_lines(batch, cache, now_s)
        # After the states: if another worker commits in between, their versions show it.
        recent_ids = cache.plant.recent_ids
        for part in slices(list(filter(cache.version_of, recent_ids.missing(with_ids)))):
            logs = self._store.read_logs([keys.ids_log(name) for name in part])
            recent_ids.load(dict(zip(part, map(IDS.decode, logs), strict=True)))
        return records

    def _load(self, cache: LineCache, names: list[str], share: Share, now_s: float) -> list[Record]:
        records = []
        for stored in read_lines(self._store, names):
            wanted = {name: line for name, line in stored.items() if share.includes(line.home)}
            records += cache.load(wanted, now_s).records
        if names:
            cache.plant.lines_elsewhere = self._store.line_count() - cache.stored_count
        return records

    def _adopt_idle_lines(self, batch: Batch, cache: LineCache, now_s: float) -> list[Record]:
        """Lines that get no events must still go silent, and follow changed settings."""
        if batch.source in cache.adopted_for or now_s < self._next_adoption_s:
            return []
        names = cache.plant.lines.missing(self._store.versions())
        records = self._load(cache, names, batch.share, now_s)
        cache.adopted_for.add(batch.source)
        # Workers that keep conflicting forget often, so scans get a twentieth of the time at most.
        self._next_adoption_s = now_s + 20 * (self._clock() - now_s)
        return records
