"""The topics of a deployment, and making those that are missing."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException

from defectwatch.errors import DefectwatchError
from defectwatch.settings.load import Settings
from stream.kafka import clients
from stream.kafka.cluster import Cluster

_log = logging.getLogger(__name__)

_NOT_ALLOWED = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG)


class _Plan(NamedTuple):
    partitions: int
    choices: Sequence[dict[str, str]] = ({},)  # of configs, for brokers whose policy refuses some


def input_topics(settings: Settings) -> list[str]:
    """The plant's topics, the main one first."""
    return list(dict.fromkeys([settings.kafka.topic, *settings.input.topics]))


def wanted_topics(settings: Settings) -> dict[str, _Plan]:
    """Each topic that the deployment uses, and how to make it."""
    kafka = settings.kafka
    compacted = _Plan(1, [{"cleanup.policy": "compact"}])
    sizes = [{"max.message.bytes": str(size)} for size in (clients.MAX_RECORD_BYTES, 8 * 2**20)]
    return dict.fromkeys(input_topics(settings), _Plan(kafka.partitions)) | {
        kafka.estimates_topic: compacted,
        kafka.alerts_topic: _Plan(1),
        kafka.rejected_topic: _Plan(1, [*sizes, {}]),
        kafka.posts_topic: _Plan(1),
        kafka.places_topic: compacted,
        # For ever, if allowed, so that a new worker can build its archive from it.
        kafka.tallies_topic: _Plan(1, [{"retention.ms": "-1"}, {}]),
    }


def longest_retention_ms(cluster: Cluster, topics: Sequence[str]) -> int | None:
    """-1 is for ever. None if we may not read the settings of any of them."""
    found = [int(ms) for topic in topics if (ms := cluster.configs(topic).get("retention.ms"))]
    return -1 if -1 in found else max(found, default=None)


def create_missing(bootstrap: str, settings: Settings, cluster: Cluster | None = None) -> None:
    cluster = cluster or Cluster(bootstrap, settings.kafka)
    try:
        existing = cluster.existing()
        for name, plan in wanted_topics(settings).items():
            if name in existing:
                continue
            # A rebuild needs the posts for as long as it has the events between them.
            if name == settings.kafka.posts_topic and (
                kept_ms := longest_retention_ms(cluster, input_topics(settings))
            ):
                plan = plan._replace(choices=[{"retention.ms": str(kept_ms)}, {}])
            _create(cluster, name, plan)
    except KafkaException as error:
        raise DefectwatchError(
            f"cannot reach Kafka at {bootstrap}: {error.args[0].str()}"
        ) from None


def _create(cluster: Cluster, name: str, plan: _Plan) -> None:
    for configs in plan.choices:
        try:
            if cluster.create(name, plan.partitions, configs):
                _log.info("created the topic %s", name)
            return
        except KafkaException as error:
            refusal = error.args[0]
            if refusal.code() not in _NOT_ALLOWED:
                break
    raise DefectwatchError(
        f"the topic {name} is missing, or we may not read it, and Kafka refuses to create it: "
        f"{refusal.str()}\nHave it created, and check the rights in docs/operations.md."
    )
