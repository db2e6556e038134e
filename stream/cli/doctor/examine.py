"""Looks a deployment over without changing it, and says how to mend what is wrong."""

import os
import shutil
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from confluent_kafka import KafkaException

from defectwatch.errors import DefectwatchError, SettingsError
from defectwatch.settings.load import Settings, load_settings
from state import keys
from state.forms.settings import encode_settings, upgraded_settings
from state.redis_store import RedisStore
from state.sqlite_store import SqliteStore
from state.store import Store, StoreUnavailableError
from stream.cli.doctor.archive import check_archive
from stream.cli.doctor.finding import Finding
from stream.cli.doctor.notifications import check_delivery, refuse_bad_addresses
from stream.cli.doctor.topics import check_topics
from stream.kafka.cluster import Cluster
from stream.kafka.topics import input_topics
from stream.sources.kafka.resume import EventsLostError, resume_positions
from stream.sources.kafka.watch import lag_behind, topic_ends
from stream.sources.readers import Readers
from stream.update.shared_settings import refuse_misfits

_LOOK_AGAIN_S = 3
_LOW_DISK_BYTES = 2**30
_NEARLY = 0.9


def examine(
    config: Path | None,
    deployment: str | None,
    kafka: str | None,
    redis: str | None,
    database: Path,
    archive: str | None = None,
) -> Iterator[Finding]:
    try:
        settings = load_settings(config, deployment)
        Readers(settings)
        refuse_bad_addresses(settings)
    except DefectwatchError as error:
        yield Finding("settings", "fault", str(error), "Mend that key in the settings.")
        return
    yield _limits(settings)
    yield check_archive(archive, database, redis, settings.service)
    if not (kafka or redis):
        yield from _embedded(settings, database)
        return
    if not (kafka and redis):
        yield Finding("settings", "fault", "only one of Kafka and Redis is given", "Give both.")
    store = cluster = None
    if redis:
        store = yield from _redis(redis, settings)
    if kafka:
        cluster = yield from check_topics(kafka, settings)
    if store and cluster:
        try:
            yield _progress(cluster, store, settings)
        except (KafkaException, StoreUnavailableError) as error:
            yield Finding("lag", "fault", str(error), "Mend the servers, and try again.")


def _limits(settings: Settings) -> Finding:
    if any("limit" in table for table in (settings.defaults, *settings.lines.values())):
        return Finding("settings", "ok", "valid")
    return Finding(
        "settings",
        "warning",
        "no line has a limit, so only shifts and outliers alert",
        'Put limit = "2%", or your own, under [defaults] in the --config file.',
    )


def _embedded(settings: Settings, database: Path) -> Iterator[Finding]:
    folder = database.resolve().parent
    if not os.access(folder, os.W_OK):
        yield Finding("disk", "fault", f"cannot write in {folder}", "Choose another --db.")
        return
    free = shutil.disk_usage(folder).free
    if free < _LOW_DISK_BYTES:
        yield Finding("disk", "warning", f"only {free // 2**20:,} MB free", "Free some space.")
    try:
        SqliteStore(None).close()
    except DefectwatchError as error:
        yield Finding("store", "fault", str(error), "Upgrade SQLite, or use another Python.")
        return
    if not database.exists():
        yield Finding("store", "ok", f"{database} will be made at the first start")
        return
    try:
        with closing(SqliteStore.snapshot(database)) as store:
            yield from _contents(store, settings)
    except DefectwatchError as error:
        yield Finding(
            "store", "fault", str(error), "Check --db, or restore a backup to a new file."
        )


def _redis(url: str, settings: Settings) -> Generator[Finding, None, Store | None]:
    try:
        store = RedisStore(url, settings.service.deployment)
        info = store.server_info()
    except StoreUnavailableError as error:
        yield Finding("redis", "fault", str(error), "Start Redis, or check the --redis address.")
        return None
    except DefectwatchError as error:
        yield Finding(
            "redis", "fault", str(error), "Change that in Redis or in the --redis address."
        )
        return None
    yield Finding("redis", "ok", f"version {info['redis_version']}, and it never evicts our keys")
    if not info.get("aof_enabled"):  # a managed Redis may leave out any of these
        yield Finding(
            "persistence",
            "warning",
            "Redis has no append-only file, so a restart can lose what Kafka no longer holds",
            "Set `appendonly yes`. Where a managed Redis has none, keep a replica and backups.",
        )
    elif info.get("aof_last_write_status", "ok") != "ok":
        yield Finding("persistence", "fault", "Redis cannot write its file", "Free its disk.")
    else:
        yield Finding("persistence", "ok", "append-only")
    if 0 < info.get("maxmemory", 0) * _NEARLY < info.get("used_memory", 0):
        yield Finding("memory", "fault", "Redis is nearly full", "Raise its `maxmemory`.")
    yield from _contents(store, settings)
    return store


def _contents(store: Store, settings: Settings) -> Iterator[Finding]:
    lines = store.line_count()
    if lines > _NEARLY * settings.service.max_lines:
        remedy = "Check that `line` holds no serial numbers, or raise `max_lines` under [service]."
        yield Finding("store", "warning", f"{lines:,} lines, near or at the limit", remedy)
    else:
        yield Finding("store", "ok", f"{lines:,} lines")
    try:
        refuse_misfits(store, settings)
    except SettingsError as error:
        yield Finding("settings", "fault", str(error), "Mend that key in the settings.")
    stored = store.settings()
    if stored and upgraded_settings(stored) != encode_settings(settings):
        found = "the service last started with other line settings than these"
        yield Finding("settings", "warning", found, "Restart it with this --config to apply them.")
    yield from check_delivery(store, settings)


def _progress(cluster: Cluster, store: Store, settings: Settings) -> Finding:
    def lag() -> int:
        return sum(lag_behind(topic_ends(cluster, settings), store.offsets(), settings).values())

    try:
        topics = cluster.describe(input_topics(settings))
        partitions = [partition for topic in topics.values() for partition in topic.partitions]
        resume_positions(cluster, settings.kafka, partitions, store.offsets(), False)
    except EventsLostError as error:
        found, _, remedy = str(error).rpartition("\n")
        return Finding("lag", "fault", found, remedy)
    first_lag, offsets, oldest = lag(), store.offsets(), store.peek(keys.OUTBOX, 1)
    if not (first_lag or oldest):
        return Finding("lag", "ok", "everything is counted and published")
    time.sleep(_LOOK_AGAIN_S)
    if oldest and oldest == store.peek(keys.OUTBOX, 1):
        remedy = "Start a worker, or see its /readyz for what the output topics refuse."
        return Finding("lag", "fault", "records are waiting, and none is being published", remedy)
    if first_lag and offsets == store.offsets():
        remedy = "Start a worker with `defectwatch serve`, or see its log."
        return Finding(
            "lag", "fault", f"{first_lag:,} events wait, and none is being counted", remedy
        )
    later_lag = lag()
    if later_lag > max(first_lag, 100_000):
        return Finding("lag", "warning", f"{later_lag:,} events and growing", "Add a worker.")
    return Finding("lag", "ok", f"{later_lag:,} events, and being counted")
