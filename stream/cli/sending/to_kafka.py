"""Sends to a deployment on Kafka: as posts, or else into an input topic itself."""

from collections.abc import Sequence

from defectwatch.errors import DefectwatchError
from defectwatch.events import Problem
from defectwatch.settings.load import Settings
from stream.cli.sending.destination import Delivery
from stream.kafka.cluster import Cluster
from stream.kafka.delivery import ConfirmingProducer
from stream.kafka.posts import Poster
from stream.kafka.topics import create_missing, input_topics
from stream.sources.kafka.controls import disarm

_PATIENCE_S = 60


class KafkaDestination:
    tells_rejects = False

    def __init__(
        self, bootstrap: str, settings: Settings, topic: str, to_topic: bool = False
    ) -> None:
        """The service reads the messages as those of `topic`."""
        if topic not in input_topics(settings):
            known = ", ".join(input_topics(settings))
            raise DefectwatchError(f"{topic!r} is not an input topic; those are {known}")
        self.name = f"topic {topic if to_topic else settings.kafka.posts_topic} at {bootstrap}"
        self._topic = topic
        self._cluster = Cluster(bootstrap, settings.kafka)
        create_missing(bootstrap, settings, self._cluster)
        self._writer = (
            ConfirmingProducer(bootstrap, settings.kafka, _PATIENCE_S)
            if to_topic
            else Poster(self._cluster, settings, _PATIENCE_S)
        )

    def send(
        self,
        messages: Sequence[bytes],
        keys: Sequence[bytes | None],
        own_keys: Sequence[bytes | None] | None = None,
    ) -> Delivery:
        """Each of `keys` keeps its messages in order. Only `own_keys` are read as their keys."""
        try:
            if isinstance(self._writer, Poster):
                too_large = self._writer.post_events(self._topic, messages, keys, own_keys)
            else:
                too_large = self._writer.send(self._topic, list(map(disarm, messages)), keys)
        except ConnectionError as error:
            raise DefectwatchError(f"{self.name}: {error}") from None
        return Delivery(0, [Problem(row, "not sent: too large for the topic") for row in too_large])
