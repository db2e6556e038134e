"""What goes into the engine: events in columns, and the passing of time."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from defectwatch.units import Model

BETA, GAMMA = 1, 2
MODEL_NAMES: dict[int, Model] = {BETA: "beta", GAMMA: "gamma"}


class Problem(NamedTuple):
    """Why the message or row at index `row` was rejected."""

    row: int
    reason: str


class TypedDefects(NamedTuple):
    """`defects` of the defects in the event at index `event` are of this type."""

    event: int
    defect_type: str
    defects: int


class Events(Struct, frozen=True, kw_only=True):
    """Valid events in arrival order, one array element each."""

    lines: list[str]  # distinct names
    line: NDArray[np.intp]  # index into `lines`
    model: NDArray[np.int8]  # BETA or GAMMA
    count: NDArray[np.float64]  # defectives or defects
    size: NDArray[np.float64]  # items or exposure
    time_s: NDArray[np.float64]  # since the epoch; NaN where unknown
    row: NDArray[np.intp]  # index of the message or row that each came from
    id: NDArray[np.uint64] | None = None  # hash of the event's id; 0 where it has none
    panel: NDArray[np.uint64] | None = None  # hash of its panel id, likewise
    label: NDArray[np.object_] | None = None  # its product and tags
    sent: NDArray[np.object_] | None = None  # the `$sent` of its message, or None
    item: NDArray[np.intp] | None = None  # with `each`, its place among the items of its row
    order: NDArray[np.int8] | None = None  # its standing in time, which the engine works out
    typed: list[TypedDefects] = []  # in event order
    dated: NDArray[np.bool_] | None = None  # whether `time_s` is its own; None if all are
    is_date: NDArray[np.bool_] | None = None  # whether it was moved from a date to the first shift
    history: NDArray[np.bool_] | None = None  # whether it is being loaded as the past
    or_later_s: NDArray[np.float64] | None = None  # by how much, in an hour that clocks repeat
    arrived_s: float = math.nan  # about when they reached the broker, if that was not just now
    cumulative: bool = False  # count and size are counter readings
    # Where an event may give only some of its numbers, the rest are NaN, and nothing is derived.
    good: NDArray[np.float64] | None = None
    in_parts: bool = False  # each row may hold only a part of its moment's lot
    retests: bool = False  # an id that comes again with other content is dropped, not rejected
    rollover: int | None = None

    def __len__(self) -> int:
        return len(self.line)

    @property
    def may_have_ids(self) -> bool:
        """Of their own, from their file, or as counter readings."""
        return self.id is not None or self.sent is not None or self.cumulative

    def only(self, keep: NDArray[np.bool_]) -> Self:
        """The events where `keep` is true."""
        if keep.all():
            return self
        columns = {
            name: value[keep]
            for name, value in structs.asdict(self).items()
            if isinstance(value, np.ndarray)
        }
        new_index = np.cumsum(keep) - 1
        typed = [t._replace(event=int(new_index[t.event])) for t in self.typed if keep[t.event]]
        return structs.replace(self, typed=typed, **columns)


class Messages(Struct, frozen=True, kw_only=True):
    """Raw messages from one topic or request. All but the values are fetched if needed."""

    values: Sequence[bytes | None]  # None is a tombstone
    topic: str | None = None
    keys: Callable[[], Sequence[bytes | None]] | None = None
    times_s: Callable[[], NDArray[np.float64]] | None = None
    headers: Callable[[], Sequence[Sequence[tuple[str, bytes | None]] | None]] | None = None


class Reading(NamedTuple):
    """What a run of messages or rows held. Skipped ones are in neither list."""

    events: Events
    problems: list[Problem]


class Tick(Struct, frozen=True, kw_only=True):
    """The time is `now_s`, and nothing can have been missed since `watching_since_s`."""

    now_s: float
    watching_since_s: float
    speaks_for: Callable[[NDArray[np.intp]], NDArray[np.bool_]] | None = None  # slots; else all
