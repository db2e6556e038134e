"""Sets aside the events that a line has counted before, by their ids and by their files."""

from typing import NamedTuple

import numpy as np
from msgspec import structs

from defectwatch.engine.clocks import BEHIND, LATE
from defectwatch.engine.lines import Lines, Slots
from defectwatch.engine.repeats import CHANGED, NEW, REPEAT, TOO_OLD, RecentIds
from defectwatch.engine.sent_rows import EDITED, SentRows
from defectwatch.events import Events, Problem
from defectwatch.sent import FILE_EDITED, TOO_OLD_TO_TELL

_REASONS = {
    CHANGED: (
        "its id has been counted with other content. If the field is no id, such as a part "
        'number, set id = "" in [input]; if this is a retest and the first result counts, set '
        "retests = true. Corrections cannot replace what has been counted"
    ),
    TOO_OLD: TOO_OLD_TO_TELL,
    EDITED: FILE_EDITED,
}


class Sifted(NamedTuple):
    events: Events
    repeats: int
    problems: list[Problem]


def sift(lines: Lines, recent: RecentIds, events: Events, slots: Slots, now_s: float) -> Sifted:
    """`slots` has one for each of `events.lines`."""
    if not events.may_have_ids:
        return Sifted(events, 0, [])
    # Only an event that is older than the line's newest can be one that has been forgotten.
    doubtful_s = np.where((events.order == BEHIND) | (events.order == LATE), events.time_s, np.inf)
    sent = None if events.sent is None else SentRows(lines, recent, events, slots, doubtful_s)
    if sent:
        events = structs.replace(events, id=sent.ids)
    forgotten_s, window = lines.forgotten_s(slots), recent.window
    verdicts = recent.sift(events, doubtful_s, forgotten_s, now_s)
    lines.note_forgotten(slots, forgotten_s)
    if recent.window != window:  # every line has just forgotten some
        names, times_s = recent.forgotten()
        all_slots = lines.slots_of(names)
        lines.note_forgotten(all_slots, np.maximum(times_s, lines.forgotten_s(all_slots)))
    if sent:
        events = sent.judge(verdicts)
    if events.retests:
        verdicts[verdicts == CHANGED] = REPEAT
    refused = np.flatnonzero(verdicts > REPEAT)
    reasons = zip(events.row[refused].tolist(), verdicts[refused].tolist(), strict=True)
    problems = [Problem(row, _REASONS[verdict]) for row, verdict in reasons]
    return Sifted(events.only(verdicts == NEW), int((verdicts == REPEAT).sum()), problems)
