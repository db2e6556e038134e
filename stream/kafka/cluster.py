"""Asks Kafka about topics, offsets and groups."""

import ctypes
import sys
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
    Uuid,
)
from confluent_kafka.admin import ConfigResource, OffsetSpec, ResourceType
from confluent_kafka.cimpl import NewTopic

from defectwatch.settings.kafka import KafkaSettings
from stream.kafka import clients
from stream.kafka.offsets import Partition, Position

_TIMEOUT_S = 3
_CREATION_S = 30


class Topic(NamedTuple):
    id: str  # empty on a broker that has no topic ids
    partitions: list[Partition]


class Cluster:
    """Raises KafkaException when Kafka does not answer."""

    def __init__(self, bootstrap: str, settings: KafkaSettings) -> None:
        self.bootstrap = bootstrap
        self._last_error: KafkaError | None = None
        self._admin: Any = clients.admin(bootstrap, settings, {"error_cb": self._note_error})

    def _note_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error

    def _answer(self, future: Any) -> Any:
        try:
            return future.result()
        except KafkaException as error:
            # A time-out says nothing; the connection's own error names the cause.
            self._admin.poll(0)
            cause, self._last_error = self._last_error, None
            if cause and error.args[0].code() == KafkaError._TIMED_OUT:
                raise KafkaException(cause) from error
            raise

    def existing(self) -> set[str]:
        try:
            return set(self._admin.list_topics(timeout=_TIMEOUT_S).topics)
        except KafkaException as error:
            self._admin.poll(0)
            raise KafkaException(self._last_error or error.args[0]) from error

    def describe(self, topics: Sequence[str]) -> dict[str, Topic]:
        asked = TopicCollection(list(topics))
        described = {}
        for name, future in self._admin.describe_topics(asked, request_timeout=_TIMEOUT_S).items():
            try:
                topic = self._answer(future)
            except KafkaException as error:
                code, cause = error.args[0].code(), error.args[0].str()
                raise KafkaException(KafkaError(code, f"the topic {name}: {cause}")) from error
            partitions = sorted(Partition(name, each.id) for each in topic.partitions)
            described[name] = Topic(_take_id(topic), partitions)
        return described

    def create(self, name: str, partitions: int, configs: dict[str, str]) -> bool:
        """Returns once it can be read. False if another worker was quicker."""
        topic = NewTopic(name, partitions, config=configs)  # with the broker's replication factor
        is_new = True
        try:
            self._answer(self._admin.create_topics([topic], request_timeout=_CREATION_S)[name])
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise
            is_new = False
        deadline_s = time.monotonic() + _CREATION_S
        while True:
            try:
                self.ends(self.describe([name]))
                return is_new
            except KafkaException:
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(0.02)

    def ends(self, topics: dict[str, Topic]) -> dict[Partition, Position]:
        """Where the committed records of each of their partitions end."""
        offsets = self.end_offsets(p for topic in topics.values() for p in topic.partitions)
        return {p: Position(topics[p.topic].id, offset) for p, offset in offsets.items()}

    def first_offsets(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED)

    def end_offsets(
        self, partitions: Iterable[Partition], *, committed: bool = True
    ) -> dict[Partition, int]:
        level = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        return self._offsets(partitions, OffsetSpec.latest(), level)

    def _offsets(
        self, partitions: Iterable[Partition], spec: Any, level: Any
    ) -> dict[Partition, int]:
        futures = self._admin.list_offsets(
            {TopicPartition(*partition): spec for partition in partitions},
            isolation_level=level,
            request_timeout=_TIMEOUT_S,
        )
        return {Partition(p.topic, p.partition): self._answer(f).offset for p, f in futures.items()}

    def group_offsets(self, group: str) -> dict[Partition, int]:
        futures = self._admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(group)], request_timeout=_TIMEOUT_S
        )
        found = self._answer(futures[group]).topic_partitions or []
        return {Partition(p.topic, p.partition): p.offset for p in found}

    def configs(self, topic: str) -> dict[str, str]:
        """Empty if we may not see them, as the right to read a topic does not include that."""
        resource = ConfigResource(ResourceType.TOPIC, topic)
        futures = self._admin.describe_configs([resource], request_timeout=_TIMEOUT_S)
        try:
            return {name: entry.value for name, entry in self._answer(futures[resource]).items()}
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise
            return {}

    def is_compacted(self, topic: str) -> bool | None:
        """None if we may not know."""
        policy = self.configs(topic).get("cleanup.policy")
        return None if policy is None else "compact" in policy


def _take_id(topic: Any) -> str:
    """confluent-kafka 2.16 leaks a reference to each id, which would cost a worker 100 MB a day."""
    given, unleaked = vars(topic).pop("topic_id"), Uuid(0, 0)
    halves = given.get_most_significant_bits(), given.get_least_significant_bits()
    if sys.getrefcount(given) == sys.getrefcount(unleaked) + 1:
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(given))
    raw = b"".join(half.to_bytes(8, signed=True) for half in halves)
    return str(uuid.UUID(bytes=raw)) if any(raw) else ""
