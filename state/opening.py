"""Opens the store that a command was pointed at."""

from pathlib import Path

from state.store import Store


def open_store(redis: str | None, database: Path, deployment: str) -> Store:
    if redis:
        from state.redis_store import RedisStore

        return RedisStore(redis, deployment)
    from state.sqlite_store import SqliteStore

    return SqliteStore(database)
