"""One connection to a SQL database, made when it is needed and again after any failure."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from state.archive import schema
from state.store import FORMAT, StoreUnavailableError


class Database(ABC):
    """Queries mark their parameters with `?`, and run inside `transaction`."""

    where: str  # for messages, so it holds no password
    words: schema.Words
    errors: type[Exception]

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._connection: Any = None

    @abstractmethod
    def _connect(self) -> Any:
        """In autocommit mode."""

    @abstractmethod
    def exists(self) -> bool:
        """Whether it has the archive's tables. It makes none."""

    @abstractmethod
    def rows(self, query: str, *parameters: object) -> list[Any]: ...

    @abstractmethod
    def insert(self, table: str, columns: Mapping[str, Sequence[Any]], conflict: str = "") -> None:
        """Many rows at once. `conflict` is an ON CONFLICT clause."""

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[None]:
        """Writers take turns. A reader sees one moment, from its first query on."""
        with self._lock, self._reporting():
            if not self._is_connected():
                self._connection = self._connect()
                self._prepare()
            self.rows(self.words.begin_writing if writes else self.words.begin_reading)
            try:
                yield
            except self.errors:
                raise
            except BaseException:
                self.rows("ROLLBACK")
                raise
            self.rows("COMMIT")

    def _is_connected(self) -> bool:
        """A server that has restarted since the last report must not fail the next one."""
        try:
            if self._connection is not None:
                self.rows("SELECT 1")
        except self.errors:
            self.close()
        return self._connection is not None

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            self.close()
            reason = " ".join(str(error).split())
            raise StoreUnavailableError(f"the archive at {self.where}: {reason}") from None

    def _prepare(self) -> None:
        if not self._has_tables():
            self.rows(self.words.begin_writing)
            for statement in () if self._has_tables() else self._creation():
                self.rows(statement)
            self.rows("COMMIT")
        ((found,),) = self.rows("SELECT format FROM progress")
        if found > FORMAT:
            raise self.errors(f"it is of format {found}, so upgrade defectwatch")

    def _creation(self) -> list[str]:
        return schema.statements(self.words)

    @abstractmethod
    def _has_tables(self) -> bool: ...

    def close(self) -> None:
        with self._lock, suppress(self.errors):
            connection, self._connection = self._connection, None
            if connection is not None:
                connection.close()
