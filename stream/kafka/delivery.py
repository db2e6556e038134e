"""Writes messages to a topic, and waits until Kafka has them."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from defectwatch.settings.kafka import KafkaSettings
from stream.kafka import clients

BY_KEY = -1

_LARGE_BYTES = 2**16


class _Reports:
    """The delivery reports of one call. They may arrive on another call's thread."""

    def __init__(self) -> None:
        self.errors: list[KafkaError | None] = []
        self.too_large: list[int] = []

    def report(self, error: KafkaError | None, _: object) -> None:
        self.errors.append(error)

    def report_large(self, index: int, error: KafkaError | None, _: object) -> None:
        if error and error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
            self.too_large.append(index)
            error = None
        self.errors.append(error)


class ConfirmingProducer:
    """Safe to share between threads. It stops waiting when `can_wait` turns false."""

    def __init__(
        self,
        bootstrap: str,
        settings: KafkaSettings,
        timeout_s: int,
        can_wait: Callable[[], bool] = lambda: True,
    ) -> None:
        options = {
            "linger.ms": 1,
            "message.timeout.ms": timeout_s * 1000,
            "queue.buffering.max.messages": 0,  # the calls under way are the bound
        }
        self._connect = partial(clients.producer, bootstrap, settings, options)
        self._timeout_s = timeout_s
        self._can_wait = can_wait
        self._producer: Any = None

    def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[str | bytes | None],
        partition: int = BY_KEY,
    ) -> list[int]:
        """Returns the indexes of those too large for the topic. None is passed over.

        Raises ConnectionError if any other may not have arrived.
        """
        producer = self._producer = self._connect() if self._producer is None else self._producer
        reports = _Reports()
        report, sent = reports.report, 0
        try:
            for index, (value, key) in enumerate(zip(values, keys, strict=True)):
                if value is not None:
                    is_large = len(value) > _LARGE_BYTES
                    on_delivery = partial(reports.report_large, index) if is_large else report
                    producer.produce(topic, value, key, partition, on_delivery)
                    sent += 1
            deadline_s = time.monotonic() + 2 * self._timeout_s
            while len(reports.errors) < sent:
                producer.poll(0.005)
                if time.monotonic() > deadline_s or not self._can_wait():
                    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            if error := next(filter(None, reports.errors), None):
                raise KafkaException(error)
        except (KafkaException, BufferError) as error:
            self._producer = None  # it may have failed for good
            producer.purge(blocking=False)
            cause = error.args[0].str() if isinstance(error, KafkaException) else error
            raise ConnectionError(f"Kafka did not confirm it: {cause}") from error
        return sorted(reports.too_large)
