"""The archive's entries go through a topic, from which any worker can build the tables.

A bundle of entries is cut into records, which one transaction writes.
"""

import threading
import time
from typing import Any

import msgspec
from confluent_kafka import KafkaException, TopicPartition

from state import keys
from state.archive.archive import Step
from state.forms.archive_entry import decode_archive_entry
from state.forms.columns import compressed, decompressed
from state.forms.outbox import Outgoing
from state.lease import Lease
from state.store import StoreUnavailableError
from stream.health import Health
from stream.kafka import clients
from stream.kafka.cluster import Cluster
from stream.kafka.offsets import Partition, Position
from stream.publish.archiver import ENTRIES_AT_ONCE, ROUND_S, Archiver
from stream.publish.output import Output, signature
from stream.worker import Worker

_LEASE_S = 5
_RECORD_BYTES = 2**18
_BYTES_AT_ONCE = 8 * 2**20  # of entries
_FIRST, _MIDDLE, _LAST, _WHOLE = "first", "middle", "last", "whole"  # a record's key

_decode_bundle = msgspec.msgpack.Decoder(list[bytes]).decode


class TalliesPublisher:
    """Apart from the publisher of alerts, which therefore never waits for it."""

    def __init__(self, worker: Worker, cluster: Cluster) -> None:
        self.closed = threading.Event()
        self._store = worker.store
        self._health = Health(worker.health.stopping)
        self._output = Output(cluster.bootstrap, worker.settings, ["tallies"])
        self._lease = Lease(worker.store, "tallies", worker.name, _LEASE_S)
        self._is_open = False

    @property
    def is_held_up(self) -> bool:
        return bool(self._health.troubles)

    def publish_what_is_due(self) -> None:
        with self._health.surviving_outage("publishing tallies"):
            while self._publish_some() and not self._health.stopping.is_set():
                pass

    def _publish_some(self) -> bool:
        """Whether there may be more. A crash before clearing sends the same again, to no effect."""
        was_open, self._is_open = self._is_open, False
        if not self._lease.hold():
            self._output.close()
            return False
        if not was_open:
            self._output.open()
        if entries := self._store.peek(keys.ARCHIVE, ENTRIES_AT_ONCE):
            bundle = msgspec.msgpack.encode([entry.data for entry in entries])
            self._output.send(_records(compressed(bundle)))
            self._store.remove(keys.ARCHIVE, [entry.id for entry in entries])
        self._is_open = True
        return len(entries) == ENTRIES_AT_ONCE

    def close(self) -> None:
        """What is left stays in the store for the next publisher."""
        if self._is_open:
            self.publish_what_is_due()
        self._output.close()
        self._lease.release()
        self.closed.set()


def _records(bundle: bytes) -> list[Outgoing]:
    pieces = [bundle[at : at + _RECORD_BYTES] for at in range(0, len(bundle), _RECORD_BYTES)]
    kinds = [_WHOLE] if len(pieces) == 1 else [_FIRST, *[_MIDDLE] * (len(pieces) - 2), _LAST]
    return [Outgoing("tallies", kind, piece) for kind, piece in zip(kinds, pieces, strict=True)]


class TopicArchiver(Archiver):
    """Its position in the topic is in the same SQL commit as the tallies."""

    def __init__(self, worker: Worker, cluster: Cluster, publisher: TalliesPublisher) -> None:
        super().__init__(worker)
        self._cluster, self._publisher = cluster, publisher
        self._partition = Partition(worker.settings.kafka.tallies_topic, 0)
        self._consumer: Any = None
        self._next: Position | None = None  # what the consumer will give; None if not known
        self._was_caught_up = False

    def catch_up(self) -> None:
        """Reports go on while Kafka is down, as nothing is counted then either."""
        if not self._was_caught_up:
            super().catch_up()

    def archive_what_is_due(self) -> None:
        super().archive_what_is_due()
        if self._publisher.is_held_up:
            self._worker.metrics.archive_up.set(0)

    def _take_some(self) -> bool:
        try:
            stored = self._archive.progress().position
            end = self._cluster.ends(self._cluster.describe([self._partition.topic]))[
                self._partition
            ]
            start, has_gap = self._start(Position.decode(stored.encode()), end)
            entries, reached = self._read(start, end)
            step = Step(stored, reached.encode().decode(), has_gap)
            is_added = not entries or self._archive.add(map(decode_archive_entry, entries), step)
        except KafkaException as error:
            raise StoreUnavailableError(f"Kafka: {error.args[0].str()}") from error
        except StoreUnavailableError:
            self._was_caught_up = False
            raise
        self._was_caught_up = is_added and reached.offset >= end.offset
        return self._was_caught_up

    def _start(self, stored: Position | None, end: Position) -> tuple[Position, bool]:
        """Where to go on, and whether records before that have expired unread."""
        if stored and stored == self._next and stored.is_in(end.topic_id):
            return stored, False
        first = self._cluster.first_offsets([self._partition])[self._partition]
        if stored and stored.is_in(end.topic_id) and stored.offset <= end.offset:
            return stored.at_least(first), stored.offset < first
        return Position(end.topic_id, first), False

    def _read(self, start: Position, end: Position) -> tuple[list[bytes], Position]:
        """Whole bundles, and the position after them."""
        if start.offset >= end.offset:
            return [], start
        settings = self._worker.settings
        if start != self._next:
            self._close_consumer()  # rather than seek, after which its position would be stale
            options = {"queued.max.messages.kbytes": 8192, "fetch.wait.max.ms": 250}
            self._consumer = clients.consumer(
                self._cluster.bootstrap, settings.kafka, settings.kafka.group, options
            )
            self._consumer.assign([TopicPartition(*self._partition, start.offset)])
        self._next, entries, pieces, size = None, list[bytes](), list[bytes](), 0
        reached, deadline_s = start, time.monotonic() + 5 * ROUND_S
        while reached.offset < end.offset and size < _BYTES_AT_ONCE:
            message = self._consumer.poll(0.01)
            if message is None and time.monotonic() > deadline_s:
                return entries, reached
            if message is not None and message.error():
                raise KafkaException(message.error())
            if message is not None and message.headers() == signature(settings):
                kind = message.key().decode()
                # The start of a bundle may have expired.
                pieces += [message.value()] if pieces or kind in (_WHOLE, _FIRST) else []
                if pieces and kind in (_WHOLE, _LAST):
                    bundle, pieces = decompressed(b"".join(pieces)), []
                    entries += _decode_bundle(bundle)
                    size += len(bundle)
            if not pieces:
                reached = reached.at_least(self._offset_after(message))
        self._next = reached
        return entries, reached

    def _offset_after(self, message: Any) -> int:
        if message is not None:
            return int(message.offset()) + 1
        # It may have passed a transaction's marker, which is no message.
        return int(self._consumer.position([TopicPartition(*self._partition)])[0].offset)

    def close(self) -> None:
        self._publisher.closed.wait(_LEASE_S)
        super().close()
        self._close_consumer()

    def _close_consumer(self) -> None:
        consumer, self._consumer, self._next = self._consumer, None, None
        if consumer is not None:
            consumer.close()
