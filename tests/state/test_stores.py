"""One suite for both stores."""

import sqlite3
import threading
import uuid
from contextlib import closing

import pytest
from msgspec import structs
from redis import Redis

from defectwatch.errors import DefectwatchError
from state.redis_connection import without_secrets
from state.redis_store import RedisStore
from state.sqlite_store import SqliteStore
from state.store import FORMAT, TURN, Append, Commit, ConflictError, Enqueue, Versioned
from tests.servers.process import wait_until

ODD_NAMES = ["a b", 'q"uote', "new\nline", "nul\0byte", "nul", "*", "é/ü", "1e3", "1000"]
EVERYTHING = Commit(
    worker="one",
    read_generation=b"g1",
    read_offsets={"t:0": b""},
    read_versions={"a": b""},
    version=b"v1",
    states={"a": b"\x00\xff state"},
    offsets={"t:0": b"id:9007199254740993"},
    appends=[Append("log", [b"1", b"2"], 10)],
    enqueues=[Enqueue("queue", b"entry")],
    mark=True,
)


@pytest.fixture(params=["sqlite", "redis"])
def reopen(request, tmp_path):
    if request.param == "sqlite":
        return lambda: SqliteStore(tmp_path / "state.db")
    url, name = request.getfixturevalue("redis_url"), uuid.uuid4().hex
    return lambda: RedisStore(url, name)


@pytest.fixture
def store(reopen):
    with closing(reopen()) as store:
        assert store.settings() is None
        store.put_settings(Versioned(b"g1", b"{}"))
        yield store


def commit(store, **fields):
    store.commit(Commit(worker="one", read_generation=b"g1", **fields))


def contents(store):
    entries = [entry.data for entry in store.peek("queue", 10)]
    return store.load(["a", "b"]), store.offsets(), store.read_logs(["log"]), entries, store.marks()


def test_a_commit_writes_everything_and_it_is_there_after_reopening(store, reopen):
    store.commit(EVERYTHING)
    store.close()
    with closing(reopen()) as store:
        assert contents(store) == (
            {"a": (b"v1", b"\x00\xff state")},
            {"t:0": b"id:9007199254740993"},
            [[b"1", b"2"]],
            [b"entry"],
            ["a"],
        )
        assert store.settings() == (b"g1", b"{}")
        assert (store.log_names(), store.queue_names()) == (["log"], ["queue"])


@pytest.mark.parametrize(
    "stale",
    [
        {"read_generation": b"g0"},
        {"read_offsets": {"t:0": b"id:9007199254740992"}},
        {"read_offsets": {"t:0": b""}},
        {"read_offsets": {"t:1": b"id:0"}},
        {"read_versions": {"a": b"v0", "b": b""}},
        {"read_versions": {"a": b"", "b": b""}},
        {"read_versions": {"a": b"v1", "b": b"v1"}},
    ],
)
def test_a_commit_on_anything_stale_writes_nothing(store, stale):
    store.commit(EVERYTHING)
    before = contents(store)
    sound = structs.replace(
        EVERYTHING,
        read_offsets=EVERYTHING.offsets,
        read_versions={"a": b"v1", "b": b""},
        version=b"v2",
        states={"a": b"2", "b": b"2"},
        offsets={"t:0": b"later"},
    )
    with pytest.raises(ConflictError):
        store.commit(structs.replace(sound, **stale))
    assert contents(store) == before
    store.commit(sound)
    assert store.versions() == {"a": b"v2", "b": b"v2"}


def test_a_line_that_is_not_written_can_be_checked_and_marked(store):
    store.commit(structs.replace(EVERYTHING, mark=False))
    with pytest.raises(ConflictError, match="a line changed"):
        commit(store, read_versions={"a": b"v0", "b": b""}, states={"b": b"1"}, mark=True)
    commit(
        store, read_versions={"a": b"v1", "b": b""}, version=b"v2", states={"b": b"1"}, mark=True
    )
    assert (store.versions(), sorted(store.marks())) == ({"a": b"v1", "b": b"v2"}, ["a", "b"])


@pytest.mark.parametrize("stamp", [FORMAT - 1, FORMAT + 1])
def test_a_commit_to_a_store_of_another_format_writes_nothing(store, stamp):
    if isinstance(store, SqliteStore):
        store._db.execute(f"PRAGMA user_version = {stamp}")
    else:
        store._redis.hset(store._key("meta"), "format", stamp)
    with pytest.raises(ConflictError, match="format"):
        store.commit(EVERYTHING)
    assert (store.versions(), store.offsets()) == ({}, {})


def test_a_large_commit_with_odd_names(store):
    names = ODD_NAMES + [f"line-{n}" for n in range(9000)]
    states = {name: name.encode() for name in names}
    commit(
        store,
        read_versions=dict.fromkeys(names, b""),
        version=b"v",
        states=states,
        appends=[Append(name, [state], 1) for name, state in states.items()],
        mark=True,
    )
    assert {name: line.state for name, line in store.load(names).items()} == states
    assert store.read_logs(names) == [[state] for state in states.values()]
    assert sorted(store.marks()) == store.log_names() == sorted(names)
    assert store.line_count() == len(names)
    with pytest.raises(ConflictError):
        commit(store, read_versions=dict.fromkeys(names, b"v") | {names[-1]: b"w"}, states=states)


def test_logs_keep_their_newest(store):
    chunks = [str(n).encode() for n in range(9000)]
    commit(store, appends=[Append("log", chunks, 8500), Append("log", [b"last"], 3)])
    assert store.read_logs(["log", "absent"]) == [[b"8998", b"8999", b"last"], []]
    assert store.read_logs(["log"], newest=1) == [[b"last"]]


def test_queue_entries_stay_until_removed_by_id(store):
    commit(store, enqueues=[Enqueue("queue", b"1"), Enqueue("other", b"x"), Enqueue("queue", b"2")])
    (first,) = store.peek("queue", 1)
    store.remove("queue", [first.id], then=Append("log", [b"done"], 5))
    store.remove("queue", [first.id])
    assert [entry.data for entry in store.peek("queue", 5)] == [b"2"]
    assert (store.queue_length("queue"), store.read_logs(["log"])) == (1, [[b"done"]])


def test_a_waiting_reader_is_woken_by_a_commit(store):
    assert store.peek("queue", 1, wait_s=0.01) == []
    committing = threading.Timer(0.05, store.commit, [EVERYTHING])
    committing.start()
    assert store.peek("queue", 1, wait_s=8)[0].data == b"entry"
    committing.join()


def test_a_mark_is_cleared_only_if_the_line_has_not_changed_since(store):
    store.commit(EVERYTHING)
    store.unmark({"a": b"v0"})
    assert store.marks() == ["a"]
    store.unmark({"a": b"v1"})
    assert store.marks() == []


def test_a_lease_has_one_holder_until_it_is_released_or_runs_out(store):
    assert store.lease("job", "one", 60)
    store.release("job", "two")
    assert not store.lease("job", "two", 60)
    store.release("job", "one")
    assert store.lease("job", "two", 0.05)
    wait_until(lambda: store.lease("job", "one", 60), "the lease to run out")


def test_only_the_holder_of_the_turn_commits_and_that_ends_it(store):
    store.lease(TURN, "two", 60)
    with pytest.raises(ConflictError, match="turn"):
        store.commit(EVERYTHING)
    store.commit(structs.replace(EVERYTHING, worker="two"))
    assert store.lease(TURN, "one", 60)


def test_a_newer_sqlite_format_is_refused_untouched(tmp_path):
    path = tmp_path / "state.db"
    SqliteStore(path).close()
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = path.read_bytes()
    with pytest.raises(DefectwatchError, match=f"format {FORMAT + 1}"):
        SqliteStore(path)
    assert path.read_bytes() == before


def test_a_newer_redis_format_is_refused_untouched(redis_url):
    name, client = uuid.uuid4().hex, Redis.from_url(redis_url)
    client.hset(f"{name}:meta", "format", FORMAT + 1)
    with pytest.raises(DefectwatchError, match=f"format {FORMAT + 1}"):
        RedisStore(redis_url, name)
    assert [client.hgetall(key) for key in client.keys(f"{name}*")] == [
        {b"format": b"%d" % (FORMAT + 1)}
    ]


def test_a_file_that_is_not_ours_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "mes.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    (tmp_path / "notes.txt").write_text("not a database" * 100)
    for name, cause in (("mes.db", "another program"), ("notes.txt", "not a database")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(DefectwatchError, match=cause):
            SqliteStore(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    "url",
    [
        "redis://:se@cret@localhost:1/0",
        "redis://localhost:1/0?password=secret",
        "redis://localhost:1/0?password=se@cret",
        "redis://user:se?cret@localhost:1/0",
        "redis+sentinel://user:secret@localhost:1,localhost:2/plant",
    ],
)
def test_an_address_is_shown_without_its_password(url):
    assert "cret" not in without_secrets(url)
    assert "se" not in without_secrets(url).partition("://")[2]


def test_starting_never_lowers_the_stamp_of_a_store_that_a_newer_worker_has_upgraded(store):
    if isinstance(store, SqliteStore):
        store._db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    else:
        store._redis.hset(store._key("meta"), "format", FORMAT + 1)
    with pytest.raises(DefectwatchError, match=f"format {FORMAT + 1}"):
        store.put_settings(Versioned(b"g2", b"settings"))
    assert store.format() == FORMAT + 1
