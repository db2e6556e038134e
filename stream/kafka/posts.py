"""The deployment's own topic of posts: events, resets and acknowledgements that came to us.

We write nothing to the plant's topics. So a post names the partition that its line is read from,
which is its home, and says how far every input partition had got. The worker that reads the home
takes the post in at that place, live and in a rebuild.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import msgspec
from confluent_kafka import KafkaException, Message, murmur2
from msgspec import Struct

from defectwatch.controls import Ack, Reset
from defectwatch.settings.load import Settings
from stream.kafka.cluster import Cluster, Topic
from stream.kafka.delivery import ConfirmingProducer
from stream.kafka.offsets import Partition, Position
from stream.kafka.topics import input_topics

_POST_BYTES = 128 * 2**10
_TOPICS_TRUSTED_S = 1.0


class Post(Struct, frozen=True, omit_defaults=True, gc=False):
    """Some of one request's messages, or a control. Part of the stored format."""

    home: Partition
    after: dict[str, tuple[str, list[int]]] = {}  # each input topic's id, and its partitions' ends
    request: str = ""
    indexes: list[int] = []  # of the values, in their request
    values: list[bytes] = []
    keys: list[bytes | None] | None = None  # the Kafka keys of rejects that are sent again
    control: Reset | Ack | None = None

    def __post_init__(self) -> None:
        if not len(self.indexes) == len(self.values) == len(self.keys or self.values):
            raise ValueError("its lists differ in length")

    def follows(self, partition: Partition) -> Position | None:
        """None for a partition that is newer than the post."""
        topic_id, ends = self.after.get(partition.topic, ("", []))
        return Position(topic_id, ends[partition.number]) if partition.number < len(ends) else None


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Post).decode


def decode_post(message: Message, main_topic: str) -> Post:
    """Any other record on the topic is taken for one posted event, and so is not lost."""
    value = message.value() or b""
    try:
        return _decode(value)
    except (ValueError, RecursionError):
        return Post(Partition(main_topic, 0), {}, f"offset-{message.offset()}", [0], [value])


class Poster:
    """Safe to share between threads. Raises ConnectionError if a post may not have arrived."""

    def __init__(
        self,
        cluster: Cluster,
        settings: Settings,
        timeout_s: int,
        can_wait: Callable[[], bool] = lambda: True,
    ) -> None:
        self._cluster = cluster
        self._topic = settings.kafka.posts_topic
        self._inputs = input_topics(settings)
        self._mapping_of = settings.input.for_topic
        self._producer = ConfirmingProducer(cluster.bootstrap, settings.kafka, timeout_s, can_wait)
        self._described: tuple[float, dict[str, Topic]] = (-float("inf"), {})

    def post_events(
        self,
        topic: str,
        values: Sequence[bytes | None],
        lines: Sequence[bytes | None],
        own_keys: Sequence[bytes | None] | None = None,
    ) -> list[int]:
        """The values of each line stay in order. Returns the indexes of those too large to send."""
        after, request = self._input_ends(), uuid.uuid4().hex[:12]
        if self._mapping_of(topic).has_lines_in_items:
            lines = [None] * len(values)  # a message names several lines, so all share one order
        home_of = {line: _home(topic, line, len(after[topic][1])) for line in set(lines)}
        by_home = defaultdict(list)
        for index, (value, line) in enumerate(zip(values, lines, strict=True)):
            if value is not None:
                by_home[home_of[line]].append(index)
        posts = [
            Post(
                home,
                after,
                request,
                part,
                [values[index] or b"" for index in part],
                [own_keys[index] for index in part] if own_keys else None,
            )
            for home, indexes in by_home.items()
            for part in _parts(indexes, values)
        ]
        return sorted(index for at in self._send(posts) for index in posts[at].indexes)

    def post_control(self, control: Reset | Ack, home: Partition | None) -> None:
        """A line with no home that we read gets the one that its posted events will have."""
        after, main = self._input_ends(), self._inputs[0]
        if not (home and Post(home, after).follows(home)):
            home = _home(main, control.line.encode(), len(after[main][1]))
        self._send([Post(home, after, control=control)])

    def _input_ends(self) -> dict[str, tuple[str, list[int]]]:
        described_s, topics = self._described
        try:
            if time.monotonic() > described_s + _TOPICS_TRUSTED_S:
                topics = self._cluster.describe(self._inputs)
                self._described = time.monotonic(), topics
            ends = self._cluster.ends(topics)
        except KafkaException as error:
            raise ConnectionError(f"Kafka did not answer: {error.args[0].str()}") from error
        return {name: (t.id, [ends[p].offset for p in t.partitions]) for name, t in topics.items()}

    def _send(self, posts: list[Post]) -> list[int]:
        return self._producer.send(self._topic, list(map(_encode, posts)), [None] * len(posts), 0)


def _home(topic: str, line: bytes | None, partitions: int) -> Partition:
    """Where a producer that keys by line, as Java's does, puts that line."""
    return Partition(topic, murmur2(line or b"", partitions))


def _parts(indexes: list[int], values: Sequence[bytes | None]) -> Iterator[list[int]]:
    """A large value is alone in its part, so that no other is refused with it."""
    start = size = 0
    for at, index in enumerate(indexes):
        length = len(values[index] or b"") + 8
        if size and size + length > _POST_BYTES:
            yield indexes[start:at]
            start, size = at, 0
        size += length
    yield indexes[start:]
