"""All of a deployment's state as one file, which either store can take back.

The file is gzipped JSON Lines: a header, the items, and an end mark.
"""

import gzip
import logging
import os
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from msgspec import Struct

from defectwatch.errors import DefectwatchError
from state import keys
from state.archive.archive import Archive
from state.archive.copying import ArchivePart, fill, parts_of
from state.archive.snapshot import Snapshot
from state.forms.settings import upgraded_settings
from state.lease import Lease
from state.store import (
    TURN,
    Append,
    Commit,
    ConflictError,
    Enqueue,
    Store,
    StoreUnavailableError,
    Versioned,
    check_format,
    slices,
)

_log = logging.getLogger(__name__)

_ALL = 2**31 - 1
_PAUSE_S = 3  # how long workers stay paused if a backup is killed


class Header(Struct, tag="defectwatch-backup"):
    format: int


class Progress(Struct, tag="progress"):
    generation: bytes
    settings: bytes
    offsets: dict[str, bytes]


class Line(Struct, tag="line"):
    name: str
    state: bytes


class Log(Struct, tag="log"):
    """A long one comes in several parts."""

    name: str
    chunks: list[bytes]


class Queue(Struct, tag="queue"):
    name: str
    entries: list[bytes]


class End(Struct, tag="end"):
    lines: int


_Item = Progress | Line | Log | Queue | ArchivePart | End


def back_up(store: Store, path: Path, archive: Snapshot | None = None) -> int:
    """Workers pause, so that the file is of one moment. Returns the number of lines."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            with gzip.open(file, "wb", compresslevel=1) as packed:

                def write(items: Iterable[Header | _Item]) -> None:
                    packed.writelines(msgspec.json.encode(item) + b"\n" for item in items)

                with _workers_paused(store):
                    before = store.versions(), store.offsets()
                    write(_items(store, *before))
                    if (store.versions(), store.offsets()) != before:
                        raise DefectwatchError("the store changed during the backup: try again")
                write(parts_of(archive) if archive else ())
                write([End(len(before[0]))])
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise DefectwatchError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
    return len(before[0])


@contextmanager
def _workers_paused(store: Store) -> Iterator[None]:
    """Holds the turn for a short time, which a thread keeps extending while we live."""
    turn = Lease(store, TURN, f"backup-{os.urandom(6).hex()}", _PAUSE_S)
    done = threading.Event()

    def extend() -> None:
        while not done.wait(0.1):
            with suppress(StoreUnavailableError):  # the backup's own reads report it
                turn.hold()

    while not turn.hold():
        time.sleep(0.002)
    extender = threading.Thread(target=extend)
    extender.start()
    try:
        yield
    finally:
        done.set()
        extender.join()
        turn.release()


def _items(
    store: Store, versions: dict[str, bytes], offsets: dict[str, bytes]
) -> Iterator[Header | _Item]:
    settings = store.settings()
    if settings is None:
        raise DefectwatchError(
            "there is no state to back up: check --db, or --redis and --deployment"
        )
    yield Header(store.format())
    yield Progress(*settings, offsets)
    for names in slices(sorted(versions)):
        yield from (Line(name, line.state) for name, line in store.load(names).items())
    # Queues before logs: a notification sent meanwhile is then known as sent, and never lost.
    for queue in store.queue_names():
        yield Queue(queue, [entry.data for entry in store.peek(queue, _ALL)])
    for names in slices([name for name in store.log_names() if name != keys.REJECTS]):
        yield from map(Log, names, store.read_logs(names))
    yield from (Log(keys.REJECTS, page) for page in store.read_pages(keys.REJECTS))


def restore(
    store: Store,
    path: Path,
    publishes: bool,
    without: Sequence[str] = (),
    archive: Archive | None = None,
) -> int:
    """Fill an empty store, in one commit. `publishes` is whether the deployment is on Kafka."""
    items = _without(list(_read(path)), without)
    if store.line_count():
        raise DefectwatchError(
            "the store already holds lines, and was left as it is: restore to a new --db file, "
            "or to an empty Redis database or a new --deployment"
        )
    parts = [item for item in items if isinstance(item, ArchivePart)]
    if parts and archive and not fill(archive, parts):
        _log.warning("the archive at %s is not empty, and was left as it is", archive.writer.where)
    (progress,) = [item for item in items if isinstance(item, Progress)]
    states = {item.name: item.state for item in items if isinstance(item, Line)}
    queues = [q for q in items if isinstance(q, Queue) and (publishes or q.name != keys.OUTBOX)]
    settings = upgraded_settings(Versioned(progress.generation, progress.settings))
    store.put_settings(settings)
    try:
        store.commit(
            Commit(
                worker="restore",
                read_generation=settings.version,
                read_versions=dict.fromkeys(states, b""),
                version=os.urandom(8),
                states=states,
                offsets=progress.offsets,
                appends=[Append(i.name, i.chunks, _ALL) for i in items if isinstance(i, Log)],
                enqueues=[Enqueue(q.name, entry) for q in queues for entry in q.entries],
                mark=publishes,
            )
        )
    except ConflictError as error:
        raise DefectwatchError("a worker is using the store: stop it first") from error
    return len(states)


def _without(items: list[_Item], patterns: Sequence[str]) -> list[_Item]:
    names = (item.name for item in items if isinstance(item, Line))
    lines = {n for n in names if any(n == p or fnmatchcase(n, p) for p in patterns)}
    unwanted = {Line: lines, Log: {log for line in lines for log in keys.logs_of(line)}}
    return [i for i in items if not (isinstance(i, Line | Log) and i.name in unwanted[type(i)])]


def _read(path: Path) -> Iterator[_Item]:
    decode = msgspec.json.Decoder(_Item).decode
    try:
        with gzip.open(path, "rb") as packed:
            check_format(msgspec.json.decode(packed.readline(), type=Header).format, str(path))
            item = None
            for line in packed:
                yield (item := decode(line))
            if not isinstance(item, End):
                raise EOFError("it ends early")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise DefectwatchError(f"{path} is not a whole defectwatch backup: {error}") from error
