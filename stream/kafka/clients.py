"""Kafka clients, each made with the deployment's security settings."""

import logging
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from defectwatch.errors import DefectwatchError
from defectwatch.settings.kafka import KafkaSettings

_log = logging.getLogger("stream.kafka.client")

# A reject holds a whole message as JSON text, which escaping can make six times as long.
MAX_RECORD_BYTES = 32 * 2**20


def _make(kind: Any, bootstrap: str, settings: KafkaSettings, options: dict[str, Any]) -> Any:
    security = {
        "security.protocol": settings.security_protocol,
        "ssl.ca.location": settings.ca_file,
        "ssl.certificate.location": settings.cert_file,
        "ssl.key.location": settings.key_file,
    }
    if settings.security_protocol.startswith("SASL"):
        security["sasl.mechanism"] = settings.sasl_mechanism
        security["sasl.username"] = settings.username
        security["sasl.password"] = settings.password
    common = {
        "bootstrap.servers": bootstrap,
        "client.id": "defectwatch",
        "logger": _log,
        "allow.auto.create.topics": False,
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 1000,
        "topic.metadata.refresh.interval.ms": 3000,  # so that added partitions are soon read
    }
    try:
        return kind(common | {k: v for k, v in security.items() if v is not None} | options)
    except KafkaException as error:
        raise DefectwatchError(f"kafka settings: {error.args[0].str()}") from None


def producer(
    bootstrap: str, settings: KafkaSettings, options: dict[str, Any] | None = None
) -> Producer:
    """An idempotent producer that places keys as Java's and kafka-python's do.

    It does not compress, as many clients need an extra package to read that.
    """
    defaults = {
        "enable.idempotence": True,
        "partitioner": "murmur2_random",
        "message.max.bytes": MAX_RECORD_BYTES,
        "batch.size": 512 * 2**10,  # under the broker's default limit of 1 MB
    }
    client: Producer = _make(Producer, bootstrap, settings, defaults | (options or {}))
    return client


def consumer(
    bootstrap: str, settings: KafkaSettings, group: str, options: dict[str, Any] | None = None
) -> Consumer:
    """A consumer of committed records that never commits or skips by itself."""
    defaults = {
        "group.id": group,
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "auto.offset.reset": "error",
        "isolation.level": "read_committed",
        "fetch.queue.backoff.ms": 10,  # the default of 1 s idles a consumer that has a backlog
    }
    client: Consumer = _make(Consumer, bootstrap, settings, defaults | (options or {}))
    return client


def admin(
    bootstrap: str, settings: KafkaSettings, options: dict[str, Any] | None = None
) -> AdminClient:
    client: AdminClient = _make(AdminClient, bootstrap, settings, options or {})
    return client
