"""Gathers what a batch has counted for the archive, and numbers each lot."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from defectwatch.engine.counted import Counted
from defectwatch.engine.counting import places_in_line
from defectwatch.engine.lines import Lines
from defectwatch.engine.plant import Outcome
from defectwatch.tallies.lots import Lots
from defectwatch.tallies.names import without_nul
from state.forms.archive_entry import OF_LINE, Numbered
from stream.sources.source import Batch, Origin, Places


class Numbering:
    def __init__(self) -> None:
        self._series = f"run:{uuid.uuid4().hex}"
        self._commits = count()

    def numbered(
        self, batch: Batch, outcomes: Sequence[Outcome], lines: Lines, now_s: float
    ) -> Numbered | None:
        found = [
            (counted, parcel.origin)
            for parcel, outcome in zip(batch.parcels, outcomes, strict=True)
            for counted in outcome.counted
        ]
        if not found:
            return None
        seqs = np.full(len(lines) + 1, -1)  # before the batch; with a place for a slot of -1
        for each, _ in reversed(found):
            seqs[each.slots] = each.seqs
        slots = np.flatnonzero(seqs[:-1] >= 0)
        index = np.cumsum(seqs >= 0, dtype=np.int32) - 1
        line = np.concatenate([index[each.slots][each.events.line] for each, _ in found])
        names = [lines.name(slot) for slot in slots.tolist()]
        lots = Lots.of([each.events for each, _ in found], names, line, now_s)

        ids: dict[str, int] = defaultdict(count().__next__)
        commit, series, numbers = next(self._commits), [], []
        for each, origin in found:
            parts, part, number = self._places(batch, each, origin, commit)
            series.append(np.array([ids[name] for name in parts], np.int32)[part])
            numbers.append(number)
        has_past = seqs[slots] > 0
        return Numbered(lots, list(ids), np.concatenate(series), np.concatenate(numbers), has_past)

    def _places(self, batch: Batch, counted: Counted, origin: Origin | None, commit: int) -> Places:
        events = counted.events
        if not batch.starts:  # a source with no offsets gives nothing again
            zeros = np.zeros(len(events), np.intp)
            return Places([self._series], zeros, zeros + commit)
        if counted.are_rows and origin and (places := origin.places(events.row)):
            return places._replace(parts=list(map(batch.series_of, places.parts)))
        seqs = counted.seqs[events.line] + places_in_line(events)
        return Places([OF_LINE + without_nul(name) for name in events.lines], events.line, seqs)
