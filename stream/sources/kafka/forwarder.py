"""Writes what is posted over HTTP to the input topic, where it is counted like any other event."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from defectwatch.controls import Ack, Reset
from defectwatch.events import Messages
from defectwatch.settings.load import Settings
from stream.kafka.delivery import BY_KEY, ConfirmingProducer
from stream.kafka.offsets import Partition
from stream.sources.intake import refuse_unsafe_to_retry
from stream.sources.kafka import controls
from stream.sources.readers import Readers
from stream.sources.receipt import Receipt, RejectedEvent

_TIMEOUT_S = 15


class Forwarder:
    def __init__(
        self, bootstrap: str, settings: Settings, readers: Readers, can_wait: Callable[[], bool]
    ) -> None:
        """`can_wait` is false while Kafka is known to be away, or the worker is stopping."""
        self._can_wait = can_wait
        self._id_window = settings.service.id_window
        # Its own threads, so that posts which wait for Kafka leave the reads theirs.
        self._threads = ThreadPoolExecutor(16, "forward")
        self._deployment = settings.service.deployment
        self._readers = readers
        self._producer = ConfirmingProducer(bootstrap, settings.kafka, _TIMEOUT_S, can_wait)

    async def submit_events(self, values: Sequence[bytes | None], topic: str | None) -> Receipt:
        return await asyncio.wrap_future(self._threads.submit(self._forward, values, topic))

    async def submit_control(self, control: Reset | Ack, home: str) -> None:
        partition = Partition.parse(home)
        if partition is None or partition.topic not in self._readers.topics:
            partition = Partition(self._readers.topics[0], BY_KEY)  # as its events will be
        value = controls.encode(self._deployment, control)
        await asyncio.wrap_future(
            self._threads.submit(self._produce, partition, [value], [control.line])
        )

    def _forward(self, values: Sequence[bytes | None], topic: str | None) -> Receipt:
        """Bad events go too, so that they are kept as rejects."""
        reader = self._readers.for_topic(topic)
        topic = topic or self._readers.topics[0]
        events, problems = reader.read(Messages(values=values, topic=topic))
        refuse_unsafe_to_retry(events, self._id_window)
        values = list(values)
        for row, _ in problems:
            values[row] = controls.disarm(values[row])
        keys: list[str | None] = [None] * len(values)
        for row, line in zip(events.row.tolist(), events.line.tolist(), strict=True):
            keys[row] = events.lines[line]
        too_large = self._produce(Partition(topic, BY_KEY), values, keys)
        reasons = dict(problems) | dict.fromkeys(too_large, f"too large for the topic {topic}")
        accepted = sum(row not in reasons for row in events.row.tolist())
        return Receipt(accepted, 0, [RejectedEvent(*pair) for pair in sorted(reasons.items())])

    def _produce(
        self, to: Partition, values: Sequence[bytes | None], keys: Sequence[str | None]
    ) -> list[int]:
        """Waits for Kafka's acknowledgement. Returns the indexes of those too large for it."""
        if not self._can_wait():
            raise ConnectionError("Kafka is not answering, or the worker is stopping")
        return self._producer.send(to.topic, values, keys, to.number)
