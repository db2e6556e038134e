"""Sends to a Kafka topic."""

from collections.abc import Sequence

from confluent_kafka import KafkaException

from defectwatch.errors import DefectwatchError
from defectwatch.events import Problem
from defectwatch.settings.load import Settings
from stream.cli.sending.destination import Delivery
from stream.kafka.delivery import ConfirmingProducer
from stream.kafka.topics import Cluster, create_missing
from stream.sources.kafka.controls import disarm

_PATIENCE_S = 60


class KafkaDestination:
    tells_rejects = False

    def __init__(self, bootstrap: str, settings: Settings, topic: str) -> None:
        self.name = f"topic {topic} at {bootstrap}"
        self._topic = topic
        self._cluster = Cluster(bootstrap, settings.kafka)
        create_missing(bootstrap, settings, self._cluster)
        self._producer = ConfirmingProducer(bootstrap, settings.kafka, _PATIENCE_S)

    def send(self, messages: Sequence[bytes], keys: Sequence[bytes | None]) -> Delivery:
        try:
            too_large = self._producer.send(self._topic, list(map(disarm, messages)), keys)
        except ConnectionError as error:
            raise DefectwatchError(f"{self.name}: {error}") from None
        return Delivery(0, [Problem(row, "not sent: too large for the topic") for row in too_large])

    def high_water_marks(self) -> dict[str, int]:
        try:
            return {self._cluster.describe([self._topic])[self._topic].id: 1}
        except KafkaException as error:
            raise DefectwatchError(f"{self.name}: {error.args[0].str()}") from None
