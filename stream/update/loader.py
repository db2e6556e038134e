"""Fetches from the store what a batch needs and the cache lacks."""

from collections.abc import Callable

from msgspec import structs

from defectwatch.controls import Ack, Reset
from defectwatch.engine.counting import Record
from defectwatch.engine.history import History
from defectwatch.engine.repeats import RecentIds
from defectwatch.events import Events
from defectwatch.settings.load import Settings
from state.forms.ids import StoredIds
from state.forms.lines import read_lines
from state.store import Store
from stream.sources.source import Batch, Share
from stream.update.cache import LineCache

_ALL = Share()


class Loader:
    def __init__(self, store: Store, id_window: int, clock: Callable[[], float]) -> None:
        self._store = store
        self._clock = clock
        self._next_adoption_s = 0.0
        self._shares: dict[str, Share] = {}  # of each source
        self._ids = StoredIds(store, RecentIds(id_window))  # too large to load anew for each cache

    def new_cache(self, settings: Settings, history: History) -> LineCache:
        self._ids.doubt()
        return LineCache(settings, history, self._ids)

    def load_for(self, batch: Batch, cache: LineCache, now_s: float) -> list[Record]:
        """Lines that were stored under other settings are judged again, which may give records."""
        share = self._share_of(batch)
        cache.ticks_for = share.includes
        names: set[str] = set()
        with_ids: set[str] = set()
        for parcel in batch.parcels:
            match parcel.item:
                case Events(lines=lines, may_have_ids=may_have_ids):
                    names.update(lines)
                    with_ids.update(lines if may_have_ids else ())
                case Reset(line=line) | Ack(line=line):
                    names.add(line)
        records = self._load(cache, cache.plant.lines.missing(names), _ALL, now_s)
        if batch.has_tick:
            records += self._adopt_idle_lines(batch.source, share, cache, now_s)
        # After the states: if another worker commits in between, their versions show it.
        self._ids.load(self._ids.doubted(with_ids))
        return records

    def _share_of(self, batch: Batch) -> Share:
        """A source can say nothing of the lines that come from another."""
        self._shares[batch.source] = share = batch.share
        for source, other in self._shares.items():
            if source != batch.source:
                share = structs.replace(share, others=share.others | other.own | other.others)
        return share

    def _load(self, cache: LineCache, names: list[str], share: Share, now_s: float) -> list[Record]:
        records = []
        for stored in read_lines(self._store, names):
            wanted = {name: line for name, line in stored.items() if share.includes(line.home)}
            records += cache.load(wanted, now_s).records
        if names:
            cache.plant.lines_elsewhere = self._store.line_count() - cache.stored_count
        return records

    def _adopt_idle_lines(
        self, source: str, share: Share, cache: LineCache, now_s: float
    ) -> list[Record]:
        """Lines that get no events must still go silent, and follow changed settings."""
        if source in cache.adopted_for or now_s < self._next_adoption_s:
            return []
        names = cache.plant.lines.missing(self._store.versions())
        records = self._load(cache, names, share, now_s)
        cache.adopted_for.add(source)
        # Workers that keep conflicting forget often, so scans get a twentieth of the time at most.
        self._next_adoption_s = now_s + 20 * (self._clock() - now_s)
        return records
