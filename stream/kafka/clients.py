"""Kafka clients, each made with the deployment's security settings."""

import logging
import shlex
import subprocess
import time
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from defectwatch.errors import DefectwatchError
from defectwatch.settings.kafka import KafkaSettings

_log = logging.getLogger("stream.kafka.client")
# The user's properties go to every client, and each would warn of those meant for another kind.
_log.addFilter(lambda record: "will be ignored by this" not in record.getMessage())

_TOKEN_TRUSTED_S = 300
_TOKEN_COMMAND_S = 30

# A reject holds a whole message as JSON text, which escaping can make six times as long.
MAX_RECORD_BYTES = 32 * 2**20


def _make(kind: Any, bootstrap: str, settings: KafkaSettings, options: dict[str, Any]) -> Any:
    security: dict[str, Any] = {
        "security.protocol": settings.security_protocol,
        "ssl.ca.location": settings.ca_file,
        "ssl.certificate.location": settings.cert_file,
        "ssl.key.location": settings.key_file,
    }
    if settings.security_protocol.startswith("SASL"):
        security["sasl.mechanism"] = settings.sasl_mechanism
        security["sasl.username"] = settings.username
        security["sasl.password"] = settings.password
    if settings.token_command:
        security["oauth_cb"] = partial(_oauth_token, settings.token_command)
    common = {
        "bootstrap.servers": bootstrap,
        "client.id": "defectwatch",
        "logger": _log,
        "allow.auto.create.topics": False,
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 1000,
        "topic.metadata.refresh.interval.ms": 3000,  # so that added partitions are soon read
    }
    security = {name: value for name, value in security.items() if value is not None}
    try:
        return kind(common | security | options | settings.client_properties)
    except KafkaException as error:
        raise DefectwatchError(f"kafka settings: {error.args[0].str()}") from None
    except (TypeError, ValueError) as error:
        raise DefectwatchError(f"kafka.properties: {error}") from None


def _oauth_token(command: str, _: object) -> tuple[str, float]:
    try:
        ran = subprocess.run(
            shlex.split(command), stdout=subprocess.PIPE, check=True, timeout=_TOKEN_COMMAND_S
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        # The error's own words would quote the command, which may hold a secret.
        logging.getLogger(__name__).error("kafka.token_command failed: %s", type(error).__name__)
        raise ConnectionError from None  # the client tries again in a few seconds
    return ran.stdout.decode().strip(), time.time() + _TOKEN_TRUSTED_S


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
