"""One moment of the archive, to read from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from defectwatch.tallies.names import Name, Names
from defectwatch.tallies.table import Tallies
from state.archive.database import Database
from state.archive.record_table import Record, read_left_open, read_records
from state.archive.tally_tables import read_blocks, read_rows

_FEW_LINES = 4
_EVER = 2**30  # quarters


class Progress(NamedTuple):
    writes: int
    position: str  # in the topic that it is built from
    began_s: float | None  # when its first entry was committed
    complete_from_s: float | None  # None if it lacks nothing

    @classmethod
    def read(cls, database: Database) -> "Progress":
        return cls(*database.rows(f"SELECT {', '.join(cls._fields)} FROM progress")[0])

    def save(self, database: Database) -> None:
        database.rows(f"UPDATE progress SET {' = ?, '.join(self._fields)} = ?", *self)


def bring_up_to_date(names: Names, database: Database) -> None:
    query = "SELECT kind, text, month FROM names WHERE id >= ? ORDER BY id"
    for row in database.rows(query, len(names.all)):
        names.add(Name(*row))


class Snapshot:
    """A `TallySource`, which holds good while its transaction lasts."""

    def __init__(self, database: Database, names: Names, complete_from_s: float | None) -> None:
        self.database = database
        self.names = names
        self.complete_from_s = complete_from_s

    def span(self) -> tuple[int, int] | None:
        ((first, last),) = self.database.rows(
            "SELECT (SELECT min(quarter) FROM tally_rows), (SELECT max(quarter) FROM tally_rows)"
        )
        return None if first is None else (first, last + 1)

    def read(
        self,
        start: int | None = None,
        end: int | None = None,
        lines: Sequence[int] | None = None,
        *,
        typed: bool = False,
    ) -> Iterator[Tallies]:
        start, end = -_EVER if start is None else int(start), _EVER if end is None else int(end)
        if lines is None or len(lines) > _FEW_LINES:
            parts = read_blocks(self.database, start, end, typed=typed)
        else:
            parts = iter([read_rows(self.database, start, end, lines)] if len(lines) else [])
        for part in parts:
            if (found := part.within(start, end, lines, typed=typed)).length:
                yield found

    def records(
        self, from_s: float | None = None, to_s: float | None = None, line: str | None = None
    ) -> list[Record]:
        return read_records(self.database, from_s, to_s, line)

    def left_open(self, at_s: float) -> list[Record]:
        """The alerts that had fired and not resolved by then, and their acknowledgements."""
        return read_left_open(self.database, at_s)
