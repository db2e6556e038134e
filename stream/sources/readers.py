"""One reader for each input topic."""

from defectwatch.settings.load import Settings
from stream.kafka.topics import input_topics
from stream.sources.registry import Reads, RegistryReader, reader_for


class UnknownTopicError(LookupError):
    pass


class Readers:
    def __init__(self, settings: Settings) -> None:
        self.topics = input_topics(settings)
        self._readers = {
            topic: reader_for(settings.input.for_topic(topic)) for topic in self.topics
        }
        self.may_block = any(isinstance(r, RegistryReader) for r in self._readers.values())

    def for_topic(self, topic: str | None) -> Reads:
        """None stands for the main topic."""
        try:
            return self._readers[topic or self.topics[0]]
        except KeyError:
            raise UnknownTopicError(
                f"{topic!r} is not an input topic; those are {', '.join(self.topics)}"
            ) from None
