"""A backlog of single inspected items on Kafka, and the totals that it must come to."""

from collections import Counter
from typing import NamedTuple

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from defectwatch.simulation import SimulatedPlant

PARTITIONS = 8

Totals = dict[str, tuple[int, int]]  # each line's defectives and items


class Backlog(NamedTuple):
    bootstrap: str
    topic: str
    events: int
    totals: Totals


def create_topics(bootstrap: str, *names: str) -> None:
    admin = AdminClient({"bootstrap.servers": bootstrap, "log_level": 4})
    for created in admin.create_topics([NewTopic(name, PARTITIONS) for name in names]).values():
        created.result()


def fill(bootstrap: str, lines: int, events: int) -> Backlog:
    """Make a topic of the plant's first `events` events. A shorter backlog begins a longer one."""
    topic = f"backlog-{lines}-{events}"
    create_topics(bootstrap, topic)
    producer = Producer(
        {
            "bootstrap.servers": bootstrap,
            "enable.idempotence": True,
            "log_level": 3,
            "partitioner": "murmur2_random",
            "linger.ms": 20,
            "delivery.report.only.error": True,
        }
    )
    defectives: Counter[bytes] = Counter()
    items: Counter[bytes] = Counter()
    for batch in SimulatedPlant(lines, kind="item").batches(events):
        items.update(batch.keys)
        for key, message in zip(batch.keys, batch.messages, strict=True):
            producer.produce(topic, message, key)
            if b'"fail"' in message:
                defectives[key] += 1
        producer.flush()
    totals = {key.decode(): (defectives[key], size) for key, size in items.items()}
    return Backlog(bootstrap, topic, events, totals)
