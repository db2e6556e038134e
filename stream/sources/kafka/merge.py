"""Puts a worker's partitions and the deployment's posts into one order.

Each post says how far the input partitions had got when it was made. So messages are held back
while a post that comes before them may be unread, and a post waits for the messages before it.

Live, a post may find its partition a few messages further on already. For a control that matters,
so the place that it really got goes to the places topic, by way of the commit's outbox, and a
rebuild puts it there again.
"""

import bisect
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from confluent_kafka import Message, TopicPartition

from defectwatch.settings.kafka import KafkaSettings
from state.forms.outbox import Outgoing
from stream.kafka.offsets import Partition, Position, posts_mark
from stream.kafka.posts import Post, decode_post
from stream.sources.kafka.chunk import Posted, Run, raise_errors

_HELD_BYTES = 32 * 2**20  # of messages, and as much again of posts
_TIMEOUT_S = 3
_MESSAGE_BYTES = 300  # what one takes in memory besides its value


class _Waiting(NamedTuple):
    offset: int
    size: int
    posted: Posted
    after: dict[Partition, int]


class Merge:
    """Lasts from one resume to the next.

    `starts` has where to begin in each of `partitions` and, for each, in the posts. `ends` has
    where they all ended at that moment. `read_places` gives what controls once got, by id.
    """

    def __init__(
        self,
        consumer: Any,
        partitions: list[Partition],
        kafka: KafkaSettings,
        starts: Mapping[str, Position],
        ends: Mapping[Partition, int],
        read_places: Callable[[], Mapping[bytes, bytes]],
    ) -> None:
        self._consumer = consumer
        self._main_topic = kafka.topic
        self._posts = posts = Partition(kafka.posts_topic, 0)
        self._ends = ends
        self._read_places = read_places
        self.positions = {p: starts[str(p)] for p in partitions}  # of what has been let through
        self._first_posts = {p: starts[posts_mark(posts, p)] for p in partitions}
        self._posts_read = min(self._first_posts.values())
        self._posts_end = ends[posts]
        self._waiting: deque[_Waiting] = deque()
        self._held: dict[Partition, list[Message]] = {p: [] for p in partitions}
        self._sizes = dict.fromkeys([*partitions, posts], 0)
        self._paused: set[Partition] = set()
        self._places: list[Outgoing] = []

    def fetched_up_to(self) -> dict[Partition, Position]:
        return self.positions | {self._posts: self._posts_read}

    def stored_form(self) -> dict[str, bytes]:
        taken = self._waiting[0].offset if self._waiting else self._posts_read.offset
        return {str(p): at.encode() for p, at in self.positions.items()} | {
            posts_mark(self._posts, p): first.at_least(taken).encode()
            for p, first in self._first_posts.items()
        }

    def take_places(self) -> list[Outgoing]:
        places, self._places = self._places, []
        return places

    def order(self, messages: list[Message]) -> list[Run] | None:
        """What can be counted now that these have been fetched too.

        None if no post is near, as is usual. The caller then counts them all, and `advance`s.
        """
        if not (self._may_have_unread_posts() or any(self._sizes.values())):
            return None
        raise_errors(messages)
        for topic, of_topic in itertools.groupby(messages, Message.topic):
            for number, run in itertools.groupby(of_topic, Message.partition):
                self._hold(Partition(str(topic), number or 0), list(run))
        runs = list(self._let_through())
        self._keep_within_bounds()
        return runs

    def advance(self, next_offsets: Mapping[Partition, int]) -> None:
        for partition, offset in next_offsets.items():
            self.positions[partition] = self.positions[partition].at_least(offset)

    def pass_gaps(self) -> None:
        """The consumer's position also steps over transaction markers and aborted records."""
        emptied = [p for p, held in self._held.items() if not held]
        posts, *others = self._consumer.position(_named([self._posts, *emptied]))
        self._posts_read = self._posts_read.at_least(posts.offset)
        self.advance({Partition(p.topic, p.partition): p.offset for p in others})

    def close(self) -> None:
        """A pause would outlast the assignment."""
        self._consumer.resume(_named(list(self._paused)))

    def _may_have_unread_posts(self) -> bool:
        """A fetch notes the partition's end before it hands over any message."""
        _, end = self._consumer.get_watermark_offsets(TopicPartition(*self._posts), cached=True)
        return self._posts_read.offset < max(end, self._posts_end) or self._posts in self._paused

    def _hold(self, partition: Partition, messages: list[Message]) -> None:
        self._sizes[partition] += _size(messages)
        if partition != self._posts:
            self._held[partition] += messages
            return
        self._waiting += map(self._read_post, messages)
        self._posts_read = self._posts_read.at_least(_offset_of(messages[-1]) + 1)

    def _read_post(self, message: Message) -> _Waiting:
        offset, post = _offset_of(message), decode_post(message, self._main_topic)
        places = {p: post.follows(p) for p in self.positions}
        is_old = offset < self._ends[self._posts]
        if is_old and post.control and self._is_to_take(offset, post):
            noted = Position.decode(self._read_places().get(post.control.id.encode()))
            places[post.home] = noted or places[post.home]
        after = {
            # If Kafka has lost records, an old post may name a place that is no longer there.
            p: min(place.offset, self._ends[p]) if is_old else place.offset
            for p, place in places.items()
            if place and place.is_in(self.positions[p].topic_id)
        }
        posted = Posted(
            post, message.timestamp()[1] / 1000, posts_mark(self._posts, post.home), offset
        )
        return _Waiting(offset, _size([message]), posted, after)

    def _is_to_take(self, offset: int, post: Post) -> bool:
        first = self._first_posts.get(post.home)
        return first is not None and offset >= first.offset

    def _let_through(self) -> Iterator[Run]:
        while self._waiting:
            offset, size, posted, after = self._waiting[0]
            for partition, before in after.items():
                yield from self._release(partition, before)
            if not self._has_reached(after):
                self.pass_gaps()
                if not self._has_reached(after):
                    return
            self._waiting.popleft()
            self._sizes[self._posts] -= size
            if self._is_to_take(offset, post := posted.post):
                if post.control:
                    place = self.positions[post.home].encode()
                    self._places.append(Outgoing("places", post.control.id, place))
                yield post.control or posted
        if not self._may_have_unread_posts():
            for partition in self._held:
                yield from self._release(partition, 2**63)

    def _has_reached(self, after: dict[Partition, int]) -> bool:
        return all(self._held[p] or self.positions[p].offset >= at for p, at in after.items())

    def _release(self, partition: Partition, before: int) -> Iterator[list[Message]]:
        held = self._held[partition]
        if count := bisect.bisect_left(held, before, key=_offset_of):
            run, held[:count] = held[:count], []
            self._sizes[partition] -= _size(run)
            self.advance({partition: _offset_of(run[-1]) + 1})
            yield run

    def _keep_within_bounds(self) -> None:
        """Whatever is waited for holds nothing, and so is never paused."""
        for partition, size in self._sizes.items():
            most = _HELD_BYTES / (1 if partition == self._posts else len(self._held))
            if partition not in self._paused and size > most:
                self._consumer.pause(_named([partition]))
                self._paused.add(partition)
            elif partition in self._paused and size < most / 2:
                if partition == self._posts:  # no fetch has noted its end meanwhile
                    _, self._posts_end = self._consumer.get_watermark_offsets(
                        TopicPartition(*partition), _TIMEOUT_S
                    )
                self._consumer.resume(_named([partition]))
                self._paused.remove(partition)


def _offset_of(message: Message) -> int:
    return message.offset() or 0


def _size(messages: list[Message]) -> int:
    return sum(map(len, messages)) + _MESSAGE_BYTES * len(messages)


def _named(partitions: list[Partition]) -> list[TopicPartition]:
    return [TopicPartition(*partition) for partition in partitions]
