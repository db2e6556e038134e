"""The way from the HTTP routes into a source."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from defectwatch.controls import Ack, Reset
from defectwatch.events import Events
from stream.sources.receipt import Receipt


class TooManyIdsError(Exception):
    pass


class Intake(Protocol):
    """Both calls return once the input is durable, and raise ConnectionError if it may not be."""

    async def submit_events(self, values: Sequence[bytes | None], topic: str | None) -> Receipt: ...

    async def submit_control(self, control: Reset | Ack, home: str) -> None:
        """`home` is the partition of the line's last event."""


def refuse_unsafe_to_retry(events: Events, id_window: int) -> None:
    """A request that pushed its own ids out of the window would count again if it were resent."""
    if events.id is None or len(events) <= id_window:
        return
    ids = np.bincount(events.line[events.id != 0], minlength=1)
    if ids.max() > id_window:
        raise TooManyIdsError(
            f"line {events.lines[ids.argmax()]!r} has {ids.max():,} ids in this request, but "
            f"remembers {id_window:,}: send it in parts, or raise `id_window` under [service]"
        )
