"""Where records and rejects go. They are written with the commit that made them."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from defectwatch.records import Action, Alert, Reject
from defectwatch.settings.load import Settings
from state import keys
from state.forms.archive_entry import ArchiveEntry, Numbered, encode_archive_entry
from state.forms.delivery import Queued
from state.forms.outbox import Outgoing, encode_entry
from state.store import Append, Enqueue, Store, StoreUnavailableError
from stream.notify.routes import addresses, notifications
from stream.publish.kept_rejects import keep_rejects

MAX_OUTBOX_ENTRIES = 500
MAX_ARCHIVE_ENTRIES = 200_000  # about a quarter of an hour of the busiest worker's commits

_OUTBOX_ENTRY_BYTES = 128 * 2**10

_encode = msgspec.json.Encoder().encode


class Writes(NamedTuple):
    appends: list[Append]
    enqueues: list[Enqueue]


class Sink:
    """The store alone: the alert history, the notifiers' and the archive's queues, and rejects."""

    publishes_estimates = False
    rejects_topic: str | None = None

    def __init__(self, settings: Settings) -> None:
        self._addresses = addresses(settings.notify)

    def check_room(self, store: Store) -> None:
        """Raises StoreUnavailableError while nothing more can be taken."""

    def writes(
        self,
        records: Sequence[Alert | Action],
        rejects: Sequence[Reject] = (),
        numbered: Numbered | None = None,
        reused: Mapping[str, int] | None = None,
    ) -> Writes:
        now_s = time.time()
        alerts = (Queued(record, now_s) for record in records if isinstance(record, Alert))
        appends, enqueues = _history(records), notifications(self._addresses, alerts)
        if records or numbered or reused:
            entry = ArchiveEntry(now_s, records, numbered, reused or {})
            enqueues.append(Enqueue(keys.ARCHIVE, encode_archive_entry(entry)))
        return self._with_the_rest(Writes(appends, enqueues), records, rejects)

    def _with_the_rest(
        self, writes: Writes, records: Sequence[Alert | Action], rejects: Sequence[Reject]
    ) -> Writes:
        return writes._replace(appends=writes.appends + keep_rejects(rejects))


class TopicSink(Sink):
    """Also the output topics, by way of the outbox. Rejects go only there."""

    publishes_estimates = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.rejects_topic = settings.kafka.rejected_topic
        self._commits = itertools.count()
        self._has_too_many_tallies = False

    def check_room(self, store: Store) -> None:
        if store.queue_length(keys.OUTBOX) >= MAX_OUTBOX_ENTRIES:
            raise StoreUnavailableError("the outbox is full, so intake waits for the output topics")
        if next(self._commits) % 100 == 0 or self._has_too_many_tallies:
            self._has_too_many_tallies = store.queue_length(keys.ARCHIVE) >= MAX_ARCHIVE_ENTRIES
            if self._has_too_many_tallies:
                raise StoreUnavailableError("too much waits for the tallies topic, so intake waits")

    def _with_the_rest(
        self, writes: Writes, records: Sequence[Alert | Action], rejects: Sequence[Reject]
    ) -> Writes:
        appends, enqueues = writes
        enqueues += _outbox_entries([Outgoing("alerts", r.line, _encode(r)) for r in records])
        # Keyed by topic, so that one topic's rejects stay in order and can be sent again so.
        enqueues += _outbox_entries(
            [Outgoing("rejected", str(r.position.get("topic")), _encode(r)) for r in rejects]
        )
        return Writes(appends, enqueues)


def _history(records: Sequence[Alert | Action]) -> list[Append]:
    """What matters more goes to more logs, and so outlasts a flood of what matters less."""
    logs: defaultdict[tuple[str, int], list[Alert | Action]] = defaultdict(list)
    for record in records:
        logs[keys.LATEST_RECORDS, keys.LATEST_RECORDS_KEPT].append(record)
        if isinstance(record, Action):
            logs[keys.ACTIONS, keys.ACTIONS_KEPT].append(record)
            logs[keys.actions_log(record.line), keys.ACTIONS_KEPT].append(record)
        elif record.repeat_of:
            continue
        logs[keys.ALERTS, keys.ALERTS_KEPT].append(record)
        logs[keys.alerts_log(record.line), keys.ALERTS_KEPT_PER_LINE].append(record)
    return [
        Append(log, list(map(_encode, logged[-keep:])), keep)
        for (log, keep), logged in logs.items()
    ]


def _outbox_entries(records: Sequence[Outgoing]) -> Iterator[Enqueue]:
    start = size = 0
    for end, record in enumerate(records, 1):
        size += len(record.value)
        if size >= _OUTBOX_ENTRY_BYTES or end == len(records):
            yield Enqueue(keys.OUTBOX, encode_entry(records[start:end]))
            start, size = end, 0
