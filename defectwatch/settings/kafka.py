"""Kafka's topics, and how to reach its brokers."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, structs

from defectwatch.errors import SettingsError
from defectwatch.settings.service import Name


class KafkaSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[kafka]` table."""

    topic: Name = "inspections"
    estimates_topic: Name = ""
    alerts_topic: Name = ""
    rejected_topic: Name = ""
    partitions: Annotated[int, Meta(ge=1, le=10_000)] = 8
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def __repr__(self) -> str:
        return f"KafkaSettings(topic={self.topic!r}, ...)"  # keeps the password out of logs

    def completed(self, deployment: str, more_inputs: Iterable[str]) -> Self:
        """With the topics that were left empty named after the deployment."""
        kafka = structs.replace(
            self,
            estimates_topic=self.estimates_topic or f"{deployment}.estimates",
            alerts_topic=self.alerts_topic or f"{deployment}.alerts",
            rejected_topic=self.rejected_topic or f"{deployment}.rejected",
        )
        outputs = {kafka.estimates_topic, kafka.alerts_topic, kafka.rejected_topic}
        if len(outputs - {kafka.topic, *more_inputs}) < 3:
            raise SettingsError(
                "kafka: the input, estimates, alerts and rejected topics must differ"
            )
        return kafka


KAFKA_VARIABLES = {
    key: f"DEFECTWATCH_KAFKA_{key.upper()}"
    for key in KafkaSettings.__struct_fields__
    if key != "partitions"
}
