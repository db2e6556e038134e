"""Opens the destination that a command was pointed at."""

from defectwatch.settings.load import Settings
from stream.cli.sending.destination import Destination


def destination_for(
    settings: Settings, url: str, kafka: str | None, topic: str | None, to_topic: bool = False
) -> Destination:
    if kafka:
        from stream.cli.sending.to_kafka import KafkaDestination

        return KafkaDestination(kafka, settings, topic or settings.kafka.topic, to_topic)
    from stream.cli.sending.to_service import ServiceDestination

    return ServiceDestination(url, topic)
