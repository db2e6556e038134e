"""The archive: adds each commit's entry once, and gives snapshots to read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from defectwatch.tallies.lots import Lots
from defectwatch.tallies.names import Name, Names, without_nul
from defectwatch.tallies.table import Tallies
from state.archive.database import Database
from state.archive.marks import Marks
from state.archive.record_table import Record, add_records
from state.archive.snapshot import Progress, Snapshot, bring_up_to_date
from state.archive.tally_tables import add_tallies
from state.forms.archive_entry import ArchiveEntry, Numbered

_LOTS_AT_ONCE = 2**15
_MET = "line"  # a kind of name: every line that has been in an entry


class Step(NamedTuple):
    """From one position in a topic to another."""

    start: str
    end: str
    has_gap: bool = False  # whether records had expired in between


class _Known(NamedTuple):
    """What a writer keeps in memory. It holds while nobody else has written."""

    progress: Progress
    names: Names
    marks: Marks


class Archive:
    """Safe to share between threads. Any method may raise StoreUnavailableError."""

    def __init__(self, writer: Database, reader: Database, max_new_values: int) -> None:
        self.writer, self._reader = writer, reader
        self._max_new_values = max_new_values
        self._known: _Known | None = None
        self._names_read = Names(max_new_values)
        self._began_s: float | None = None
        self._writes = 0
        # Whoever fills the archive sets these two.
        self.catch_up: Callable[[], None] = lambda: None
        self.while_empty_complete_from_s: float | None = None

    def progress(self) -> Progress:
        with self.writer.transaction(writes=False):
            return Progress.read(self.writer)

    def add(self, entries: Iterable[ArchiveEntry], step: Step | None = None) -> bool:
        """All of them or none. False if another worker has moved the position meanwhile."""
        database = self.writer
        with database.transaction(writes=True):
            progress = Progress.read(database)
            if step and step.start != progress.position:
                return False
            known, self._known = self._known, None  # until the commit has succeeded
            if known is None or known.progress != progress:
                known = _Known(progress, Names(self._max_new_values), Marks(database))
                bring_up_to_date(known.names, database)
            progress = _add(database, known, entries, step)
        self._known = known._replace(progress=progress)
        return True

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        self.catch_up()
        with self._reader.transaction(writes=False):
            progress = Progress.read(self._reader)
            if progress.began_s != self._began_s or progress.writes < self._writes:
                # The database was replaced, or has gone back, so its ids may mean other names.
                self._names_read, self._began_s = Names(self._max_new_values), progress.began_s
            self._writes = progress.writes
            bring_up_to_date(self._names_read, self._reader)
            unless_begun = None if progress.began_s else self.while_empty_complete_from_s
            from_s = progress.complete_from_s or unless_begun
            yield Snapshot(self._reader, self._names_read, from_s)

    def close(self) -> None:
        self.writer.close()
        self._reader.close()


class _Tallying:
    """Small entries are tallied together, for speed, and large ones apart, to save memory."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._waiting: list[tuple[Lots, NDArray[np.bool_]]] = []
        self._length = 0
        self._done: list[Tallies] = []

    def add(self, lots: Lots, are_new: NDArray[np.bool_]) -> None:
        self._waiting.append((lots, are_new))
        self._length += len(are_new)
        if self._length >= _LOTS_AT_ONCE:
            self._tally()

    def _tally(self) -> None:
        if self._waiting:
            lots, are_new = zip(*self._waiting, strict=True)
            self._done.append(Lots.joined(lots).tallies(self._names, np.concatenate(are_new)))
        self._waiting, self._length = [], 0

    def summed(self) -> Tallies:
        self._tally()
        return Tallies.joined(self._done).summed()


def _add(
    database: Database, known: _Known, entries: Iterable[ArchiveEntry], step: Step | None
) -> Progress:
    (writes, position, began_s, complete_from_s), names, marks = known
    names_before = len(names.all)
    has_gap, time_s = bool(step and step.has_gap), 0.0
    tallies, records = _Tallying(names), list[Record]()
    for entry in entries:
        time_s = entry.time_s
        complete_from_s, has_gap = time_s if has_gap else complete_from_s, False
        records += entry.records
        for series, first in entry.reused.items():
            marks.go_back(series, first)
        if entry.numbered:
            began_s = began_s or time_s
            if _meets_a_line_with_a_past(entry.numbered, names):
                complete_from_s = complete_from_s or began_s
            tallies.add(entry.numbered.lots, marks.take_new(entry.numbered))
    add_tallies(database, tallies.summed())
    add_records(database, records, time_s)
    add_names(database, names.all[names_before:], names_before)
    marks.save(database)
    progress = Progress(writes + 1, step.end if step else position, began_s, complete_from_s)
    progress.save(database)
    return progress


def _meets_a_line_with_a_past(numbered: Numbered, names: Names) -> bool:
    """Then the plant was counting before the archive began."""
    lines, met, has_past = numbered.lots.lines, names.of_kind(_MET), False
    for at in [at for at, line in enumerate(lines) if line not in met]:
        has_past |= bool(numbered.has_past[at]) and without_nul(lines[at]) not in met
        names.add(Name(_MET, lines[at]))
    return has_past


def add_names(database: Database, names: Sequence[Name], first_id: int) -> None:
    if names:
        columns = dict(zip(Name._fields, zip(*names, strict=True), strict=True))
        database.insert("names", {"id": range(first_id, first_id + len(names)), **columns})
