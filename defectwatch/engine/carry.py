"""The rows that a line holds back between messages, and the lots that come of rows and readings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace
from numpy.typing import NDArray

from defectwatch.engine import counters
from defectwatch.engine.counter_steps import IMPOSSIBLE, INCOMPLETE, SOUND
from defectwatch.engine.counters import RESULT, RESULTS_PER_READING, STALE, new_counters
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

_NO_PANEL = Panel()
_NO_TYPES: dict[str, int] = {}
# The service waits this much longer than the rows' own times allow, for one that is on its way.
_DELIVERY_S = 10.0


class Carry(Struct, frozen=True, omit_defaults=True, gc=False):
    """Stored with the line. Every number in it is finite."""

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
    carries: Sequence[Carry | None]
    rejects: list[Reject] = []
    stale: int = 0  # readings that were passed over
    are_panels: bool = False


def needs_settling(events: Events) -> bool:
    return events.cumulative or events.in_parts or events.panel is not None


def settle(
    events: Events,
    carries: Sequence[Carry | None],
    states: NDArray[Any] | None = None,
    now_s: float = np.nan,
) -> Settled:
    """Turn counter readings into differences, or join the rows of each moment or panel into a lot.

    Each of `events.lines` has a carry, and a COUNTERS record in `states`, which is changed in
    place. Any split into calls gives the same lots.
    """
    if not (events.cumulative or events.in_parts):
        return _join_panels(events, [carry or _NOTHING for carry in carries])
    readings, line, carries = _join_moments(events, carries)
    if not events.cumulative:
        return _as_lots(events.lines, readings, line, carries)
    states = new_counters(len(carries)) if states is None else states
    states["rollover"] = events.rollover or 0
    return _subtract(events.lines, readings, line, states, carries, now_s)


def flush(
    name: str, carry: Carry | None, state: NDArray[Any], now_s: float, *, is_last: bool = False
) -> list[Settled]:
    """Close what one line has open. After the last row of all, give up its held reading too."""
    names, line, steps = [name], np.zeros(1, np.intp), []
    if carry and carry.panel:
        lots = _as_events(np.array([astuple(carry.panel)], PANEL), names, line, {0: carry.typed})
        steps.append(Settled(lots, [carry := Carry(part=carry.part)], are_panels=True))
    if carry and carry.part:
        reading = _records([carry.part], READING)
        if carry.part.is_of_counters:
            steps.append(_subtract(names, reading, line, state, [None], now_s))
        else:
            steps.append(_as_lots(names, reading, line, [None]))
    if is_last and (state["held_size"][0] >= 0 or state["owed"][0] > 0):
        results = np.empty(RESULTS_PER_READING, RESULT)
        results = results[: counters.finish(state, results)]
        line = results["reading"]
        steps.append(_from_results(names, results, line, np.full_like(line, -1), state, [None]))
    return steps


def _join_moments(
    events: Events, carries: Sequence[Carry | None]
) -> tuple[NDArray[Any], NDArray[np.intp], Sequence[Carry | None]]:
    """The readings that are complete, the line of each, and the carries after them."""
    rows = np.empty(len(events), READING)
    for name in ("model", "count", "size", "good", "time_s", "order"):
        column = getattr(events, name)
        rows[name] = ABSENT if column is None else np.fmax(column, ABSENT)
    rows["is_of_counters"], rows["row"] = events.cumulative, np.arange(len(rows))
    waiting = np.zeros(len(carries), READING)
    had_part = [at for at, carry in enumerate(carries) if carry and carry.part]
    waiting[had_part] = _records([(carries[at] or _NOTHING).part for at in had_part], READING)
    joined = np.empty(2 * len(rows), READING)
    closed_by = join_parts(waiting, rows, events.line, joined)
    if changed := {*had_part, *np.flatnonzero(waiting["model"]).tolist()}:
        carries = list(carries)
        for at in changed:
            part = replace(Reading(*waiting[at].item()), row=-1)
            carries[at] = replace(carries[at] or _NOTHING, part=part if part.model else None)
    return joined[: len(closed_by)], events.line[closed_by], carries


def _records(structs: list[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    # As plain floats, which NumPy takes in faster than records.
    return np.fromiter(chain.from_iterable(map(astuple, structs)), np.float64).view(dtype)


def _subtract(
    names: list[str],
    readings: NDArray[Any],
    line: NDArray[np.intp],
    states: NDArray[Any],
    carries: Sequence[Carry | None],
    now_s: float,
) -> Settled:
    results = np.empty(RESULTS_PER_READING * len(readings), RESULT)
    results = results[: counters.take_readings(states, readings, line, now_s, results)]
    at = results["reading"]
    return _from_results(names, results, line[at], readings["row"][at], states, carries)


def _from_results(
    names: list[str],
    results: NDArray[Any],
    line: NDArray[np.intp],
    row: NDArray[Any],
    states: NDArray[Any],
    carries: Sequence[Carry | None],
) -> Settled:
    model, doubt = states["model"][line].astype(np.int8), results["doubt"]
    rejects = [
        reject_reading(names[line[i]], model[i], *results[i][["doubt", "count", "size", "time_s"]])
        for i in np.flatnonzero(doubt > SOUND).tolist()
    ]
    columns = {name: results[name] for name in ("count", "size", "time_s", "order")}
    lots = _as_events(columns | {"model": model}, names, line, {}, row).only(doubt == SOUND)
    return Settled(lots, carries, rejects, int((doubt == STALE).sum()))


def _as_lots(
    names: list[str],
    readings: NDArray[Any],
    line: NDArray[np.intp],
    carries: Sequence[Carry | None],
) -> Settled:
    """Parts that are not counters: each moment is a lot of its own."""
    rejects, is_lot = [], np.ones(len(readings), bool)
    for i, (model, count, size, good, time_s, *_) in enumerate(readings.tolist()):
        defects, items = readings["count"][i], readings["size"][i] = count_and_size(
            count, size, good, 0.0
        )
        if not (0 <= defects <= items if model == BETA else items > 0 or defects == 0):
            is_lot[i], doubt = False, INCOMPLETE if np.isnan(items) else IMPOSSIBLE
            rejects.append(reject_reading(names[line[i]], model, doubt, count, size, time_s))
    lots = _as_events(readings, names, line, {}, readings["row"])
    return Settled(lots.only(is_lot), carries, rejects)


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
        Carry(Panel(*panel) if panel[1] else None, tallies.get(at, _NO_TYPES), c.part)
        for at, (c, panel) in enumerate(zip(carries, panels.tolist(), strict=True))
    ]
    line = events.line[closed_by]
    joined = _as_events(lots[: len(closed_by)], events.lines, line, closed)
    return Settled(joined, after, are_panels=True)


def _as_events(
    lots: Any,
    lines: list[str],
    line: NDArray[np.intp],
    tallies: dict[int, dict[str, int]],
    row: NDArray[Any] | None = None,
) -> Events:
    """A lot's `row` is the index of the last event in it, or -1 where that is not in hand."""
    return Events(
        lines=lines,
        line=line,
        model=lots["model"].astype(np.int8),
        count=lots["count"].copy(),
        size=lots["size"].copy(),
        time_s=np.where(lots["time_s"] < 0, np.nan, lots["time_s"]),
        order=lots["order"].astype(np.int8),
        row=np.full_like(line, -1) if row is None else row.astype(np.intp),
        typed=[
            TypedDefects(lot, *item) for lot in sorted(tallies) for item in tallies[lot].items()
        ],
    )
