"""The store that several workers share."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import hiredis
import redis

from defectwatch.errors import DefectwatchError
from state import redis_connection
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
)

_COMMIT = files("state").joinpath("commit.lua").read_text()
_PUT_SETTINGS = """#!lua
local found = tonumber(redis.call('HGET', KEYS[1], 'format') or ARGV[1])
if found <= tonumber(ARGV[1]) then
  redis.call('HSET', KEYS[1], 'format', ARGV[1], 'generation', ARGV[2], 'settings', ARGV[3])
end
return found"""

# These three may run when memory is full, so that the publisher can go on emptying the outbox.
_UNMARK = """#!lua flags=allow-oom
for i = 1, #ARGV, 2 do
  if (redis.call('HGET', KEYS[1], ARGV[i]) or '') == ARGV[i + 1] then
    redis.call('SREM', KEYS[2], ARGV[i])
  end
end"""
_LEASE = """#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1"""
_RELEASE = """#!lua flags=allow-oom
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"""


class RedisStore(Store):
    """Every key begins with the deployment's name and a colon."""

    def __init__(self, url: str, deployment: str) -> None:
        self._where = f"Redis at {redis_connection.without_secrets(url)}"
        self._prefix = f"{deployment}:"
        self._redis: Any = redis_connection.connect(url)
        self._unmark, self._lease, self._release = map(
            self._redis.register_script, (_UNMARK, _LEASE, _RELEASE)
        )
        if faults := redis_connection.faults(self.server_info()):
            raise DefectwatchError("; ".join(faults))
        self.settings()

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            yield self._redis
        except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
            raise DefectwatchError(f"{self._where} refused us: {error}") from None
        except redis.RedisError as error:
            # Sentinel's message goes on to describe its connections, passwords included.
            reason = str(error).partition(" : ")[0]
            raise StoreUnavailableError(f"{self._where}: {reason}") from None

    def _key(self, *parts: str) -> str:
        return self._prefix + ":".join(parts)

    def server_info(self) -> dict[str, Any]:
        with self._client() as client:
            return dict(client.info())

    def format(self) -> int:
        with self._client() as client:
            return int(client.hget(self._key("meta"), "format") or FORMAT)

    def settings(self) -> Versioned | None:
        with self._client() as client:
            found, *settings = client.hmget(self._key("meta"), "format", "generation", "settings")
        if found is None:
            return None
        check_format(int(found), self._where)
        return Versioned(*settings)

    def put_settings(self, settings: Versioned) -> None:
        with self._client() as client:
            found = client.eval(_PUT_SETTINGS, 1, self._key("meta"), FORMAT, *settings)
        check_format(found, self._where)

    def commit(self, commit: Commit) -> None:
        args: list[Any] = [FORMAT, commit.worker, commit.read_generation, commit.version]
        args.append(int(commit.mark))
        names = [*commit.states, *commit.read_versions.keys() - commit.states.keys()]
        for items in (
            commit.read_offsets.keys(),
            commit.read_offsets.values(),
            names,
            [commit.read_versions[name] for name in names],
            commit.states.values(),
            [*itertools.chain.from_iterable(commit.offsets.items())],
        ):
            args += (len(items), *items)
        args.append(len(commit.appends))
        logs = self._key("log", "")
        for log, chunks, keep in commit.appends:
            args += (logs + log, keep, len(chunks), *chunks)
        args.append(len(commit.enqueues))
        for queue, entry in commit.enqueues:
            args += (self._key("queue", queue), entry)
        keys = [self._key(name) for name in ("meta", "offsets", "versions", "states", "marks")]
        keys.append(self._key("lease", TURN))
        if conflict := self._call_with_many_arguments("EVAL", _COMMIT, len(keys), *keys, *args):
            raise ConflictError(conflict.decode())

    def _call_with_many_arguments(self, *command: Any) -> Any:
        """redis-py's own checks on each argument would take a quarter of a large commit's time."""
        with self._client() as client:
            connection = client.connection_pool.get_connection()
            try:
                connection.send_packed_command([hiredis.pack_command(command)])
                return connection.read_response()
            finally:
                client.connection_pool.release(connection)

    def _hash(self, name: str) -> dict[str, bytes]:
        with self._client() as client:
            return {key.decode(): value for key, value in client.hgetall(self._key(name)).items()}

    def offsets(self) -> dict[str, bytes]:
        return self._hash("offsets")

    def versions(self) -> dict[str, bytes]:
        return self._hash("versions")

    def load(self, names: Sequence[str]) -> dict[str, Versioned]:
        if not names:
            return {}
        with self._client() as client:
            # Not in MULTI, which a full Redis refuses. A commit in between leaves a version older
            # than its state, and every use of a version then errs on the safe side.
            together = client.pipeline(transaction=False)
            together.hmget(self._key("versions"), names).hmget(self._key("states"), names)
            versions, states = together.execute()
        found = zip(names, versions, states, strict=True)
        return {name: Versioned(*line) for name, *line in found if all(line)}

    def line_count(self) -> int:
        with self._client() as client:
            return int(client.hlen(self._key("versions")))

    def read_logs(self, logs: Sequence[str], newest: int | None = None) -> list[list[bytes]]:
        with self._client() as client:
            together = client.pipeline(transaction=False)
            for log in logs:
                together.lrange(self._key("log", log), -(newest or 0), -1)
            return list(together.execute())

    def append(self, append: Append) -> None:
        log = self._key("log", append.log)
        with self._client() as client:
            client.pipeline().rpush(log, *append.chunks).ltrim(log, -append.keep, -1).execute()

    def _names(self, kind: str) -> list[str]:
        prefix = self._key(kind, "")
        with self._client() as client:
            keys = set(client.scan_iter(f"{prefix}*", count=5000))
        return sorted(key.decode().removeprefix(prefix) for key in keys)

    def log_names(self) -> list[str]:
        return self._names("log")

    def queue_names(self) -> list[str]:
        return [queue for queue in self._names("queue") if self.queue_length(queue)]

    def peek(self, queue: str, count: int, wait_s: float = 0) -> list[Entry]:
        with self._client() as client:
            found = client.xread({self._key("queue", queue): 0}, count, int(wait_s * 1000) or None)
        entries = found[0][1] if found else []
        return [Entry(entry_id.decode(), fields[b"data"]) for entry_id, fields in entries]

    def remove(self, queue: str, ids: Sequence[str], then: Append | None = None) -> None:
        if not ids:
            return
        with self._client() as client:
            # A full Redis refuses every command inside MULTI, but allows a plain XDEL.
            together = client.pipeline(transaction=then is not None)
            together.xdel(self._key("queue", queue), *ids)
            if then:
                log = self._key("log", then.log)
                together.rpush(log, *then.chunks).ltrim(log, -then.keep, -1)
            together.execute()

    def queue_length(self, queue: str) -> int:
        with self._client() as client:
            return int(client.xlen(self._key("queue", queue)))

    def marks(self) -> list[str]:
        with self._client() as client:
            return [name.decode() for name in client.smembers(self._key("marks"))]

    def unmark(self, published: Mapping[str, bytes]) -> None:
        pairs: list[Any] = [*itertools.chain.from_iterable(published.items())]
        with self._client():
            self._unmark([self._key("versions"), self._key("marks")], pairs)

    def lease(self, name: str, worker: str, duration_s: float) -> bool:
        with self._client():
            return bool(self._lease([self._key("lease", name)], [worker, int(duration_s * 1000)]))

    def release(self, name: str, worker: str) -> None:
        with self._client():
            self._release([self._key("lease", name)], [worker])

    def close(self) -> None:
        self._redis.close()
