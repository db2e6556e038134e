"""Turns runs of Kafka messages and posts into parcels.

This runs for every event, so it works on whole columns, with the loops inside `map`.
"""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from confluent_kafka import KafkaException, Message
from numpy.typing import NDArray

from defectwatch.controls import Ack, Reset
from defectwatch.events import Messages, Problem, Reading
from defectwatch.grouping import group_by
from defectwatch.input.rejects import make_reject
from defectwatch.records import Reject
from stream.kafka.offsets import Partition
from stream.kafka.posts import Post
from stream.sources.kafka import controls
from stream.sources.readers import Readers
from stream.sources.registry import framed_for
from stream.sources.source import Origin, Parcel, Places


class Chunk:
    """Messages of one topic, keeping only what is needed to reject one later."""

    def __init__(self, messages: list[Message], source: Messages) -> None:
        self._topic = str(source.topic)
        # One buffer takes less than half the memory of the objects in it.
        self.packed = msgspec.msgpack.encode((source.values, source.keys and source.keys()))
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

    def places(self, rows: NDArray[np.intp]) -> Places:
        if not np.ptp(self._partitions):  # as under a backlog
            return Places([str(self.homes(rows))], np.zeros_like(rows), self._offsets[rows])
        firsts, part = group_by([numbers := self._partitions[rows]])
        parts = [str(Partition(self._topic, number)) for number in numbers[firsts].tolist()]
        return Places(parts, part, self._offsets[rows])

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


class Posted(NamedTuple):
    """A post's events. They are read as the embedded service reads those of a request."""

    post: Post
    time_s: float
    mark: str  # the name that the store has for the posts of its home
    offset: int

    def homes(self, rows: object) -> str:
        return str(self.post.home)

    def places(self, rows: NDArray[np.intp]) -> Places:
        return Places([self.mark], np.zeros_like(rows), np.full(len(rows), self.offset))

    def reject(self, problem: Problem) -> Reject:
        post, row = self.post, problem.row
        position: dict[str, str | int] = {
            "request": post.request,
            "topic": post.home.topic,
            "index": post.indexes[row],
        }
        key = post.keys[row] if post.keys else None
        return make_reject(problem.reason, position, post.values[row], key)


Run = list[Message] | Posted | Reset | Ack  # the messages of a run are of one partition


class Read(NamedTuple):
    parcels: list[Parcel]
    messages: int = 0
    size: int = 0  # in bytes


class _Joined:
    """Runs that are read as one, since each parcel has a cost however small it is."""

    def __init__(self, parts: list[Chunk | Posted], lengths: list[int]) -> None:
        self._parts = parts
        self._starts = np.cumsum([0, *lengths[:-1]])

    def homes(self, rows: NDArray[np.intp]) -> NDArray[np.object_]:
        homes = np.array([part.homes(rows[:0]) for part in self._parts], object)
        return homes[np.searchsorted(self._starts, rows, "right") - 1]

    def places(self, rows: NDArray[np.intp]) -> Places:
        found = Places([], np.empty_like(rows), np.empty(len(rows), np.int64))
        run_of_row = np.searchsorted(self._starts, rows, "right") - 1
        by_run = np.argsort(run_of_row, kind="stable")
        for among in np.split(by_run, np.flatnonzero(np.diff(run_of_row[by_run])) + 1):
            run = run_of_row[among[0]]
            parts, part, offset = self._parts[run].places(rows[among] - self._starts[run])
            found.part[among], found.offset[among] = part + len(found.parts), offset
            found.parts.extend(parts)
        return found

    def locate(self, row: int) -> tuple[Chunk | Posted, int]:
        at = int(np.searchsorted(self._starts, row, "right")) - 1
        return self._parts[at], row - int(self._starts[at])

    def reject(self, problem: Problem) -> Reject:
        part, row = self.locate(problem.row)
        return part.reject(problem._replace(row=row))


def read_chunks(
    messages: list[Message],
    readers: Readers,
    deployment: str,
    advance: Callable[[Mapping[Partition, int]], None],
) -> Iterator[Read]:
    """Of messages with no post among them.

    Raises KafkaException if one of the messages is the consumer's report of an error.
    """
    runs = [(readers.topics[0], messages)] if messages else []
    if len(readers.topics) > 1:
        raise_errors(messages)
        runs = [(str(t), list(run)) for t, run in itertools.groupby(messages, Message.topic)]
    for topic, run in runs:
        reader = readers.for_topic(topic)
        source = framed_for(reader, as_messages(topic, run))
        reading = reader.read(source)
        if reading.problems or not np.array_equal(reading.events.row, np.arange(len(run))):
            raise_errors(run)
        chunk = Chunk(run, source)
        advance(chunk.next_offsets())
        parcels = _parcels(reading, chunk, _time_of(run), source.values.__getitem__, deployment)
        yield Read(parcels, len(run), len(chunk.packed))


def read_runs(runs: list[Run], readers: Readers, deployment: str) -> Iterator[Read]:
    """Between two controls, each topic's messages and posts are read together, in order."""
    by_topic: dict[str, list[list[Message] | Posted]] = defaultdict(list)
    for run in [*runs, None]:
        if isinstance(run, list | Posted):
            topic = run.post.home.topic if isinstance(run, Posted) else str(run[0].topic())
            by_topic[topic].append(run)
            continue
        yield from (_read_together(*each, readers, deployment) for each in by_topic.items())
        by_topic.clear()
        if run:
            yield Read([Parcel(run)])


def _read_together(
    topic: str, runs: list[list[Message] | Posted], readers: Readers, deployment: str
) -> Read:
    reader = readers.for_topic(topic)
    sources = [
        _as_posted(run) if isinstance(run, Posted) else framed_for(reader, as_messages(topic, run))
        for run in runs
    ]
    parts = [
        run if isinstance(run, Posted) else Chunk(run, source)
        for run, source in zip(runs, sources, strict=True)
    ]
    origin = _Joined(parts, [len(source.values) for source in sources])
    values = list(itertools.chain.from_iterable(source.values for source in sources))
    reading = reader.read(
        Messages(
            values=values,
            topic=topic,
            keys=lambda: list(itertools.chain(*(each.keys() for each in sources if each.keys))),
            times_s=lambda: np.concatenate([each.times_s() for each in sources if each.times_s]),
        )
    )

    def unless_posted(row: int) -> bytes | None:
        return None if isinstance(origin.locate(row)[0], Posted) else values[row]

    newest_s = max(run.time_s if isinstance(run, Posted) else _time_of(run) for run in runs)
    parcels = _parcels(reading, origin, newest_s, unless_posted, deployment)
    return Read(parcels, len(values), sum(map(len, filter(None, values))))


def _parcels(
    reading: Reading,
    origin: Origin,
    newest_s: float,
    value_on_topic: Callable[[int], bytes | None],
    deployment: str,
) -> list[Parcel]:
    """The events are cut wherever one of this deployment's controls lies between them."""
    # A timestamp is -1 where there is none, and may come from a producer's own clock.
    arrived_s = min(newest_s, time.time()) if newest_s > 0 else math.nan
    events = msgspec.structs.replace(reading.events, arrived_s=arrived_s)
    parcels, problems = [], []
    for problem in reading.problems:
        control = controls.decode(value_on_topic(problem.row))
        if control is None:
            problems.append(problem)
        elif control[0] == deployment:
            before = events.only(events.row < problem.row)
            parcels += [Parcel(before, origin, problems), Parcel(control[1])]
            events, problems = events.only(events.row > problem.row), []
    return [*parcels, Parcel(events, origin, problems)]


def as_messages(topic: str, run: list[Message]) -> Messages:
    return Messages(
        values=list(map(Message.value, run)),
        topic=topic,
        keys=lambda: list(map(Message.key, run)),
        times_s=lambda: np.array([ms for _, ms in map(Message.timestamp, run)]) / 1000,
        headers=lambda: list(map(Message.headers, run)),  # type: ignore[arg-type]
    )


def _as_posted(posted: Posted) -> Messages:
    post, count = posted.post, len(posted.post.values)
    return Messages(
        values=post.values,
        keys=lambda: post.keys or [None] * count,
        times_s=lambda: np.full(count, posted.time_s),
    )


def _time_of(run: list[Message]) -> float:
    """About the newest, at no cost for each message."""
    return max(run[at].timestamp()[1] for at in (0, len(run) // 2, -1)) / 1000


def raise_errors(messages: list[Message]) -> None:
    if error := next(filter(None, map(Message.error, messages)), None):
        raise KafkaException(error)
