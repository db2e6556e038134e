"""What a line holds between messages, and the lots that come of it: counters, parts and panels."""

from collections import Counter, defaultdict
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace
from numpy.typing import NDArray

from defectwatch.engine import counters
from defectwatch.engine.counter_steps import IMPOSSIBLE, INCOMPLETE, SOUND
from defectwatch.engine.counters import COUNTERS, RESULT, RESULTS_PER_READING, STALE, Counters
from defectwatch.engine.doubts import reject_reading
from defectwatch.engine.moments import (
    ABSENT,
    MOMENT_S,
    READING,
    Reading,
    count_and_size,
    join_parts,
)
from defectwatch.engine.panels import PANEL, PANEL_GAP_S, Panel, join_rows
from defectwatch.events import BETA, Events, TypedDefects
from defectwatch.records import Reject

_NO_COUNTERS, _NO_PART, _NO_PANEL = Counters(), Reading(), Panel()
_NO_TYPES: dict[str, int] = {}
# The service waits this much longer than the rows' own times allow, for one that is on its way.
_DELIVERY_S = 10.0


class Carry(Struct, frozen=True, omit_defaults=True, gc=False):
    """Stored with the line. Every number in it is finite."""

    counters: Counters | None = None
    panel: Panel | None = None
    typed: dict[str, int] = {}  # the open panel's defects by type
    part: Reading | None = None  # of the counters, or else of a lot

    @property
    def is_open(self) -> bool:
        """Whether rows are being held back, in case more of their lot follow."""
        return self.panel is not None or self.part is not None

    @property
    def wait_s(self) -> float:
        """After this much quiet, any further row would begin a new lot anyway."""
        return (PANEL_GAP_S if self.panel else MOMENT_S) + _DELIVERY_S


_NOTHING = Carry(typed=_NO_TYPES)


class Settled(NamedTuple):
    lots: Events
    carries: list[Carry]
    rejects: list[Reject] = []
    stale: int = 0  # readings that were passed over


def needs_settling(events: Events) -> bool:
    return events.cumulative or events.in_parts or events.panel is not None


def settle(events: Events, carries: list[Carry | None], now_s: float = np.nan) -> Settled:
    """Turn counter readings into differences, or join the rows of each moment or panel into a lot.

    There is one carry for each of `events.lines`. Any split into calls gives the same lots.
    """
    known = [carry or _NOTHING for carry in carries]
    if not (events.cumulative or events.in_parts):
        return _join_panels(events, known)
    rows = np.empty(len(events), READING)
    for name in READING.names or ():
        column = getattr(events, name)
        rows[name] = ABSENT if column is None else np.fmax(column, ABSENT)
    waiting = _records([carry.part or _NO_PART for carry in known], READING)
    joined = np.empty(2 * len(rows), READING)
    closed_by = join_parts(waiting, rows, events.line, joined)
    for at in range(len(known)):
        if known[at].part or waiting["model"][at]:
            part = Reading(*waiting[at].item())
            known[at] = replace(known[at], part=part if part.model else None)
    readings, line = joined[: len(closed_by)], events.line[closed_by]
    if events.cumulative:
        return _subtract(events.lines, readings, line, known, now_s, events.rollover or 0)
    return _as_lots(events.lines, readings, line, known)


def flush(name: str, carry: Carry, now_s: float, *, is_last: bool = False) -> list[Settled]:
    """Close what one line has open. After the last row of all, give up its held reading too."""
    names, line, steps = [name], np.zeros(1, np.intp), []
    if carry.panel:
        lots = _as_events(np.array([astuple(carry.panel)], PANEL), names, line, {0: carry.typed})
        steps.append(Settled(lots, [carry := replace(carry, panel=None, typed=_NO_TYPES)]))
    if carry.part:
        reading, carries = _records([carry.part], READING), [replace(carry, part=None)]
        if carry.counters:
            steps.append(_subtract(names, reading, line, carries, now_s, carry.counters.rollover))
        else:
            steps.append(_as_lots(names, reading, line, carries))
        (carry,) = steps[-1].carries
    if is_last and carry.counters and (carry.counters.held_size >= 0 or carry.counters.owed > 0):
        states, results = _records([carry.counters], COUNTERS), np.empty(3, RESULT)
        results = results[: counters.finish(states, results)]
        steps.append(_from_results(names, results, results["reading"], states, [carry]))
    return steps


def _records(structs: list[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    # As plain floats, which NumPy takes in faster than records.
    return np.fromiter(chain.from_iterable(map(astuple, structs)), np.float64).view(dtype)


def _subtract(
    names: list[str],
    readings: NDArray[Any],
    line: NDArray[np.intp],
    carries: list[Carry],
    now_s: float,
    rollover: float,
) -> Settled:
    states = _records([carry.counters or _NO_COUNTERS for carry in carries], COUNTERS)
    states["rollover"] = rollover
    results = np.empty(RESULTS_PER_READING * len(readings), RESULT)
    results = results[: counters.take_readings(states, readings, line, now_s, results)]
    return _from_results(names, results, line[results["reading"]], states, carries)


def _from_results(
    names: list[str],
    results: NDArray[Any],
    line: NDArray[np.intp],
    states: NDArray[Any],
    carries: list[Carry],
) -> Settled:
    model, doubt = states["model"][line].astype(np.int8), results["doubt"]
    rejects = [
        reject_reading(names[line[i]], model[i], *results[i][["doubt", "count", "size", "time_s"]])
        for i in np.flatnonzero(doubt > SOUND).tolist()
    ]
    columns = {name: results[name] for name in ("count", "size", "time_s", "order")}
    lots = _as_events(columns | {"model": model}, names, line, {}).only(doubt == SOUND)
    numbers = states.view(np.float64).reshape(-1, len(COUNTERS)).tolist()  # quicker than records
    after = [
        Carry(Counters(*state), carry.panel, carry.typed, carry.part)
        for carry, state in zip(carries, numbers, strict=True)
    ]
    return Settled(lots, after, rejects, int((doubt == STALE).sum()))


def _as_lots(
    names: list[str], readings: NDArray[Any], line: NDArray[np.intp], carries: list[Carry]
) -> Settled:
    """Parts that are not counters: each moment is a lot of its own."""
    rejects, is_lot = [], np.ones(len(readings), bool)
    for i, (model, count, size, good, time_s, _) in enumerate(readings.tolist()):
        defects, items = readings["count"][i], readings["size"][i] = count_and_size(
            count, size, good, 0.0
        )
        if not (0 <= defects <= items if model == BETA else items > 0 or defects == 0):
            is_lot[i], doubt = False, INCOMPLETE if np.isnan(items) else IMPOSSIBLE
            rejects.append(reject_reading(names[line[i]], model, doubt, count, size, time_s))
    return Settled(_as_events(readings, names, line, {}).only(is_lot), carries, rejects)


def _join_panels(events: Events, carries: list[Carry]) -> Settled:
    panels = np.array([astuple(carry.panel or _NO_PANEL) for carry in carries], PANEL)
    rows = np.empty(len(events), PANEL)
    rows["id"], rows["rows"], rows["model"] = events.panel, 1, events.model
    rows["count"], rows["size"] = events.count, events.size
    rows["order"] = 0 if events.order is None else events.order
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
    after = [
        Carry(c.counters, Panel(*panel) if panel[1] else None, tallies.get(at, _NO_TYPES), c.part)
        for at, (c, panel) in enumerate(zip(carries, panels.tolist(), strict=True))
    ]
    line = events.line[closed_by]
    return Settled(_as_events(lots[: len(closed_by)], events.lines, line, closed), after)


def _as_events(
    lots: Any, lines: list[str], line: NDArray[np.intp], tallies: dict[int, dict[str, int]]
) -> Events:
    """A lot comes from no one row, so its `row` is -1."""
    return Events(
        lines=lines,
        line=line,
        model=lots["model"].astype(np.int8),
        count=lots["count"].copy(),
        size=lots["size"].copy(),
        time_s=np.where(lots["time_s"] < 0, np.nan, lots["time_s"]),
        order=lots["order"].astype(np.int8),
        row=np.full_like(line, -1),
        typed=[
            TypedDefects(lot, *item) for lot in sorted(tallies) for item in tallies[lot].items()
        ],
    )
