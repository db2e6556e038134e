"""The archive in PostgreSQL, in a schema that is named after the deployment."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from xxhash import xxh32_intdigest

from defectwatch.errors import DefectwatchError
from state.archive.database import Database
from state.archive.schema import Words

_UNLESS_GIVEN = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 10}
_TYPES = {int: "int8", float: "float8", bytes: "bytea"}
_MAX_NAME_CHARS = 63


class PostgresDatabase(Database):
    errors = psycopg.Error

    def __init__(self, url: str, deployment: str) -> None:
        super().__init__()
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # its message would quote the password
            raise DefectwatchError(
                "--archive must be a file, or like postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
            ) from None
        if len(deployment) > _MAX_NAME_CHARS:
            raise DefectwatchError(
                f"with PostgreSQL, a deployment's name may have {_MAX_NAME_CHARS} characters"
            )
        self._options: dict[str, Any] = _UNLESS_GIVEN | given | {"client_encoding": "utf8"}
        self._schema = deployment  # which can hold no quote
        self.where = f"PostgreSQL {given.get('host', '')}/{given.get('dbname', '')}"
        self.words = Words(
            # A worker that freezes in its turn is cut off, and the others go on.
            begin_writing="BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'; "
            "SET LOCAL lock_timeout = '5s'; "
            f"SELECT pg_advisory_xact_lock({xxh32_intdigest(deployment.encode())})",
            begin_reading="BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            number="DOUBLE PRECISION",
            bytes_="BYTEA",
            clustered="",
            time_of="to_timestamp({})",
            json_of="CAST({} AS JSONB)",
        )

    def exists(self) -> bool:
        with self._reporting(), closing(self._connect()) as connection:
            return self._has_tables(connection)

    def _connect(self) -> Any:
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
        connection.execute(f'SET search_path = "{self._schema}"')
        return connection

    def _has_tables(self, connection: Any = None) -> bool:
        query = "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'progress'"
        return bool((connection or self._connection).execute(query, [self._schema]).fetchall())

    def _creation(self) -> list[str]:
        # IF NOT EXISTS would need the right to create one, even where it does exist.
        is_there = self.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._schema)
        return [f'CREATE SCHEMA "{self._schema}"'] * (not is_there) + super()._creation()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        query = query.replace("?", "%s")
        cursor = self._connection.execute(query, parameters or None, binary=bool(parameters))
        return list(cursor.fetchall()) if cursor.description else []

    def insert(self, table: str, columns: Mapping[str, Sequence[Any]], conflict: str = "") -> None:
        if all(columns.values()):
            arrays = [f"%b::{_TYPES.get(type(each[0]), 'text')}[]" for each in columns.values()]
            query = f"INSERT INTO {table} ({','.join(columns)}) SELECT * FROM unnest"
            self.rows(f"{query}({','.join(arrays)}) {conflict}", *map(list, columns.values()))
