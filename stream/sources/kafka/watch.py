"""Compares the input topics' ends with what the deployment has counted."""

import time
from collections import deque

from confluent_kafka import KafkaException

from stream.kafka.offsets import Partition, Position
from stream.kafka.topics import Cluster
from stream.worker import Worker


class Watch:
    """Keeps the worker's backlog up to date."""

    def __init__(self, worker: Worker, cluster: Cluster, topics: list[str]) -> None:
        self._cluster = cluster
        self._topics = topics
        self._store = worker.store
        self._health = worker.health
        self._backlog = worker.backlog
        self._ends_seen: deque[tuple[float, dict[Partition, Position]]] = deque(maxlen=30)
        self.is_reachable = True
        # Since this time, producers have been able to reach Kafka as far as we can tell.
        self.reachable_since_s = time.time()

    def measure_lag(self) -> None:
        with self._health.surviving_outage("measuring lag"):
            self._look()
            return
        self._backlog.events = {}  # unknown, rather than frozen

    def _look(self) -> None:
        now_s = time.time()
        try:
            ends = topic_ends(self._cluster, self._topics)
        except KafkaException:
            self.is_reachable, self.reachable_since_s = False, time.time()
            raise
        self.is_reachable = True
        self._ends_seen.append((now_s, ends))
        stored = self._store.offsets()
        self._backlog.events = {(*p,): lag for p, lag in lag_behind(ends, stored).items()}
        for seen_s, ends_then in reversed(self._ends_seen):
            if not any(lag_behind(ends_then, stored).values()):
                self._backlog.caught_up_to_s = seen_s
                break


def topic_ends(cluster: Cluster, names: list[str]) -> dict[Partition, Position]:
    topics = cluster.describe(names)
    offsets = cluster.end_offsets(p for topic in topics.values() for p in topic.partitions)
    return {p: Position(topics[p.topic].id, offset) for p, offset in offsets.items()}


def lag_behind(ends: dict[Partition, Position], stored: dict[str, bytes]) -> dict[Partition, int]:
    lag = {}
    for partition, end in ends.items():
        position = Position.decode(stored.get(str(partition)))
        counted = position.offset if position and position.topic_id == end.topic_id else 0
        lag[partition] = max(0, end.offset - counted)
    return lag
