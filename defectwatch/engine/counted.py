"""What has been counted, as the tallies get it."""

from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from defectwatch.engine.lines import Lines, Slots
from defectwatch.events import Events


class Counted(NamedTuple):
    """A panel comes row by row, without waiting for its end, as each row has tags of its own."""

    events: Events
    slots: Slots  # of each of `events.lines`
    seqs: NDArray[np.int64]  # likewise, before these events
    are_rows: bool  # or else they were made from readings, and have no place in their source


def labelled(lots: Events, readings: Events | None, lines: Lines, slots: Slots) -> Events:
    """Each lot gets the label of its last reading, which may be one from before `readings`."""
    earlier = np.flatnonzero(lots.row < 0)
    labels = np.full(len(lots), "", object)
    labels[earlier] = [lines.notes(slot).label for slot in slots[lots.line[earlier]].tolist()]
    if readings and readings.label is not None:
        labels[lots.row >= 0] = readings.label[lots.row[lots.row >= 0]]
        lasts = np.full(len(slots), -1)
        lasts[readings.line] = np.arange(len(readings))
        last_labels = readings.label[lasts[lasts >= 0]]
        for slot, label in zip(slots[lasts >= 0].tolist(), last_labels, strict=True):
            if label != lines.notes(slot).label:
                lines.note(slot, label=label)
    elif not labels[earlier].any():
        return lots
    return structs.replace(lots, label=labels)
