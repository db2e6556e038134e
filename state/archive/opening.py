"""Opens the archive that a command was pointed at."""

import logging
from itertools import count
from pathlib import Path

from defectwatch.errors import DefectwatchError
from defectwatch.settings.service import ServiceSettings
from state.archive.archive import Archive
from state.archive.database import Database
from state.archive.sqlite import SqliteDatabase

_log = logging.getLogger(__name__)


def archive_of(
    given: str | None,
    database: Path,
    redis: str | None,
    service: ServiceSettings,
    *,
    anew: bool = False,
) -> Archive:
    """The one that is given, or else a file beside `database`. `anew` if its store is new."""
    # Workers on Redis have no file of their own, so theirs is named after the deployment.
    name = f"{database.stem}.{service.deployment}" if redis else database.stem
    default = database.with_name(f"{name}.archive.db")
    if anew and not (given or redis):
        _set_aside(default)
    return open_archive(given or default, service)


def open_archive(where: str | Path | None, service: ServiceSettings) -> Archive:
    """A URL, a file, or None for memory. Nothing is connected to yet."""
    writer = _database(where, service.deployment)
    reader = writer if where is None else _database(where, service.deployment)
    return Archive(writer, reader, service.max_new_values)


def _database(where: str | Path | None, deployment: str) -> Database:
    scheme, is_url, rest = str(where).partition("://")
    if not is_url:
        return SqliteDatabase(None if where is None else Path(where))
    if scheme == "sqlite":
        return SqliteDatabase(Path(rest.removeprefix("/")))
    if scheme.partition("+")[0] not in ("postgresql", "postgres"):
        raise DefectwatchError(f"--archive must be a file or a postgresql:// URL, not {scheme}://")
    try:
        from state.archive.postgres import PostgresDatabase
    except ImportError:
        raise DefectwatchError(
            "an archive in PostgreSQL needs its driver: pip install 'defectwatch[postgres]'"
        ) from None
    return PostgresDatabase(f"postgresql://{rest}", deployment)


def _set_aside(path: Path) -> None:
    """The archive of a store that has been deleted would add its counts to those of a new one."""
    if not path.exists():
        return
    names = (path.with_suffix(f".{number}.db") for number in count(1))
    aside = next(name for name in names if not name.exists())
    try:
        for ending in ("-wal", "-shm", ""):
            if (file := Path(f"{path}{ending}")).exists():
                file.rename(f"{aside}{ending}")
    except OSError as error:
        raise DefectwatchError(f"cannot move {path} aside: {error.strerror}") from error
    _log.warning("the store is new, so the archive of an earlier one is now %s", aside)
