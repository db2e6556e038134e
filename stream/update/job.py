"""The updating agent's work: see each batch committed, and answer its source."""

import logging
import random
import time
from collections.abc import Callable
from typing import Any

from defectwatch.records import Action, Alert
from defectwatch.units import printable
from state.store import ConflictError
from stream.sources.source import Batch, Source
from stream.update.updater import Committed, TryAgainError, Updater
from stream.worker import Worker

_log = logging.getLogger(__name__)

_RECORDS_LOGGED = 20  # of one batch
_REJECT_LOG_INTERVAL_S = 5
_HELD_UP_S = 1

Announce = Callable[[Alert | Action], None]


def log_record(record: Alert | Action) -> None:
    _log.info("%s (id %s)", printable(record.message), record.id)


class UpdateJob:
    def __init__(self, worker: Worker, updater: Updater, announce: Announce = log_record) -> None:
        self._updater = updater
        self._health = worker.health
        self._metrics = worker.metrics
        self._announce = announce
        self._reject_logged_s = -float("inf")

    def poll(self, source: Source[Any]) -> tuple[Source[Any], Batch] | None:
        batch = None
        with self._health.surviving_outage(f"{source.name} intake"):
            batch = source.poll()
        return batch and (source, batch)

    def commit(self, polled: tuple[Source[Any], Batch]) -> None:
        """Tries until it works, if that is safe, and unless the worker is stopping."""
        source, batch = polled
        is_answered = False
        while not is_answered:
            with self._health.surviving_outage("counting"):
                try:
                    committed = self._commit(batch)
                except Exception as error:
                    if not batch.can_be_tried_again or self._health.stopping.is_set():
                        is_answered = True
                        source.rewind(batch, error)
                    raise
                is_answered = True
                if committed:
                    source.confirm(batch, committed.outcomes)
                else:
                    source.rewind(batch, ConflictError("the offsets moved"))

    def _commit(self, batch: Batch) -> Committed | None:
        started_s = time.monotonic()
        while True:
            try:
                committed = self._updater.commit(batch)
                break
            except TryAgainError:
                if time.monotonic() > started_s + _HELD_UP_S:
                    self._health.report("counting", "a backup or another worker has the turn")
                self._metrics.conflicts.inc()
                if self._health.stopping.wait(random.uniform(0.001, 0.005)):
                    raise ConnectionError("the service is stopping") from None
        if committed:
            counts = (committed.accepted, committed.repeats, len(committed.rejects))
            self._metrics.count_batch(*counts, time.monotonic() - started_s)
            self._metrics.count_records(committed.records)
            self._tell(committed)
        return committed

    def _tell(self, committed: Committed) -> None:
        for record in committed.records[:_RECORDS_LOGGED]:
            self._announce(record)
        if len(committed.records) > _RECORDS_LOGGED:
            _log.info("and %d more alerts", len(committed.records) - _RECORDS_LOGGED)
        if committed.rejects and time.monotonic() > self._reject_logged_s + _REJECT_LOG_INTERVAL_S:
            self._reject_logged_s = time.monotonic()
            first = committed.rejects[0]
            _log.warning(
                "rejected %d, the first at %s: %s (`defectwatch rejects` lists all)",
                len(committed.rejects),
                first.position,
                printable(first.reason),
            )
