"""Compares the ends of the input topics and of the posts with what the deployment has counted."""

import time
from collections import deque

from confluent_kafka import KafkaException

from defectwatch.settings.load import Settings
from stream.kafka.cluster import Cluster
from stream.kafka.offsets import Partition, Position, posts_mark
from stream.kafka.topics import input_topics
from stream.worker import Worker


class Watch:
    """Keeps the worker's backlog up to date."""

    def __init__(self, worker: Worker, cluster: Cluster) -> None:
        self._cluster = cluster
        self._settings = worker.settings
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
            ends = topic_ends(self._cluster, self._settings)
        except KafkaException:
            self.is_reachable, self.reachable_since_s = False, time.time()
            raise
        self.is_reachable = True
        self._ends_seen.append((now_s, ends))
        stored = self._store.offsets()
        lags = lag_behind(ends, stored, self._settings)
        self._backlog.events = {(*p,): lag for p, lag in lags.items()}
        for seen_s, ends_then in reversed(self._ends_seen):
            if not any(lag_behind(ends_then, stored, self._settings).values()):
                self._backlog.caught_up_to_s = seen_s
                break


def topic_ends(cluster: Cluster, settings: Settings) -> dict[Partition, Position]:
    return cluster.ends(cluster.describe([*input_topics(settings), settings.kafka.posts_topic]))


def lag_behind(
    ends: dict[Partition, Position], stored: dict[str, bytes], settings: Settings
) -> dict[Partition, int]:
    """The posts are as far behind as the slowest of their readers."""

    def behind(end: Position, name: str) -> int:
        position = Position.decode(stored.get(name))
        counted = position.offset if position and position.is_in(end.topic_id) else 0
        return max(0, end.offset - counted)

    posts = Partition(settings.kafka.posts_topic, 0)
    lags = {p: behind(end, str(p)) for p, end in ends.items() if p.topic != posts.topic}
    return lags | {posts: max(behind(ends[posts], posts_mark(posts, p)) for p in lags)}
