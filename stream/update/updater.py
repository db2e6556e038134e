"""Applies batches to the lines and commits them, so that each event counts exactly once."""

import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from defectwatch.engine.history import History
from defectwatch.engine.plant import Outcome
from defectwatch.input.rejects import rejects_of
from defectwatch.records import Action, Alert, Estimate, Reject
from state import keys
from state.forms.outbox import encode_entry
from state.store import TURN, Commit, ConflictError, Enqueue
from stream.publish.sink import Sink
from stream.sources.source import Batch
from stream.update.cache import LineCache
from stream.update.loader import Loader
from stream.update.numbering import Numbering
from stream.update.shared_settings import SharedSettings
from stream.worker import Worker


class Committed(NamedTuple):
    """What a whole batch gave."""

    outcomes: list[Outcome]  # one for each parcel
    records: list[Alert | Action]
    rejects: list[Reject]

    @property
    def accepted(self) -> int:
        return sum(outcome.accepted for outcome in self.outcomes)

    @property
    def repeats(self) -> int:
        return sum(outcome.repeats for outcome in self.outcomes)


class TryAgainError(Exception):
    """Nothing was written. The same batch can be offered again in a moment."""


class Updater:
    def __init__(self, worker: Worker, sink: Sink, clock: Callable[[], float] = time.time) -> None:
        self._store = worker.store
        self._worker = worker.name
        self._sink = sink
        self._clock = clock
        self._settings = SharedSettings(worker.store, worker.settings)
        self._loader = Loader(worker.store, worker.settings.service.id_window, clock)
        self._history = History()
        self._numbering = Numbering()
        self._cache: LineCache | None = None  # None while in doubt
        self._parts_read: dict[str, frozenset[str]] = {}  # of each source
        self._conflicts = 0
        self._unconfirmed: tuple[Batch, Committed] | None = None

    def commit(self, batch: Batch) -> Committed | None:
        """One attempt. None means that the source must resume from the stored offsets.

        A crash before step 5 leaves the store as it was, and the batch is read again. After step 5
        the stored offsets are past the batch, and its records wait in the outbox.
        """
        # 1. After anything unexpected, forget all lines and see where the store stands. Offsets
        #    and lines need not be read together, as step 5 checks both.
        cache, self._cache = self._cache, None  # until step 5 succeeds
        if cache is None or self._is_outdated(cache, batch):
            offsets = self._store.offsets()
            if any(offsets.get(part, b"") != start for part, start in batch.starts.items()):
                return self._if_only_the_reply_was_lost(batch, offsets)
            self._take_turn_after_conflict()
            cache = self._loader.new_cache(self._settings.in_force(), self._history)
        self._parts_read[batch.source] = frozenset(batch.starts)
        # 2. Wait for the sink, so that what it holds stays bounded.
        self._sink.check_room(self._store)
        # 3. Count. From here until the store answers, memory is ahead of it.
        committed = self._count(batch, cache)
        # 4. Gather states, offsets, records, ids, history and the archive's entry.
        commit = self._gather(batch, cache, committed)
        # 5. Write all of it, if nothing that was read has changed.
        self._unconfirmed = (batch, committed)
        try:
            self._store.commit(commit)
        except ConflictError as conflict:
            self._unconfirmed = None
            self._conflicts += 1
            raise TryAgainError(str(conflict)) from conflict
        cache.note_committed(commit)
        self._cache, self._conflicts, self._unconfirmed = cache, 0, None
        return committed

    def _is_outdated(self, cache: LineCache, batch: Batch) -> bool:
        if self._parts_read.get(batch.source) != frozenset(batch.starts):
            return True
        # A tick changes lines but no offset, so a failover can undo it unseen. Ticks look.
        return batch.has_tick and cache.has_lost_writes(self._store)

    def _if_only_the_reply_was_lost(
        self, batch: Batch, offsets: Mapping[str, bytes]
    ) -> Committed | None:
        unconfirmed, self._unconfirmed = self._unconfirmed, None
        self._conflicts = 0
        self._store.release(TURN, self._worker)
        expected = {**batch.starts, **batch.ends}
        if unconfirmed and unconfirmed[0] is batch and expected.items() <= offsets.items():
            return unconfirmed[1]
        return None

    def _take_turn_after_conflict(self) -> None:
        """Workers that share lines would otherwise go on undoing each other's work."""
        duration_s = min(10, 2 * self._conflicts)
        if self._conflicts and not self._store.lease(TURN, self._worker, duration_s):
            raise TryAgainError("another worker has the turn")

    def _count(self, batch: Batch, cache: LineCache) -> Committed:
        now_s = self._clock()
        records = self._loader.load_for(batch, cache, now_s)
        outcomes, rejects = [], list[Reject]()
        for parcel in batch.parcels:
            outcomes.append(outcome := cache.apply(parcel, now_s))
            records += outcome.records
            rejects += outcome.rejects
            if parcel.origin:
                counted = outcome.accepted_events
                rejects += rejects_of(outcome.problems, counted, parcel.origin.reject)
        return Committed(outcomes, [r for r in records if not isinstance(r, Estimate)], rejects)

    def _gather(self, batch: Batch, cache: LineCache, committed: Committed) -> Commit:
        states = cache.take_changed_lines()
        numbered = self._numbering.numbered(
            batch, committed.outcomes, cache.plant.lines, self._clock()
        )
        reused = {batch.series_of(part): offset for part, offset in batch.reused.items()}
        writes = self._sink.writes(committed.records, committed.rejects, numbered, reused)
        first = [Enqueue(keys.OUTBOX, encode_entry(batch.outgoing))] if batch.outgoing else []
        return Commit(
            worker=self._worker,
            read_generation=self._settings.generation,
            read_offsets=batch.starts,
            read_versions={name: cache.version_of(name) for name in states},
            version=os.urandom(8),
            states=states,
            offsets=batch.ends,
            appends=writes.appends + cache.take_new_ids_and_history(),
            enqueues=first + writes.enqueues,
            mark=self._sink.publishes_estimates,
        )
