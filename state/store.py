"""What a store must do. It keeps bytes, and knows nothing of what they mean.

- lines: each has a state and a version, a random token, as a failover would reuse numbers
- offsets: how far each input partition has been counted
- logs: named lists that keep only their newest chunks (recent ids, history, alert history)
- queues: entries waiting to be handed on (the outbox, notifications)
- marks: lines whose latest estimate has not been published
- leases: who does a job that only one worker may do
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from defectwatch.errors import DefectwatchError

# Covers the stores' layouts and the encoding of everything kept in them.
FORMAT = 2

# While a worker holds this lease, no other can commit. A commit gives it up.
TURN = "turn"


class StoreUnavailableError(DefectwatchError):
    """The store is unreachable or full. A write may or may not have happened."""


class ConflictError(Exception):
    """Something changed since it was read, so the commit wrote nothing."""


class Versioned(NamedTuple):
    version: bytes
    state: bytes


class Append(NamedTuple):
    log: str
    chunks: Sequence[bytes]
    keep: int


class Enqueue(NamedTuple):
    queue: str
    entry: bytes


class Entry(NamedTuple):
    id: str
    data: bytes


class Commit(Struct, frozen=True, kw_only=True):
    """Written whole if everything under `read_` is still so, and otherwise not at all.

    Empty bytes stand for an offset or version that was absent.
    """

    worker: str
    read_generation: bytes
    read_offsets: Mapping[str, bytes] = {}
    read_versions: Mapping[str, bytes] = {}  # of each of `states`, and of any other line
    version: bytes = b""
    states: Mapping[str, bytes] = {}
    offsets: Mapping[str, bytes] = {}
    appends: Sequence[Append] = ()
    enqueues: Sequence[Enqueue] = ()
    mark: bool = False  # every line in `read_versions`


class Store(ABC):
    """Safe to share between threads. Any method may raise StoreUnavailableError."""

    @abstractmethod
    def format(self) -> int:
        """The format that the store is stamped with."""

    @abstractmethod
    def settings(self) -> Versioned | None:
        """The line settings that all workers use. Their version is the generation."""

    @abstractmethod
    def put_settings(self, settings: Versioned) -> None:
        """Also, in the same step, stamps the store with the present format: this upgrades it.

        Refuses a store of a newer format."""

    @abstractmethod
    def commit(self, commit: Commit) -> None:
        """Raises ConflictError if anything read has changed, if the store is stamped with another
        format, or if another worker has the turn."""

    @abstractmethod
    def offsets(self) -> dict[str, bytes]: ...

    @abstractmethod
    def load(self, names: Sequence[str]) -> dict[str, Versioned]:
        """Those of these lines that exist."""

    @abstractmethod
    def versions(self) -> dict[str, bytes]:
        """The version of every line."""

    @abstractmethod
    def line_count(self) -> int: ...

    @abstractmethod
    def read_logs(self, logs: Sequence[str], newest: int | None = None) -> list[list[bytes]]:
        """The chunks of each log, oldest first."""

    def read_pages(self, log: str, newest: int | None = None) -> Iterator[list[bytes]]:
        """The same of one log, in parts that are small enough to hold."""
        yield from filter(None, self.read_logs([log], newest))

    @abstractmethod
    def append(self, append: Append) -> None:
        """Add to a log, outside any commit."""

    @abstractmethod
    def log_names(self) -> list[str]: ...

    @abstractmethod
    def peek(self, queue: str, count: int, wait_s: float = 0) -> list[Entry]:
        """The oldest entries, waiting up to `wait_s` if there are none."""

    @abstractmethod
    def remove(self, queue: str, ids: Sequence[str], then: Append | None = None) -> None:
        """Take entries off a queue and, with that, add to a log."""

    @abstractmethod
    def queue_length(self, queue: str) -> int: ...

    @abstractmethod
    def queue_names(self) -> list[str]: ...

    @abstractmethod
    def marks(self) -> list[str]: ...

    @abstractmethod
    def unmark(self, published: Mapping[str, bytes]) -> None:
        """Clear each line's mark, unless it has changed since the given version."""

    @abstractmethod
    def lease(self, name: str, worker: str, duration_s: float) -> bool:
        """Take or extend a lease. False if another worker holds it."""

    @abstractmethod
    def release(self, name: str, worker: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def check_format(found: int, where: str) -> None:
    if not 1 <= found <= FORMAT:
        raise DefectwatchError(
            f"{where} holds state in format {found}, and this defectwatch reads formats up to "
            f"{FORMAT}. Nothing was changed: upgrade defectwatch."
        )


def slices(names: Sequence[str]) -> Iterator[Sequence[str]]:
    """Parts short enough that no one call keeps the store, or the interpreter, from others."""
    size = 999  # before 3.32, SQLite takes no more parameters
    return (names[start : start + size] for start in range(0, len(names), size))
