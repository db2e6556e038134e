"""Reads what a topic holds now, joining no group and committing nothing."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from defectwatch.errors import DefectwatchError
from defectwatch.settings.kafka import KafkaSettings
from stream.kafka.clients import consumer

_TIMEOUT_S = 10
_OPTIONS = {"enable.partition.eof": True, "auto.offset.reset": "earliest", "fetch.wait.max.ms": 10}


def browse(
    bootstrap: str, settings: KafkaSettings, topic: str, newest: int | None = None
) -> Iterator[Any]:
    """The topic's messages, or only about the `newest` few of each partition."""
    with closing(
        consumer(bootstrap, settings, settings.group or "defectwatch", _OPTIONS)
    ) as client:
        try:
            found = client.list_topics(topic, timeout=_TIMEOUT_S).topics[topic]
            if found.error:
                raise KafkaException(found.error)
            starts, ends = [], {}
            for number in found.partitions:
                low, high = client.get_watermark_offsets(TopicPartition(topic, number), _TIMEOUT_S)
                if low < high:
                    starts.append(TopicPartition(topic, number, max(low, high - (newest or high))))
                    ends[number] = high
            client.assign(starts)
            yield from _up_to(client, ends)
        except KafkaException as error:
            raise DefectwatchError(f"topic {topic} at {bootstrap}: {error.args[0].str()}") from None


def _up_to(client: Any, ends: dict[int, int]) -> Iterator[Any]:
    while ends:
        message = client.poll(_TIMEOUT_S)
        if message is None:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        error = message.error()
        if error and error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        if error or message.offset() >= ends.get(message.partition(), 0):
            ends.pop(message.partition(), None)
        else:
            yield message
