"""Creates missing topics, and answers questions about those that exist."""

import logging
import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import ConfigResource, OffsetSpec, ResourceType
from kafka import KafkaAdminClient, errors

from defectwatch.errors import DefectwatchError
from defectwatch.settings.kafka import KafkaSettings
from defectwatch.settings.load import Settings
from stream.kafka import clients
from stream.kafka.offsets import Partition

_log = logging.getLogger(__name__)

_TIMEOUT_S = 3


class Topic(NamedTuple):
    id: str
    partitions: list[Partition]


class Cluster:
    """Raises KafkaException when Kafka does not answer."""

    def __init__(self, bootstrap: str, settings: KafkaSettings) -> None:
        self.bootstrap = bootstrap
        self._settings = settings
        self._describer: Any = None
        self._describing = threading.Lock()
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
        """Through kafka-python, as confluent-kafka leaks each topic id that it returns."""
        with self._describing:
            try:
                self._describer = self._describer or _topic_admin(self.bootstrap, self._settings)
                described = self._describer.describe_topics(list(topics))
            except (errors.KafkaError, OSError) as error:
                describer, self._describer = self._describer, None
                if describer:
                    describer.close()
                raise KafkaException(KafkaError(KafkaError._TRANSPORT, str(error))) from error
        for topic in described:
            if code := topic["error_code"]:
                cause = f"the topic {topic['name']}: {errors.for_code(code).__name__}"
                raise KafkaException(KafkaError(code, cause))
        return {
            topic["name"]: Topic(
                str(topic["topic_id"]),
                sorted(Partition(topic["name"], p["partition_index"]) for p in topic["partitions"]),
            )
            for topic in described
        }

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

    def is_compacted(self, topic: str) -> bool:
        resource = ConfigResource(ResourceType.TOPIC, topic)
        futures = self._admin.describe_configs([resource], request_timeout=_TIMEOUT_S)
        return "compact" in self._answer(futures[resource])["cleanup.policy"].value


def wanted_topics(settings: Settings) -> dict[str, dict[str, Any]]:
    """Each topic that the deployment uses, and how to make it."""
    kafka = settings.kafka

    def topic(partitions: int, configs: dict[str, str] | None = None) -> dict[str, Any]:
        # -1 takes the broker's own replication factor.
        return {"num_partitions": partitions, "replication_factor": -1, "configs": configs or {}}

    return {name: topic(kafka.partitions) for name in (kafka.topic, *settings.input.topics)} | {
        kafka.estimates_topic: topic(1, {"cleanup.policy": "compact"}),
        kafka.alerts_topic: topic(1),
        kafka.rejected_topic: topic(1, {"max.message.bytes": str(clients.MAX_RECORD_BYTES)}),
    }


def create_missing(bootstrap: str, settings: Settings, cluster: Cluster | None = None) -> None:
    try:
        existing = (cluster or Cluster(bootstrap, settings.kafka)).existing()
    except KafkaException as error:
        raise DefectwatchError(
            f"cannot reach Kafka at {bootstrap}: {error.args[0].str()}"
        ) from None
    missing = {name: how for name, how in wanted_topics(settings).items() if name not in existing}
    if missing:
        _create(bootstrap, settings.kafka, missing)


def _topic_admin(bootstrap: str, settings: KafkaSettings, timeout_s: int = _TIMEOUT_S) -> Any:
    return KafkaAdminClient(
        bootstrap_servers=bootstrap.split(","),
        bootstrap_timeout_ms=1000 * timeout_s,
        request_timeout_ms=1000 * timeout_s,
        reconnect_backoff_max_ms=500,
        security_protocol=settings.security_protocol,
        sasl_mechanism=settings.sasl_mechanism,
        sasl_plain_username=settings.username,
        sasl_plain_password=settings.password,
        ssl_cafile=settings.ca_file,
        ssl_certfile=settings.cert_file,
        ssl_keyfile=settings.key_file,
    )


def _create(bootstrap: str, settings: KafkaSettings, topics: dict[str, dict[str, Any]]) -> None:
    admin = _topic_admin(bootstrap, settings, 10 * _TIMEOUT_S)
    try:
        for name, how in topics.items():
            try:
                admin.create_topics({name: how}, wait_for_metadata=True)
                _log.info("created the topic %s", name)
            except errors.TopicAlreadyExistsError:
                pass  # another worker was quicker
            except errors.KafkaError as error:
                raise DefectwatchError(f"cannot create the topic {name}: {error}") from error
    finally:
        admin.close()
