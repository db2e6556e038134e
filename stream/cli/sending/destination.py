"""What `send` and `rejects` need of the place they send to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import msgspec

from defectwatch.events import Problem

_BATCH_BYTES = 4 * 2**20
_BATCH_OF_A_LINE = 500  # in a plant of very many lines, the id window shrinks to about this


class Delivery(NamedTuple):
    repeats: int
    problems: list[Problem]
    late: int = 0


class Destination(Protocol):
    name: str
    tells_rejects: bool  # a topic cannot tell which messages the service will reject

    def send(
        self,
        messages: Sequence[bytes],
        keys: Sequence[bytes | None],
        own_keys: Sequence[bytes | None] | None = None,
    ) -> Delivery:
        """Return once the messages are durable. One that is sent twice must have an id.

        Messages with one of `keys` stay in order. `own_keys` are the Kafka keys that they had.
        """


def batches(
    messages: Sequence[bytes], keys: Sequence[bytes | None], id_window: int, start: int = 0
) -> Iterator[slice]:
    """Runs small enough for one request, and for each line to remember all ids of a retried one."""
    most_of_a_line = min(id_window // 2, _BATCH_OF_A_LINE)
    size = 0
    of_line: dict[bytes | None, int] = {}
    for at in range(start, len(messages)):
        size += len(messages[at])
        count = of_line[keys[at]] = of_line.get(keys[at], 0) + 1
        if count == most_of_a_line or size >= _BATCH_BYTES or at + 1 == len(messages):
            yield slice(start, at + 1)
            start, size, of_line = at + 1, 0, {}


def member(key: str, value: str | bool) -> bytes:
    return msgspec.json.encode({key: value})[1:-1]


def with_members(message: bytes, members: bytes) -> bytes:
    """A JSON object with more at its start, where its own keys of the same name override them."""
    rest = message.partition(b"{")[2]
    return b"{%b%b%b" % (members, b"" if rest.lstrip()[:1] == b"}" else b",", rest)
