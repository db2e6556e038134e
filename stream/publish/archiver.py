"""The archiving agent's work: bring each commit's entry into the archive."""

import threading
import time
from abc import ABC, abstractmethod

import msgspec

from defectwatch.records import Action, Alert
from state import keys
from state.archive.archive import Step
from state.forms.archive_entry import ArchiveEntry, decode_archive_entry
from state.forms.lines import read_lines
from state.store import StoreUnavailableError
from stream.health import Health
from stream.worker import Worker

ENTRIES_AT_ONCE = 200
ROUND_S = 1.0  # one SQL commit takes all that has come in this time

_CATCHING_UP_S = 20

_decode_record = msgspec.json.Decoder(Alert | Action).decode


class Archiver(ABC):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._store, self._archive = worker.store, worker.archive
        # Apart from the worker's own, which is ready to count and alert without an archive.
        self._health = Health(worker.health.stopping)
        self._turn = threading.Lock()
        self._has_older_records = False
        self._started_s = time.time()
        self._lacks_the_past = False  # if it has not begun, and that is known at the start
        worker.archive.catch_up = self.catch_up
        if worker.store.line_count():
            worker.archive.while_empty_complete_from_s = self._started_s

    @abstractmethod
    def _take_some(self) -> bool:
        """Whether that was all."""

    def archive_what_is_due(self) -> None:
        is_done = False
        with self._health.surviving_outage("archiving"):
            while not (is_done or self._health.stopping.is_set()):
                is_done = self._take_a_turn()
        self._worker.metrics.archive_up.set(not self._health.troubles)

    def catch_up(self) -> None:
        """Before a report, which must not pass off a part of the counts as all of them."""
        self._catch_up(_CATCHING_UP_S)

    def _catch_up(self, within_s: float) -> None:
        deadline_s = time.monotonic() + within_s
        while not self._take_a_turn(within_s):
            if time.monotonic() > deadline_s:
                raise StoreUnavailableError("the archive is catching up: try again in a moment")

    def _take_a_turn(self, within_s: float = -1) -> bool:
        if not self._turn.acquire(timeout=within_s):
            return False
        try:
            if not self._has_older_records:
                self._add_older_records()
            return self._take_some()
        finally:
            self._turn.release()

    def _add_older_records(self) -> None:
        """The store's alert history may reach further back than an archive that is new."""
        if not (progress := self._archive.progress()).began_s:
            logs = self._store.read_logs([keys.ACTIONS, keys.ALERTS])
            records = [_decode_record(record) for log in logs for record in log]
            has_gap = self._lacks_the_past and not progress.complete_from_s
            step = Step(progress.position, progress.position, has_gap=True) if has_gap else None
            self._archive.add([ArchiveEntry(self._started_s, records)], step)
        self._has_older_records = True

    def close(self) -> None:
        if not self._health.troubles:
            with self._health.surviving_outage("archiving"):
                self._catch_up(ROUND_S)


class QueueArchiver(Archiver):
    """Straight from the store, where entries wait for as long as the archive is down."""

    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        slices = read_lines(self._store, list(self._store.versions()))
        has_counted = any(line.state.facts.seq for each in slices for line in each.values())
        waiting = self._store.peek(keys.ARCHIVE, 1)
        self._lacks_the_past = has_counted and not waiting

    def _take_some(self) -> bool:
        entries = self._store.peek(keys.ARCHIVE, ENTRIES_AT_ONCE)
        if entries:
            self._archive.add(decode_archive_entry(entry.data) for entry in entries)
            self._store.remove(keys.ARCHIVE, [entry.id for entry in entries])
        return len(entries) < ENTRIES_AT_ONCE
