"""What a line remembers between messages: its counters' baselines, and a panel still open."""

from collections import Counter, defaultdict
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace
from numpy.typing import NDArray

from defectwatch.engine.counters import COUNTERS, Counters, differences
from defectwatch.engine.panels import PANEL, Panel, join_rows
from defectwatch.events import Events, TypedDefects

_NO_COUNTERS = Counters()
_NO_TYPES: dict[str, int] = {}
_NO_PANEL = Panel()


class Carry(Struct, frozen=True, omit_defaults=True, gc=False):
    """Stored with the line. Every number in it is finite."""

    counters: Counters | None = None
    panel: Panel | None = None
    typed: dict[str, int] = {}  # the open panel's defects by type

    @property
    def is_open(self) -> bool:
        """Whether rows are being held back, in case more of their panel follow."""
        return self.panel is not None


_NOTHING = Carry(typed=_NO_TYPES)


def settle(events: Events, carries: list[Carry | None]) -> tuple[Events, list[Carry | None]]:
    """Turn counter readings into differences, or join each panel's rows into one lot.

    There is one carry for each of `events.lines`. Any split into calls gives the same events.
    A lot takes the `row` of the event that closed it.
    """
    known = [carry or _NOTHING for carry in carries]
    return (_subtract if events.cumulative else _join)(events, known)


def flush(lines: list[str], carries: list[Carry]) -> tuple[Events, list[Carry]]:
    """Close the open panels. Their lots have `row` -1."""
    open_at = [at for at, carry in enumerate(carries) if carry.is_open]
    lots = np.array([astuple(carry.panel) for carry in carries if carry.panel], PANEL)
    tallies = {lot: carries[at].typed for lot, at in enumerate(open_at)}
    line = np.array(open_at, np.intp)
    events = _as_events(lots, lines, line, np.full_like(line, -1), tallies)
    return events, [Carry(carry.counters) for carry in carries]


def _subtract(events: Events, carries: list[Carry]) -> tuple[Events, list[Carry | None]]:
    # As plain floats, which NumPy takes in faster than records.
    numbers = chain.from_iterable([astuple(carry.counters or _NO_COUNTERS) for carry in carries])
    states = np.fromiter(numbers, np.float64).view(COUNTERS)
    count, size, rollover = events.count.copy(), events.size.copy(), float(events.rollover or 0)
    keep = differences(states, events.line, events.model, count, size, events.time_s, rollover)
    events = replace(events, count=count, size=size, cumulative=False, rollover=None)
    return events.only(keep), [
        Carry(Counters(*state) if state[0] else None, carry.panel, carry.typed)
        for carry, state in zip(carries, states.tolist(), strict=True)
    ]


def _join(events: Events, carries: list[Carry]) -> tuple[Events, list[Carry | None]]:
    panels = np.array([astuple(carry.panel or _NO_PANEL) for carry in carries], PANEL)
    rows = np.empty(len(events), PANEL)
    rows["id"], rows["rows"], rows["model"] = events.panel, 1, events.model
    rows["count"], rows["size"] = events.count, events.size
    rows["time_s"] = np.where(np.isnan(events.time_s), -1, events.time_s)
    lots = np.empty(len(rows) + len(panels), PANEL)
    closed_by, lot_of_row, lot_of_carry = join_rows(panels, rows, events.line, lots)

    closed: dict[int, Any] = defaultdict(Counter)
    still_open: dict[int, Any] = defaultdict(Counter)
    for at, carry in enumerate(carries):
        if carry.typed:
            lot = int(lot_of_carry[at])
            (closed[lot] if lot >= 0 else still_open[at]).update(carry.typed)
    for event, name, defects in events.typed:
        lot = int(lot_of_row[event])
        (closed[lot] if lot >= 0 else still_open[int(events.line[event])])[name] += defects

    tallies = {at: dict(tally) for at, tally in still_open.items()}
    line, row = events.line[closed_by], events.row[closed_by]
    return _as_events(lots[: len(closed_by)], events.lines, line, row, closed), [
        Carry(carry.counters, Panel(*panel) if panel[1] else None, tallies.get(at, _NO_TYPES))
        for at, (carry, panel) in enumerate(zip(carries, panels.tolist(), strict=True))
    ]


def _as_events(
    lots: NDArray[Any],
    lines: list[str],
    line: NDArray[np.intp],
    row: NDArray[np.intp],
    tallies: dict[int, dict[str, int]],
) -> Events:
    return Events(
        lines=lines,
        line=line,
        model=lots["model"].copy(),
        count=lots["count"].copy(),
        size=lots["size"].copy(),
        time_s=np.where(lots["time_s"] < 0, np.nan, lots["time_s"]),
        row=row,
        typed=[
            TypedDefects(lot, *item) for lot in sorted(tallies) for item in tallies[lot].items()
        ],
    )
