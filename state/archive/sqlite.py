"""The archive as one file, which several workers on one machine may share."""

import sqlite3
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from state.archive.database import Database
from state.archive.schema import Words

_APPLICATION_ID = int.from_bytes(b"dfar")
_LOCK_WAIT_S = 5
_MOST_PARAMETERS = 32_000


class SqliteDatabase(Database):
    """`path` None keeps everything in memory."""

    errors = sqlite3.Error
    words = Words(
        begin_writing="BEGIN IMMEDIATE",
        begin_reading="BEGIN",
        number="NUMERIC",
        bytes_="BLOB",
        clustered="WITHOUT ROWID",
        time_of="datetime({}, 'unixepoch')",
        json_of="{}",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self._path = path
        self.where = str(path or "memory")

    def exists(self) -> bool:
        return self._path is None or self._path.exists()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self._path or ":memory:", _LOCK_WAIT_S, isolation_level=None, check_same_thread=False
        )

    def _prepare(self) -> None:
        if self._has_tables() and self.rows("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise sqlite3.DatabaseError("it is some other database")
        # The store lets go of an entry once it is here, so a commit must have reached the disk.
        self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        super()._prepare()

    def _has_tables(self) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master LIMIT 1"))

    def _creation(self) -> list[str]:
        return [*super()._creation(), f"PRAGMA application_id = {_APPLICATION_ID}"]

    def rows(self, query: str, *parameters: object) -> list[Any]:
        return list(self._connection.execute(query, parameters).fetchall())

    def insert(self, table: str, columns: Mapping[str, Sequence[Any]], conflict: str = "") -> None:
        # Not `executemany`, which would queue for the interpreter behind busy threads at each row.
        most = min(
            _MOST_PARAMETERS, self._connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
        )
        values = chain.from_iterable(zip(*columns.values(), strict=True))
        left, row = len(next(iter(columns.values()))), f"({','.join('?' * len(columns))})"
        while left:
            # In powers of two, as each length of statement is compiled and kept.
            rows = 1 << min(left, most // len(columns)).bit_length() - 1
            query = f"INSERT INTO {table} ({','.join(columns)}) VALUES {','.join([row] * rows)}"
            self._connection.execute(f"{query} {conflict}", [*islice(values, rows * len(columns))])
            left -= rows
