"""Reads the input topics in batches: small ones when caught up, large ones under a backlog.

The offsets in the store are the truth. The consumer group only shares out the partitions; every
worker also reads the posts, and takes those of its own partitions.
"""

import logging
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from confluent_kafka import TopicPartition

from defectwatch.engine.plant import Outcome
from defectwatch.errors import DefectwatchError
from defectwatch.events import Tick
from stream.kafka import clients
from stream.kafka.browse import browse
from stream.kafka.cluster import Cluster
from stream.kafka.offsets import Partition, Position, posts_mark
from stream.sources.kafka.chunk import read_chunks, read_runs
from stream.sources.kafka.merge import Merge
from stream.sources.kafka.resume import resume_positions
from stream.sources.kafka.watch import Watch
from stream.sources.readers import Readers
from stream.sources.source import Batch, Parcel, Share
from stream.worker import Worker

_log = logging.getLogger(__name__)

_CHUNK_MESSAGES = 4000  # more would not stay in the processor's cache while they are read
_BATCH_MESSAGES = 150_000
_BATCH_BYTES = 32 * 2**20
_BATCH_S = 0.5
_LINGER_S = 0.003  # shares one commit among the events of a busy plant
_IDLE_S = 0.25
_CHECK_S = 1.0
_JOINING = "intake: joining the consumer group"
# Shorter than the pause that a consumer makes when a topic disappears under it.
_TOPIC_ID_TRUSTED_S = 0.2

_CONSUMER_OPTIONS = {
    "partition.assignment.strategy": "roundrobin",
    "session.timeout.ms": 6000,  # the least that a broker allows by default
    "heartbeat.interval.ms": 500,  # how soon a worker learns that another has left
    "fetch.wait.max.ms": 250,
    # A fetched message takes several times its own size in memory.
    "queued.min.messages": 20_000,
    "queued.max.messages.kbytes": 16_384,
    # Under a backlog this reads a few partitions at a time, so a commit has fewer lines to write.
    "fetch.max.bytes": 2 * 2**20,
    "message.max.bytes": 2 * 2**20,
}


class _Polled(Batch, frozen=True, kw_only=True):
    rewinds: int  # made before it was read

    def series_of(self, part: str) -> str:
        position = Position.decode(self.ends.get(part) or self.starts.get(part))
        return f"{part}@{position.topic_id if position else ''}"


class KafkaSource:
    name = "kafka"

    def __init__(
        self, worker: Worker, cluster: Cluster, readers: Readers, watch: Watch, accept_loss: bool
    ) -> None:
        settings = worker.settings
        self._cluster = cluster
        self._readers = readers
        self._store = worker.store
        self._health = worker.health
        self._backlog = worker.backlog
        self._watch = watch
        self._accept_loss = accept_loss
        self._deployment = settings.service.deployment
        self._kafka = settings.kafka
        self._posts = Partition(settings.kafka.posts_topic, 0)
        self._all_partitions: frozenset[str] = frozenset()
        self._assigned: list[Partition] = []
        self._assigned_at_s = time.time()
        self._merge: Merge | None = None  # None while nothing is read
        self._stored: dict[str, bytes] = {}  # as they will be once the last batch is committed
        self._committed: dict[str, bytes] = {}
        self._reused: dict[str, int] = {}
        self._rewinds_wanted, self._rewinds_made = 0, 0
        self._next_check_s = self._ids_checked_s = 0.0
        self._health.starting.add(_JOINING)
        self._consumer: Any = clients.consumer(
            cluster.bootstrap, settings.kafka, settings.kafka.group, _CONSUMER_OPTIONS
        )
        self._consumer.subscribe(
            readers.topics, on_assign=self._on_assign, on_revoke=self._on_revoke
        )

    def _on_assign(self, consumer: Any, partitions: list[TopicPartition]) -> None:
        # Nothing is fetched until `_resume` has asked the store, which may be down just now.
        consumer.assign([])
        self._assigned = sorted(Partition(p.topic, p.partition) for p in partitions)
        self._assigned_at_s = time.time()
        self._rewinds_wanted += 1
        self._health.starting.discard(_JOINING)
        _log.info("reading %s", ", ".join(map(str, self._assigned)) or "no partition")

    def _on_revoke(self, consumer: Any, partitions: list[TopicPartition]) -> None:
        self._assigned = []
        self._rewinds_wanted += 1

    def poll(self) -> _Polled | None:
        try:
            if self._rewinds_made != self._rewinds_wanted:
                self._resume()
            if self._merge is None:
                self._consumer.poll(0.05)
                return None
            parcels = self._gather(self._merge)
            is_in_place = self._still_in_place(self._merge, parcels)
            return self._batch(self._merge, parcels) if is_in_place else None
        except BaseException:
            self._rewinds_wanted += 1  # messages were taken that are now in no batch
            raise

    def _resume(self) -> None:
        if self._merge:
            self._merge.close()
        self._consumer.assign([])
        self._consumer.poll(0)  # a rebalance must go ahead even while the store is down
        wanted, self._merge, self._stored, self._committed = self._rewinds_wanted, None, {}, {}
        if assigned := self._assigned:
            stored = self._store.offsets()
            starts = resume_positions(
                self._cluster, self._kafka, assigned, stored, self._accept_loss
            )
            ends = self._cluster.end_offsets([*assigned, self._posts], committed=False)
            self._stored = {name: stored.get(name, b"") for name in starts}
            self._reused = {
                name: start.offset
                for name, start in starts.items()
                if (old := Position.decode(stored.get(name)))
                and old.topic_id == start.topic_id
                and old.offset > start.offset
            }
            merge = Merge(
                self._consumer, assigned, self._kafka, starts, ends, cache(self._read_places)
            )
            self._consumer.assign(
                [TopicPartition(*p, at.offset) for p, at in merge.fetched_up_to().items()]
            )
            self._merge = merge
        self._rewinds_made = wanted

    def _read_places(self) -> dict[bytes, bytes]:
        try:
            found = browse(self._cluster.bootstrap, self._kafka, self._kafka.places_topic)
            return {message.key(): message.value() for message in found}
        except DefectwatchError as error:
            raise ConnectionError(str(error)) from error

    def _gather(self, merge: Merge) -> list[Parcel]:
        first = self._consumer.poll(_IDLE_S)
        messages = (
            []
            if first is None
            else [first, *self._consumer.consume(_CHUNK_MESSAGES - 1, _LINGER_S)]
        )
        parcels: list[Parcel] = []
        count = size = 0
        deadline_s = time.monotonic() + _BATCH_S
        while self._rewinds_made == self._rewinds_wanted:
            if (runs := merge.order(messages)) is None:
                chunks = read_chunks(messages, self._readers, self._deployment, merge.advance)
            else:
                chunks = read_runs(runs, self._readers, self._deployment)
            for read in chunks:
                parcels += read.parcels
                count, size = count + read.messages, size + read.size
            is_full = count >= _BATCH_MESSAGES or size >= _BATCH_BYTES
            is_over = first is None or is_full or time.monotonic() > deadline_s
            if is_over or not self._has_backlog(merge):
                break
            messages = self._consumer.consume(_CHUNK_MESSAGES, _LINGER_S)
        return parcels

    def _has_backlog(self, merge: Merge) -> bool:
        waiting = 0
        for partition, position in merge.fetched_up_to().items():
            _, end = self._consumer.get_watermark_offsets(TopicPartition(*partition), cached=True)
            waiting += max(0, end - position.offset)
        return waiting > _CHUNK_MESSAGES // 4

    def _still_in_place(self, merge: Merge, parcels: list[Parcel]) -> bool:
        """False if what was read may not follow on from the last batch, or nothing is due."""
        now_s = time.monotonic()
        is_due = bool(parcels) or now_s >= self._next_check_s
        if self._rewinds_made != self._rewinds_wanted or not is_due:
            return False
        if now_s - self._ids_checked_s > _TOPIC_ID_TRUSTED_S:
            topics = self._cluster.describe([*self._readers.topics, self._posts.topic])
            if not all(at.is_in(topics[p.topic].id) for p, at in merge.fetched_up_to().items()):
                self._rewinds_wanted += 1
                return False
            self._all_partitions = frozenset(str(p) for t in topics.values() for p in t.partitions)
            self._ids_checked_s = now_s
        return True

    def _batch(self, merge: Merge, parcels: list[Parcel]) -> _Polled:
        if time.monotonic() >= self._next_check_s:
            merge.pass_gaps()
            parcels += self._once_a_second()
        starts, self._stored = self._stored, merge.stored_form()
        ends = dict(self._stored.items() - starts.items())
        reused, self._reused = self._reused, {}
        own = frozenset(map(str, merge.positions))
        is_first = Partition(self._readers.topics[0], 0) in merge.positions
        return _Polled(
            parcels=parcels,
            source=self.name,
            starts=starts,
            ends=ends,
            share=Share(own, self._all_partitions - own, takes_the_rest=is_first),
            outgoing=merge.take_places(),
            reused=reused,
            rewinds=self._rewinds_made,
        )

    def _once_a_second(self) -> list[Parcel]:
        """Even an empty batch is committed, which notices a store that has lost writes."""
        self._next_check_s = time.monotonic() + _CHECK_S
        self._tell_kafka()
        watching_since_s = max(self._assigned_at_s, self._watch.reachable_since_s)
        return [Parcel(Tick(now_s=self._backlog.caught_up_to_s, watching_since_s=watching_since_s))]

    def confirm(self, batch: _Polled, outcomes: Sequence[Outcome]) -> None:
        if batch.rewinds == self._rewinds_wanted:
            self._committed = {**batch.starts, **batch.ends}

    def rewind(self, batch: _Polled, why: Exception) -> None:
        """A batch from before the last rewind needs no new one."""
        if batch.rewinds == self._rewinds_wanted:
            self._rewinds_wanted += 1

    def _tell_kafka(self) -> None:
        """For lag tools, and to tell an emptied store from a new one. Never resumed from."""
        committed = self._committed
        names = {p: str(p) for p in self._assigned}
        if names:  # their marks in the posts move together
            names[self._posts] = posts_mark(self._posts, min(names))
        offsets = [
            TopicPartition(*partition, position.offset)
            for partition, name in names.items()
            if (position := Position.decode(committed.get(name)))
        ]
        if offsets:
            self._consumer.commit(offsets=offsets, asynchronous=True)

    def close(self) -> None:
        self._tell_kafka()
        self._consumer.close()
