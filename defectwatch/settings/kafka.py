"""Kafka's topics, and how to reach its brokers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct, structs

from defectwatch.errors import SettingsError
from defectwatch.settings.service import Name

_OUR_TOPICS = ("estimates", "alerts", "rejected", "posts", "places", "tallies")

# The client properties that are not for the user to set, by what they would break.
_RESERVED_PROPERTIES = {
    "--kafka names the brokers": "bootstrap.servers metadata.broker.list",
    "workers must share the partitions in their own way": (
        "group.id group.instance.id group.protocol partition.assignment.strategy"
    ),
    "events could be skipped or counted twice": (
        "auto.commit.enable enable.auto.commit enable.auto.offset.store auto.offset.reset "
        "isolation.level enable.partition.eof allow.auto.create.topics default.topic.config"
    ),
    "records could be lost, repeated or put out of order": (
        "enable.idempotence acks request.required.acks retries message.send.max.retries "
        "transactional.id partitioner delivery.report.only.error message.timeout.ms "
        "delivery.timeout.ms queue.buffering.max.messages queue.buffering.max.kbytes"
    ),
}


class KafkaSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[kafka]` table."""

    topic: Name = "inspections"
    estimates_topic: Name = ""
    alerts_topic: Name = ""
    rejected_topic: Name = ""
    posts_topic: Name = ""
    places_topic: Name = ""
    tallies_topic: Name = ""
    group: Name = ""
    partitions: Annotated[int, Meta(ge=1, le=10_000)] = 8
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    username: str | None = None
    password: str | None = None
    token_command: str | None = None  # prints an OAuth token
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    properties: dict[str, Any] | str = {}  # librdkafka's; as text, a `name=value` on each line

    def __repr__(self) -> str:
        return f"KafkaSettings(topic={self.topic!r}, ...)"  # keeps the password out of logs

    def completed(self, deployment: str, more_inputs: Iterable[str]) -> Self:
        """With the topics and the group that were left empty named after the deployment."""
        ours = {
            f"{kind}_topic": getattr(self, f"{kind}_topic") or f"{deployment}.{kind}"
            for kind in _OUR_TOPICS
        }
        if len(set(ours.values()) - {self.topic, *more_inputs}) < len(ours):
            raise SettingsError(f"kafka: the input, {', '.join(_OUR_TOPICS)} topics must differ")
        for name in self.client_properties:
            for why, names in _RESERVED_PROPERTIES.items():
                if name.removeprefix("topic.") in names.split():
                    raise SettingsError(f"kafka.properties: `{name}` cannot be set, as {why}")
        return structs.replace(self, group=self.group or deployment, **ours)

    @property
    def client_properties(self) -> dict[str, Any]:
        if not isinstance(self.properties, str):
            return dict(_flattened(self.properties))
        pairs = [line.partition("=") for line in self.properties.splitlines() if line.strip()]
        if not all(equals for _, equals, _ in pairs):
            raise SettingsError("kafka.properties: each line must be `name=value`")
        return {name.strip(): value.strip() for name, _, value in pairs}


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted name without quotes as nested tables."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


KAFKA_VARIABLES = {
    key: f"DEFECTWATCH_KAFKA_{key.upper()}"
    for key in KafkaSettings.__struct_fields__
    if key != "partitions"
}
