"""Intake over HTTP, and reading 10,000 lines while intake goes on."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import urllib3

from benchmarks.service.events import LIMIT, Workload, totals_in
from tests.harness.deployment import Deployment
from tests.harness.worker import Worker
from tests.servers.kafka import LocalKafka
from tests.servers.process import wait_until
from tests.servers.redis import LocalRedis

# Lines, events a request, and events in all.
_CASES = (
    (100, 1, 2000),
    (100, 1000, 500_000),
    (100, 10_000, 1_000_000),
    (10_000, 10_000, 1_000_000),
)


def run(broker: LocalKafka) -> Iterator[tuple[str, ...]]:
    yield ("measure", "embedded", "on Kafka")
    for lines, per_request, events in _CASES:
        with (
            Worker(LIMIT) as embedded,
            LocalRedis() as redis,
            Deployment(broker.address, redis.url, LIMIT) as deployment,
        ):
            workers = (embedded, deployment.worker())
            speeds = [
                _intake(worker, Workload(lines=lines), per_request, events) for worker in workers
            ]
            name = f"POST, {per_request:,} a request, {lines:,} lines"
            yield (name, *(f"{speed:,.0f} events/s" for speed in speeds))
            for path in ("/api/lines", "/metrics") if lines == 10_000 else ():
                yield (f"{path}, all 10,000 changed", *(_read(worker, path) for worker in workers))


def _post(pool: urllib3.PoolManager, worker: Worker, messages: list[bytes]) -> None:
    answer = pool.request("POST", f"{worker.url}/api/events", body=b"[%b]" % b",".join(messages))
    if answer.json()["accepted"] != len(messages):
        raise RuntimeError(answer.data)


def _intake(worker: Worker, workload: Workload, per_request: int, events: int) -> float:
    """One client, which waits for each answer. The clock stops when all is counted."""
    messages = [message for _, block in workload.blocks(events) for message in block]
    pool = urllib3.PoolManager()
    started_s = time.monotonic()
    for start in range(0, events, per_request):
        _post(pool, worker, messages[start : start + per_request])
    wait_until(lambda: worker.events == events, "the events to be counted")
    speed = events / (time.monotonic() - started_s)
    if totals_in(worker.json("/api/lines")) != workload.totals:
        raise RuntimeError("the totals are not exact")
    return speed


def _read(worker: Worker, path: str) -> str:
    """The median of five reads, and the slowest answer to a post made during any of them."""
    pool = urllib3.PoolManager()
    touch_all = [b'{"line":"line-%d","result":"pass"}' % number for number in range(10_000)]
    reads_s, posts_s = [], []

    def read() -> None:
        started_s = time.monotonic()
        if worker.get(path).status != 200:
            raise RuntimeError(f"{path} failed")
        reads_s.append(time.monotonic() - started_s)

    for _ in range(5):
        counted = worker.events + len(touch_all)
        _post(pool, worker, touch_all)
        wait_until(lambda counted=counted: worker.events >= counted, "the events to be counted")
        with ThreadPoolExecutor(1) as background:
            reading = background.submit(read)
            while not reading.done():
                started_s = time.monotonic()
                _post(pool, worker, touch_all[:100])
                posts_s.append(time.monotonic() - started_s)
                time.sleep(0.01)
            reading.result()
    return f"{median(reads_s):.2f} s; slowest post meanwhile {1000 * max(posts_s):.0f} ms"
