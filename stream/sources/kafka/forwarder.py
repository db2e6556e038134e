"""Writes what is posted over HTTP to the posts topic, for the worker that reads its line."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from defectwatch.controls import Ack, Reset
from defectwatch.events import Messages, Problem, Reading
from defectwatch.input.names import line_keys
from defectwatch.input.rejects import skipped_rows
from defectwatch.settings.load import Settings
from stream.kafka.cluster import Cluster
from stream.kafka.offsets import Partition
from stream.kafka.posts import Poster
from stream.sources.intake import refuse_unsafe_to_retry
from stream.sources.readers import Readers
from stream.sources.receipt import Receipt, RejectedEvent

_TIMEOUT_S = 15


class Forwarder:
    def __init__(
        self, cluster: Cluster, settings: Settings, readers: Readers, can_wait: Callable[[], bool]
    ) -> None:
        """`can_wait` is false while Kafka is known to be away, or the worker is stopping."""
        self._can_wait = can_wait
        self._id_window = settings.service.id_window
        # Its own threads, so that posts which wait for Kafka leave the reads theirs.
        self._threads = ThreadPoolExecutor(16, "forward")
        self._readers = readers
        self._mapping_of = cache(settings.input.for_topic)
        self._poster = Poster(cluster, settings, _TIMEOUT_S, can_wait)

    async def submit_events(self, values: Sequence[bytes | None], topic: str | None) -> Receipt:
        return await asyncio.wrap_future(self._threads.submit(self._forward, values, topic))

    async def submit_control(self, control: Reset | Ack, home: str) -> None:
        await asyncio.wrap_future(self._threads.submit(self._forward_control, control, home))

    def _forward_control(self, control: Reset | Ack, home: str) -> None:
        self._refuse_unless_able_to_wait()
        self._poster.post_control(control, Partition.parse(home))

    def _forward(self, values: Sequence[bytes | None], topic: str | None) -> Receipt:
        """Bad events go too, so that they are kept as rejects."""
        reader = self._readers.for_topic(topic)
        topic = topic or self._readers.topics[0]
        events, problems = reader.read(
            Messages(values=values, topic=topic, times_s=lambda: np.full(len(values), time.time()))
        )
        refuse_unsafe_to_retry(events, self._id_window)
        lines = line_keys(Reading(events, problems), len(values), self._mapping_of(topic))
        self._refuse_unless_able_to_wait()
        too_large = self._poster.post_events(topic, values, lines)
        reasons = [problem for problem in problems if problem.row not in too_large]
        reasons += [Problem(row, "too large for the topic of posts") for row in too_large]
        accepted = int(np.isin(events.row, too_large, invert=True).sum())
        rejected = [RejectedEvent(*problem) for problem in sorted(reasons)]
        skipped = skipped_rows(Reading(events, reasons), len(values))
        return Receipt(accepted, 0, rejected, skipped=skipped)

    def _refuse_unless_able_to_wait(self) -> None:
        if not self._can_wait():
            raise ConnectionError("Kafka is not answering, or the worker is stopping")
