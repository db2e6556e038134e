"""How to start each contender, follow its progress, and read the totals that it has stored."""

import hashlib
import json
import os
import re
import secrets
import struct
import subprocess
import sys
from pathlib import Path

import urllib3
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from redis import Redis

from benchmarks.throughput.backlog import PARTITIONS, Backlog, Totals, create_topics
from tests.servers.maven import CACHE, class_path
from tests.servers.process import HOST, LocalServer, clean_env, free_port, program, without_pandas

PEERS = Path(__file__).with_name("peers")


def _python_with(requirements: Path) -> Path:
    """The interpreter of an environment of its own, as the peers' pins clash with ours."""
    key = hashlib.sha256(requirements.read_bytes() + sys.version.encode()).hexdigest()[:12]
    folder = CACHE / f"peer-{key}"
    python, complete = folder / "bin" / "python", folder / "complete"
    if not complete.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        complete.touch()
    return python


def _last_values(bootstrap: str, topic: str) -> dict[str, object]:
    """The last committed JSON value under each key."""
    settings = {"bootstrap.servers": bootstrap, "group.id": "check", "enable.auto.commit": False}
    values, unfinished = {}, set(range(PARTITIONS))
    with Consumer(settings | {"enable.partition.eof": True, "fetch.wait.max.ms": 10}) as consumer:
        consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in unfinished])
        while unfinished:
            message = consumer.poll(30)
            if message is None:
                raise TimeoutError(f"could not read {topic} to its end")
            if message.error():
                unfinished.discard(message.partition())
            else:
                values[message.key()] = message.value()
    return {key.decode(): json.loads(value) for key, value in values.items()}


class Contender(LocalServer):
    """One run on one backlog. It is ready once it has taken its first event."""

    title: str
    share = 1.0  # of the backlog: a slow contender gets only its beginning

    def __init__(self, backlog: Backlog, redis_url: str) -> None:
        super().__init__()
        self.backlog = backlog
        self.redis_url = redis_url
        self.name = f"run-{secrets.token_hex(4)}"
        self.env = clean_env()

    def is_ready(self) -> bool:
        return self.events_done() > 0

    def events_done(self) -> int:
        raise NotImplementedError

    def totals(self) -> Totals | None:
        raise NotImplementedError


class Defectwatch(Contender):
    title = "defectwatch"
    settings = "[defaults]\nlimit = 0.02"
    program: tuple[str, ...] = ("-m", "stream")

    def command(self) -> list[str]:
        (self.folder / "settings.toml").write_text(
            f'{self.settings}\n[kafka]\ntopic = "{self.backlog.topic}"\n'
        )
        self.env, port = without_pandas(self.env), free_port()
        self._http = urllib3.HTTPConnectionPool(HOST, port, retries=False, timeout=60)
        return [
            *(sys.executable, *self.program, "serve", "--config", "settings.toml"),
            *("--kafka", self.backlog.bootstrap, "--redis", self.redis_url),
            *("--deployment", self.name, "--port", str(port)),
        ]

    def events_done(self) -> int:
        try:
            return self._http.request("GET", "/healthz").json()["events"]
        except urllib3.exceptions.NewConnectionError:
            return 0

    def totals(self) -> Totals:
        estimates = self._http.request("GET", "/api/lines").json()
        return {e["line"]: (e["total"]["count"], e["total"]["size"]) for e in estimates}


class WithoutArchive(Defectwatch):
    title = "the same without its archive"
    program = (str(PEERS / "without_archive.py"),)


class Peer(Contender):
    """A program in peers/, which prints its progress and publishes estimates."""

    def program(self) -> list[str | Path]:
        raise NotImplementedError

    def command(self) -> list[str | Path]:
        bootstrap, topic, events, _ = self.backlog
        create_topics(bootstrap, f"{self.name}.estimates", f"{self.name}.alerts")
        return [*self.program(), bootstrap, topic, self.name, str(events), self.redis_url]

    def events_done(self) -> int:
        return max(map(int, re.findall(r"^events (\d+)\n", self.log, re.MULTILINE)), default=0)

    def totals(self) -> Totals | None:
        estimates = _last_values(self.backlog.bootstrap, f"{self.name}.estimates")
        return {line: (e["count"], e["size"]) for line, e in estimates.items()}


class Bare(Peer):
    title = "confluent-kafka, only reading"

    def program(self) -> list[str | Path]:
        return [sys.executable, PEERS / "bare_consumer.py"]

    def totals(self) -> None:
        """It keeps no state, so only its number of events is checked."""


class KafkaStreams(Peer):
    title = "Kafka Streams, exactly once"
    threads = 1

    def program(self) -> list[str | Path]:
        jars = class_path(PEERS / "pom.xml")
        source = PEERS / "OnKafkaStreams.java"
        subprocess.run([program("javac"), "-cp", jars, "-d", self.folder, source], check=True)
        return [
            *(program("java"), "-cp", f"{jars}{os.pathsep}.", "-Xmx512m", "-XX:+UseParallelGC"),
            *("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", f"-Dthreads={self.threads}"),
            source.stem,
        ]


class KafkaStreamsTwoThreads(KafkaStreams):
    title = "Kafka Streams, exactly once, 2 threads"
    threads = 2


class Bytewax(Peer):
    title = "Bytewax, with recovery"
    share = 1 / 4

    def program(self) -> list[str | Path]:
        return [_python_with(PEERS / "bytewax-requirements.txt"), PEERS / "on_bytewax.py"]


class Quix(Peer):
    title = "Quix Streams, with a changelog"
    share = 1 / 16

    def program(self) -> list[str | Path]:
        return [_python_with(PEERS / "quix-requirements.txt"), PEERS / "on_quix.py"]

    def totals(self) -> Totals:
        """From the changelog, as this peer publishes an estimate only when an event comes."""
        self.stop()  # which commits
        changelog = f"changelog__{self.name}--{self.backlog.topic}--default"
        states = _last_values(self.backlog.bootstrap, changelog)
        return {key.partition("|")[0]: tuple(state[:2]) for key, state in states.items()}


class PlainFaust(Peer):
    title = "Faust, a Redis round trip per event"
    share = 1 / 200

    def program(self) -> list[str | Path]:
        return [sys.executable, PEERS / "on_faust.py"]

    def totals(self) -> Totals:
        with Redis.from_url(self.redis_url) as redis:
            lines = redis.keys()
            counters = zip(lines, redis.mget(lines), strict=True)
        return {line.decode(): struct.unpack_from(">qq", value) for line, value in counters}


CONTENDERS: dict[str, type[Contender]] = {
    "defectwatch": Defectwatch,
    "no-archive": WithoutArchive,
    "bare": Bare,
    "streams": KafkaStreams,
    "streams-2": KafkaStreamsTwoThreads,
    "bytewax": Bytewax,
    "quix": Quix,
    "faust": PlainFaust,
}
