"""The archive as parts of a backup, which either database can take back."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct

from defectwatch.records import Action, Alert
from defectwatch.tallies.names import Name
from state.archive.archive import Archive, add_names
from state.archive.record_table import add_records, all_records
from state.archive.snapshot import Progress, Snapshot
from state.archive.tally_tables import add_tallies, packed, unpacked


class ArchivePart(Struct, tag="archive", omit_defaults=True):
    progress: Progress | None = None
    names: list[Name] = []
    marks: list[tuple[str, int, int]] = []
    tallies: bytes = b""
    records: list[Alert | Action] = []


def parts_of(snapshot: Snapshot) -> Iterator[ArchivePart]:
    database = snapshot.database
    marks = database.rows("SELECT series, number, quarter FROM marks")
    yield ArchivePart(Progress.read(database), list(islice(snapshot.names.all, 1, None)), marks)
    for typed in (False, True):
        yield from (ArchivePart(tallies=packed(part)) for part in snapshot.read(typed=typed))
    yield from (ArchivePart(records=page) for page in all_records(database))


def fill(archive: Archive, parts: Iterable[ArchivePart]) -> bool:
    """False if it already has tallies, which are then newer than the backup's, and are kept."""
    database = archive.writer
    with database.transaction(writes=True):
        if Progress.read(database).began_s:
            return False
        database.rows("DELETE FROM marks")
        for part in parts:
            if part.progress:
                part.progress.save(database)
            add_names(database, part.names, 1)
            if part.marks:
                columns = zip(*part.marks, strict=True)
                database.insert(
                    "marks", dict(zip(("series", "number", "quarter"), columns, strict=True))
                )
            if part.tallies:
                add_tallies(database, unpacked(part.tallies))
            add_records(database, part.records, 0.0)
    return True
