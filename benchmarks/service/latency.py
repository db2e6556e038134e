"""From producing an event to its alert on the topic, the cost of idling, and a warm start."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from benchmarks.service.events import LIMIT, Workload
from stream.kafka import clients
from tests.harness.deployment import Deployment
from tests.harness.worker import Worker
from tests.servers.kafka import LocalKafka
from tests.servers.process import wait_until
from tests.servers.redis import LocalRedis

EVENTS_PER_S = 10_000
_WARM_UP_S, _MEASURE_S, _IDLE_S = 10, 30, 15
_STEP_S = 0.002
_PROBES_PER_S = 20


def run(broker: LocalKafka) -> Iterator[tuple[str, ...]]:
    yield ("measure", "result")
    for lines in (100, 10_000):
        with LocalRedis() as redis, Deployment(broker.address, redis.url, LIMIT) as deployment:
            worker = deployment.worker()
            delays_ms = 1000 * np.array(_alert_delays_s(deployment, lines))
            median, p99, worst = np.percentile(delays_ms, [50, 99, 100])
            yield (
                f"event to alert at {EVENTS_PER_S:,} events/s on {lines:,} lines",
                f"median {median:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms",
            )
            yield (f"idle, {lines:,} lines", f"{_idle_share(deployment, worker):.1%} of a core")
            yield (f"warm start to first event, {lines:,} lines", f"{_start_s(deployment):.1f} s")


def _alert_delays_s(deployment: Deployment, lines: int) -> list[float]:
    """Among the steady events, each probe is a terrible lot on a line of its own."""
    kafka, seconds = deployment.settings.kafka, _WARM_UP_S + _MEASURE_S
    blocks = Workload(lines=lines).blocks(EVENTS_PER_S * seconds)
    steady = [pair for keys, messages in blocks for pair in zip(messages, keys, strict=True)]
    is_probe = np.random.default_rng(0).random(int(seconds / _STEP_S)) < _PROBES_PER_S * _STEP_S
    producer = clients.producer(deployment.kafka, kafka, {"linger.ms": 1})
    consumer = clients.consumer(deployment.kafka, kafka, "latency", {"fetch.wait.max.ms": 100})
    consumer.assign([TopicPartition(kafka.alerts_topic, 0, OFFSET_BEGINNING)])
    sent_s, seen_s = {}, {}

    def listen() -> None:
        deadline_s = time.monotonic() + seconds + 3
        while time.monotonic() < deadline_s:
            if message := consumer.poll(0.1):
                seen_s.setdefault(message.key().decode(), time.monotonic())

    with ThreadPoolExecutor(1) as background:
        listening = background.submit(listen)
        started_s, per_step = time.monotonic(), round(EVENTS_PER_S * _STEP_S)
        for step, probes in enumerate(is_probe.tolist()):
            time.sleep(max(0, started_s + step * _STEP_S - time.monotonic()))
            for message, key in steady[step * per_step : (step + 1) * per_step]:
                producer.produce(deployment.topic, message, key)
            if probes:
                line = f"probe-{step}"
                if step * _STEP_S >= _WARM_UP_S:
                    sent_s[line] = time.monotonic()
                lot = {"line": line, "inspected": 50, "defective": 40}
                producer.produce(deployment.topic, json.dumps(lot), line)
            producer.poll(0)
        producer.flush()
        listening.result()
    consumer.close()
    if deployment.counted() != len(steady) + is_probe.sum():
        raise RuntimeError("the count is not exact")
    return [seen_s[line] - at_s for line, at_s in sent_s.items()]


def _idle_share(deployment: Deployment, worker: Worker) -> float:
    deployment.settle()
    process = psutil.Process(worker.pid)
    before_s = sum(process.cpu_times()[:2])
    time.sleep(_IDLE_S)
    return (sum(process.cpu_times()[:2]) - before_s) / _IDLE_S


def _start_s(deployment: Deployment) -> float:
    deployment.workers[0].stop()
    deployment.produce([{"line": "line-0", "result": "pass"}])
    started_s = time.monotonic()
    worker = deployment.worker()
    wait_until(lambda: worker.events, "the first event")
    return time.monotonic() - started_s
