"""Turns one run of Kafka messages into parcels.

This runs for every event, so it works on whole columns, with the loops inside `map`.
"""

import itertools
from collections.abc import Iterator
from functools import cached_property

import msgspec
import numpy as np
from confluent_kafka import KafkaException, Message
from numpy.typing import NDArray

from defectwatch.events import Messages, Problem
from defectwatch.input.rejects import make_reject
from defectwatch.records import Reject
from stream.kafka.offsets import Partition
from stream.sources.kafka import controls
from stream.sources.readers import Readers
from stream.sources.source import Parcel


class Chunk:
    """Messages of one topic, keeping only what is needed to reject one later."""

    def __init__(self, topic: str, messages: list[Message], values: list[bytes | None]) -> None:
        self._topic = topic
        # One buffer takes less than half the memory of the objects in it.
        self.packed = msgspec.msgpack.encode((values, list(map(Message.key, messages))))
        self._partitions = np.fromiter(map(Message.partition, messages), np.int32, len(messages))
        first, last = messages[0].offset() or 0, messages[-1].offset() or 0
        is_one_run = last - first + 1 == len(messages) and not np.ptp(self._partitions)
        self._offsets = (
            np.arange(first, last + 1)
            if is_one_run
            else np.fromiter(map(Message.offset, messages), np.int64, len(messages))
        )

    @cached_property
    def _values_and_keys(self) -> list[list[bytes | None]]:
        return msgspec.msgpack.decode(self.packed, type=list[list[bytes | None]])

    def homes(self, rows: NDArray[np.intp]) -> NDArray[np.object_] | str:
        if not np.ptp(self._partitions):  # as under a backlog
            return str(Partition(self._topic, int(self._partitions[0])))
        numbers, of_row = np.unique(self._partitions[rows], return_inverse=True)
        return np.array([str(Partition(self._topic, n)) for n in numbers.tolist()], object)[of_row]

    def next_offsets(self) -> dict[Partition, int]:
        ends = np.flatnonzero(np.diff(self._partitions, append=-1))
        last = zip(self._partitions[ends].tolist(), self._offsets[ends].tolist(), strict=True)
        return {Partition(self._topic, number): offset + 1 for number, offset in last}

    def reject(self, problem: Problem) -> Reject:
        row, (values, keys) = problem.row, self._values_and_keys
        position: dict[str, str | int] = {
            "topic": self._topic,
            "partition": int(self._partitions[row]),
            "offset": int(self._offsets[row]),
        }
        return make_reject(problem.reason, position, values[row] or b"", keys[row])


def read_chunks(
    messages: list[Message], readers: Readers, deployment: str
) -> Iterator[tuple[Chunk, list[Parcel]]]:
    """Raises KafkaException if one of the messages is the consumer's report of an error."""
    if len(readers.topics) == 1:
        yield _read(readers.topics[0], messages, readers, deployment)
        return
    _raise_errors(messages)
    for topic, run in itertools.groupby(messages, Message.topic):
        yield _read(str(topic), list(run), readers, deployment)


def _read(
    topic: str, messages: list[Message], readers: Readers, deployment: str
) -> tuple[Chunk, list[Parcel]]:
    """The events are cut wherever one of this deployment's controls lies between them."""
    values = list(map(Message.value, messages))
    events, unread = readers.for_topic(topic).read(
        Messages(
            values=values,
            topic=topic,
            keys=lambda: list(map(Message.key, messages)),
            times_s=lambda: np.array([ms for _, ms in map(Message.timestamp, messages)]) / 1000,
        )
    )
    if len(events) < len(messages):
        _raise_errors(messages)
    chunk, parcels, problems = Chunk(topic, messages, values), [], []
    for problem in unread:
        control = controls.decode(values[problem.row])
        if control is None:
            problems.append(problem)
        elif control[0] == deployment:
            parcels += [Parcel(events.only(events.row < problem.row), chunk), Parcel(control[1])]
            events = events.only(events.row > problem.row)
    return chunk, [*parcels, Parcel(events, chunk, problems)]


def _raise_errors(messages: list[Message]) -> None:
    if error := next(filter(None, map(Message.error, messages)), None):
        raise KafkaException(error)
