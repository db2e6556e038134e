"""Writes records to the output topics in transactions."""

from collections.abc import Sequence
from typing import Any

import msgspec
from confluent_kafka import KafkaError, KafkaException

from defectwatch.records import Reject
from defectwatch.settings.load import Settings
from state.forms.outbox import Outgoing
from stream.kafka import clients

_TIMEOUT_S = 5


def signature(settings: Settings) -> list[tuple[str, bytes]]:
    """The headers of each record, as several deployments may write to one topic."""
    return [("deployment", settings.service.deployment.encode())]


class Output:
    """All workers of a deployment share one transactional id, so opening fences the last one.

    The id is named after the first of the `kinds` of topic that it writes to.
    """

    def __init__(
        self,
        bootstrap: str,
        settings: Settings,
        kinds: Sequence[str] = ("alerts", "estimates", "rejected", "places"),
    ) -> None:
        self._bootstrap = bootstrap
        self._kafka = settings.kafka
        self._topics = {kind: getattr(settings.kafka, f"{kind}_topic") for kind in kinds}
        self._id = f"{settings.service.deployment}.publisher.{self._topics[kinds[0]]}"
        self._headers = signature(settings)
        self._max_bytes = clients.MAX_RECORD_BYTES - 1024
        self._producer: Any = None

    def open(self) -> None:
        self.close()
        options = {
            "transactional.id": self._id,
            "transaction.timeout.ms": 3000 * _TIMEOUT_S,
            "linger.ms": 20,  # committing sends at once
            "retry.backoff.ms": 5,
            "batch.size": min(512 * 2**10, self._max_bytes),
            "queue.buffering.max.messages": 0,
            "delivery.report.only.error": True,
            "on_delivery": self._on_error,
        }
        self._producer = clients.producer(self._bootstrap, self._kafka, options)
        for topic in self._topics.values():
            self._producer.list_topics(topic, timeout=_TIMEOUT_S)
        self._producer.init_transactions(_TIMEOUT_S)

    def _on_error(self, error: KafkaError, message: Any) -> None:
        if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
            self._max_bytes = max(2**12, min(self._max_bytes // 2, 2**19))

    def send(self, records: Sequence[Outgoing]) -> None:
        """After an error it must be opened again."""
        try:
            self._producer.begin_transaction()
            for topic, key, value in map(msgspec.structs.astuple, records):
                if topic == "rejected" and len(value) > self._max_bytes:
                    value = _without_original(value)
                self._producer.produce(self._topics[topic], value, key, headers=self._headers)
            self._producer.commit_transaction(_TIMEOUT_S)
        except KafkaException:
            self._producer.poll(0)
            raise

    def close(self) -> None:
        if self._producer is not None:
            self._producer.purge(blocking=False)
            self._producer.poll(0)
            self._producer = None


def _without_original(value: bytes) -> bytes:
    """One reject that the topic will not take must not hold up every alert behind it."""
    reject = msgspec.json.decode(value, type=Reject)
    reason = f"{reject.reason} (too large to copy to this topic; it is still at its position)"
    return msgspec.json.encode(Reject(id=reject.id, reason=reason, position=reject.position))
