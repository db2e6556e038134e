"""The store of the embedded service: one file, used by one process."""

import itertools
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import filelock

from defectwatch.errors import DefectwatchError
from state import keys
from state.store import (
    FORMAT,
    TURN,
    Append,
    Commit,
    ConflictError,
    Entry,
    Store,
    StoreUnavailableError,
    Versioned,
    check_format,
    slices,
)

_APPLICATION_ID = int.from_bytes(b"dfct")
_PAGE_BYTES = 2**20
# A reject can be of any size, so it takes one of its log's places for each so many bytes.
_REJECT_PLACE_BYTES = 1000
# A busy plant rewrites the same lines in every commit, so keep them cached and checkpoint seldom.
_PRAGMAS = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA cache_size = -32768;
PRAGMA wal_autocheckpoint = 8000;
"""
_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (one INTEGER PRIMARY KEY, generation BLOB, settings BLOB);
CREATE TABLE offsets (source TEXT PRIMARY KEY, position BLOB);
CREATE TABLE lines (name TEXT PRIMARY KEY, version BLOB, marked INTEGER, state BLOB);
CREATE TABLE logs (log TEXT, place INTEGER, chunk BLOB, PRIMARY KEY (log, place));
CREATE TABLE queues (id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT, entry BLOB);
CREATE INDEX entries ON queues (queue, id);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SqliteStore(Store):
    """A commit has reached the disk when it returns. `path` None keeps everything in memory."""

    def __init__(self, path: Path | None) -> None:
        if sqlite3.sqlite_version_info < (3, 24):
            raise DefectwatchError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and 3.24 or later is needed"
            )
        self._where = str(path or "memory")
        self._turnstile = threading.Condition()
        self._leases: dict[str, tuple[str, float]] = {}
        self._file_lock = path and filelock.FileLock(f"{path.resolve()}.lock", thread_local=False)
        try:
            if self._file_lock:
                self._file_lock.acquire(blocking=False)
            self._db = sqlite3.connect(
                path or ":memory:", isolation_level=None, check_same_thread=False
            )
            self._prepare()
        except filelock.Timeout:
            raise DefectwatchError(
                f"{path} is in use by another defectwatch: stop it, or give --db another file"
            ) from None
        except (OSError, sqlite3.Error) as error:
            raise DefectwatchError(f"cannot open {path}: {error}") from error

    @classmethod
    def snapshot(cls, path: Path) -> Self:
        """Only for reading: one moment of the file, which a service may be using."""
        store = cls(None)
        store._db.close()
        store._where = str(path)
        try:
            store._db = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False
            )
            store._db.execute("BEGIN")
            is_new = store._is_new()
        except sqlite3.Error as error:
            raise DefectwatchError(f"cannot read {path}: {error}") from error
        if is_new:
            store.close()
        return cls(None) if is_new else store

    def _is_new(self) -> bool:
        """Refuses a file that is not ours to read."""
        if not self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
            return True
        if self._rows("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise DefectwatchError(f"{self._where} belongs to another program")
        check_format(self.format(), self._where)
        return False

    def _prepare(self) -> None:
        is_new = self._is_new()
        self._db.executescript(_PRAGMAS)
        if is_new:
            self._db.executescript(_SCHEMA)

    @contextmanager
    def _alone(self) -> Iterator[sqlite3.Connection]:
        with self._turnstile:
            try:
                yield self._db
            except sqlite3.OperationalError as error:
                raise StoreUnavailableError(f"{self._where}: {error}") from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._alone() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._alone() as db:
            return db.execute(query, parameters).fetchall()

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self._rows(query, *parameters)]

    def _lines(self, columns: str, names: Sequence[str]) -> list[Any]:
        rows = []
        for part in slices(names):
            among = ",".join("?" * len(part))
            rows += self._rows(f"SELECT name, {columns} FROM lines WHERE name IN ({among})", *part)
        return rows

    def format(self) -> int:
        return int(self._column("PRAGMA user_version")[0])

    def settings(self) -> Versioned | None:
        rows = self._rows("SELECT generation, settings FROM settings")
        return Versioned(*rows[0]) if rows else None

    def put_settings(self, settings: Versioned) -> None:
        with self._transaction() as db:
            check_format(self.format(), self._where)
            db.execute("REPLACE INTO settings VALUES (1, ?, ?)", settings)
            db.execute(f"PRAGMA user_version = {FORMAT}")

    def commit(self, commit: Commit) -> None:
        with self._transaction() as db:
            self._check(commit)
            db.executemany(
                "INSERT INTO lines VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET version = "
                "excluded.version, marked = marked OR excluded.marked, state = excluded.state",
                [(name, commit.version, commit.mark, s) for name, s in commit.states.items()],
            )
            if commit.mark:
                unwritten = commit.read_versions.keys() - commit.states.keys()
                db.executemany("UPDATE lines SET marked = 1 WHERE name = ?", zip(unwritten))
            db.executemany("REPLACE INTO offsets VALUES (?, ?)", commit.offsets.items())
            for append in commit.appends:
                self._append(append)
            db.executemany("INSERT INTO queues (queue, entry) VALUES (?, ?)", commit.enqueues)
            self._leases.pop(TURN, None)
            if commit.enqueues:
                self._turnstile.notify_all()

    def _check(self, commit: Commit) -> None:
        if self._holder(TURN) not in (None, commit.worker):
            raise ConflictError("another worker has the turn")
        if self.format() != FORMAT:
            raise ConflictError("the format changed")
        if self._column("SELECT generation FROM settings") != [commit.read_generation]:
            raise ConflictError("the settings changed")
        offsets = self.offsets()
        if any(offsets.get(source, b"") != read for source, read in commit.read_offsets.items()):
            raise ConflictError("the offsets moved")
        versions = dict(self._lines("version", list(commit.read_versions)))
        if any(versions.get(name, b"") != read for name, read in commit.read_versions.items()):
            raise ConflictError("a line changed")

    def _append(self, append: Append) -> None:
        log, chunks, keep = append
        (last,) = self._db.execute("SELECT max(place) FROM logs WHERE log = ?", (log,)).fetchone()
        widths = (
            [1 + len(chunk) // _REJECT_PLACE_BYTES for chunk in chunks]
            if log == keys.REJECTS
            else [1] * len(chunks)
        )
        _, *places = itertools.accumulate(widths, initial=last or 0)
        dropped = places[-1] - keep
        rows = [(log, at, chunk) for at, chunk in zip(places, chunks, strict=True) if at > dropped]
        self._db.execute("DELETE FROM logs WHERE log = ? AND place <= ?", (log, dropped))
        self._db.executemany("INSERT INTO logs VALUES (?, ?, ?)", rows)

    def offsets(self) -> dict[str, bytes]:
        return dict(self._rows("SELECT source, position FROM offsets"))

    def load(self, names: Sequence[str]) -> dict[str, Versioned]:
        return {name: Versioned(*rest) for name, *rest in self._lines("version, state", names)}

    def versions(self) -> dict[str, bytes]:
        return dict(self._rows("SELECT name, version FROM lines"))

    def line_count(self) -> int:
        return int(self._column("SELECT count(*) FROM lines")[0])

    def read_logs(self, logs: Sequence[str], newest: int | None = None) -> list[list[bytes]]:
        query = "SELECT chunk FROM logs WHERE log = ? ORDER BY place DESC LIMIT ?"
        return [self._column(query, log, newest or -1)[::-1] for log in logs]

    def read_pages(self, log: str, newest: int | None = None) -> Iterator[list[bytes]]:
        places = "SELECT place FROM logs WHERE log = ? ORDER BY place DESC LIMIT ?"
        ((first, last),) = self._rows(
            f"SELECT min(place), max(place) FROM ({places})", log, newest or -1
        )
        query = (
            "SELECT place, chunk FROM logs WHERE log = ? AND place BETWEEN ? AND ? ORDER BY place"
        )
        while True:
            page, size = [], 0
            with self._alone() as db, closing(db.execute(query, (log, first, last))) as rows:
                while size < _PAGE_BYTES and (row := rows.fetchone()):
                    first, size = row[0] + 1, size + len(row[1])
                    page.append(row[1])
            if not page:
                return
            yield page

    def append(self, append: Append) -> None:
        with self._transaction():
            self._append(append)

    def log_names(self) -> list[str]:
        return self._column("SELECT DISTINCT log FROM logs ORDER BY log")

    def peek(self, queue: str, count: int, wait_s: float = 0) -> list[Entry]:
        query = "SELECT id, entry FROM queues WHERE queue = ? ORDER BY id LIMIT ?"
        with self._turnstile:
            rows = self._turnstile.wait_for(lambda: self._rows(query, queue, count), wait_s)
        return [Entry(str(entry_id), entry) for entry_id, entry in rows]

    def remove(self, queue: str, ids: Sequence[str], then: Append | None = None) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM queues WHERE id = ?", [(int(id_),) for id_ in ids])
            if then:
                self._append(then)

    def queue_length(self, queue: str) -> int:
        return int(self._column("SELECT count(*) FROM queues WHERE queue = ?", queue)[0])

    def queue_names(self) -> list[str]:
        return self._column("SELECT DISTINCT queue FROM queues ORDER BY queue")

    def marks(self) -> list[str]:
        return self._column("SELECT name FROM lines WHERE marked")

    def unmark(self, published: Mapping[str, bytes]) -> None:
        with self._transaction() as db:
            query = "UPDATE lines SET marked = 0 WHERE name = ? AND version = ?"
            db.executemany(query, published.items())

    def _holder(self, name: str) -> str | None:
        holder, until_s = self._leases.get(name, (None, 0.0))
        return holder if time.monotonic() < until_s else None

    def lease(self, name: str, worker: str, duration_s: float) -> bool:
        with self._turnstile:
            if self._holder(name) not in (None, worker):
                return False
            self._leases[name] = (worker, time.monotonic() + duration_s)
            return True

    def release(self, name: str, worker: str) -> None:
        with self._turnstile:
            if self._holder(name) == worker:
                del self._leases[name]

    def close(self) -> None:
        with self._turnstile:
            self._db.close()
        if self._file_lock:
            self._file_lock.release()
