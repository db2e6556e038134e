"""How partitions and offsets are written in the store. Part of the stored format."""

from typing import NamedTuple, Self


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.number}"

    @classmethod
    def parse(cls, name: str) -> Self | None:
        topic, _, number = name.rpartition(":")
        return cls(topic, int(number)) if topic else None


class Position(NamedTuple):
    """The next offset to count. A topic that is made again has the same name but a new id."""

    topic_id: str
    offset: int

    def is_in(self, topic_id: str) -> bool:
        """Where a broker gives no ids, or gave none then, the topic is taken to be the same."""
        return self.topic_id == topic_id or not (self.topic_id and topic_id)

    def at_least(self, offset: int) -> Self:
        return self._replace(offset=offset) if offset > self.offset else self

    def encode(self) -> bytes:
        return f"{self.topic_id}:{self.offset}".encode()

    @classmethod
    def decode(cls, stored: bytes | None) -> Self | None:
        topic_id, _, offset = (stored or b"").decode().rpartition(":")
        return cls(topic_id, int(offset)) if offset else None


def posts_mark(posts: Partition, home: Partition | str) -> str:
    """The name under which the store has how far the posts of this home are counted."""
    return f"{posts.topic}>{home}"
