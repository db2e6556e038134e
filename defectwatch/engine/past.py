"""Events that are loaded as history: they count and teach, and raise no alert.

A line that has had nothing else is "in the past". Its rules run as ever, but what they signal is
dropped, until its first live event. On a line that is live, history is late.
"""

from itertools import pairwise

import numpy as np
from msgspec import structs

from defectwatch.engine.clocks import LATE
from defectwatch.engine.lines import Lines, Slots
from defectwatch.events import Events, Problem

_COUNTERS_ARE_LIVE = (
    "its line already follows live counters, which older readings cannot be joined to. "
    "Load the history of counters before a line's first live reading, or as lots"
)


def refuse_live_counters(
    lines: Lines, events: Events, slots: Slots
) -> tuple[Events, list[Problem]]:
    if events.history is None or not events.cumulative:
        return events, []
    refused = events.history & lines.are_live(slots[events.line])
    problems = [Problem(row, _COUNTERS_ARE_LIVE) for row in events.row[refused].tolist()]
    return events.only(~refused), problems


def runs_of(events: Events) -> list[Events]:
    """In order, each of history alone or of live events alone."""
    if events.history is None or not len(events):
        return [events]
    edges = [0, *(np.flatnonzero(np.diff(events.history)) + 1).tolist(), len(events)]
    places = np.arange(len(events))
    return [events.only((places >= start) & (places < end)) for start, end in pairwise(edges)]


def is_history(run: Events) -> bool:
    return run.history is not None and bool(run.history.any())


def note_run(lines: Lines, run: Events, slots: Slots) -> Events:
    """Before it is counted. `slots` has one for each of `run.lines`."""
    if not (is_history(run) or (run and lines.are_past(slots).any())):
        return run
    its_slots = np.unique(slots[run.line])
    if not is_history(run):
        for slot in its_slots[lines.are_past(its_slots)].tolist():
            lines.go_live(slot)
        return run
    for slot in its_slots[~(lines.are_live(its_slots) | lines.are_past(its_slots))].tolist():
        lines.note(slot, is_past=True)
    assert run.order is not None
    order = np.where(lines.are_past(slots[run.line]), run.order, np.int8(LATE))
    return structs.replace(run, order=order)
