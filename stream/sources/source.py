"""The one interface of all sources, and the batches that they hand to the updating agent."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.engine.plant import Input, Outcome
from defectwatch.events import Problem, Tick
from defectwatch.records import Reject
from state.forms.outbox import Outgoing


class Places(NamedTuple):
    """Where some messages lie in their source."""

    parts: list[str]  # by the names that their offsets are stored under
    part: NDArray[np.intp]  # index into those
    offset: NDArray[np.int64]


class Origin(Protocol):
    """The messages that an input was read from."""

    def homes(self, rows: NDArray[np.intp]) -> NDArray[np.object_] | str:
        """The part of the source, such as a partition, that each of these came from."""

    def places(self, rows: NDArray[np.intp]) -> Places | None:
        """None in a source that has no offsets."""

    def reject(self, problem: Problem) -> Reject: ...


class Parcel(Struct, frozen=True):
    item: Input
    origin: Origin | None = None
    problems: list[Problem] = []  # found while reading


class Share(Struct, frozen=True):
    """Which idle lines a worker looks after, by their homes."""

    own: frozenset[str] = frozenset()
    others: frozenset[str] = frozenset()  # the homes that other workers read
    takes_the_rest: bool = True  # such as lines that were restored from another deployment

    def includes(self, home: str) -> bool:
        return home in self.own or (self.takes_the_rest and home not in self.others)


class Batch(Struct, frozen=True, kw_only=True):
    """Inputs that are committed together.

    `starts` holds the stored offset of every part of the source that this worker reads, as it must
    be before the commit, and `ends` those that the commit moves. A source may have no offsets.
    """

    parcels: list[Parcel]
    source: str = ""
    starts: Mapping[str, bytes] = {}
    ends: Mapping[str, bytes] = {}
    share: Share = Share()
    outgoing: Sequence[Outgoing] = ()  # the source's own records, published before any other
    reused: Mapping[str, int] = {}  # parts that have lost their messages from this offset on

    def series_of(self, part: str) -> str:
        """A name for the part that no other has had, if its offsets could begin again."""
        return part

    @property
    def has_tick(self) -> bool:
        return any(isinstance(parcel.item, Tick) for parcel in self.parcels)

    @property
    def can_be_tried_again(self) -> bool:
        """After a commit that got no answer, only offsets can show whether it landed."""
        return bool(self.starts)


_Batch = TypeVar("_Batch", bound=Batch)


class Source(Protocol[_Batch]):
    """`poll` and `close` run on the source's own thread, while its last batch may still be in the
    agent's hands. The agent's thread answers each batch once, in order."""

    name: str

    def poll(self) -> _Batch | None:
        """Returns within about a second. Now and then a batch must hold a Tick."""

    def confirm(self, batch: _Batch, outcomes: Sequence[Outcome]) -> None:
        """The batch is committed. There is an outcome for each parcel."""

    def rewind(self, batch: _Batch, why: Exception) -> None:
        """The batch was given up. Go on from the stored offsets, or else tell its senders."""

    def close(self) -> None: ...
