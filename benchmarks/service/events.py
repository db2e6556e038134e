"""Seeded events of each shape that the service takes, with their totals."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from benchmarks.throughput.backlog import Backlog, Totals, create_topics
from defectwatch.settings.kafka import KafkaSettings
from stream.kafka import clients

LIMIT = "[defaults]\nlimit = 0.02\n"

_BLOCK = 100_000
_FORMS = {
    "item": '{"line":"%s","ts":"%sZ","result":"%s"%s}',
    "lot": '{"line":"%s","ts":"%sZ","inspected":50,"defective":%s%s}',
    "poisson": '{"line":"%s","ts":"%sZ","exposure":50,"defects":%s%s}',
    "mapped": '{"op":"c","after":{"cell":"%s","at":"%sZ","verdict":"%s"%s}}',
}


@dataclass
class Workload:
    """The plant as a whole sends 10,000 events a second."""

    form: Literal["item", "lot", "poisson", "mapped"] = "item"
    lines: int = 100
    rate: float = 0.01
    has_ids: bool = False
    settings: str = LIMIT
    totals: Totals = field(default_factory=dict)

    def blocks(self, events: int) -> Iterator[tuple[list[str], list[bytes]]]:
        """Keys and messages. `totals` follows what has been handed out."""
        rng = np.random.default_rng(1)
        size = 50 if self.form in ("lot", "poisson") else 1
        names = np.array([f"line-{number}" for number in range(self.lines)], object)
        counted, inspected = np.zeros(self.lines, int), np.zeros(self.lines, int)
        for start in range(0, events, _BLOCK):
            index = np.arange(start, min(events, start + _BLOCK))
            line = rng.integers(self.lines, size=len(index))
            count = rng.binomial(size, self.rate, len(index))
            np.add.at(counted, line, count)
            np.add.at(inspected, line, size)
            keys = names[line].tolist()
            fields = zip(
                keys,
                (np.datetime64("2027-01-01T00:00", "ms") + index // 10).astype(str).tolist(),
                (count if size > 1 else np.where(count, "fail", "pass")).tolist(),
                [f',"id":"unit-{n}"' if self.has_ids else "" for n in index.tolist()],
                strict=True,
            )
            rows = zip(names.tolist(), counted.tolist(), inspected.tolist(), strict=True)
            self.totals = {name: (k, n) for name, k, n in rows if n}
            yield keys, [(_FORMS[self.form] % row).encode() for row in fields]

    def fill(self, bootstrap: str, topic: str, events: int) -> Backlog:
        create_topics(bootstrap, topic)
        options = {"linger.ms": 20, "delivery.report.only.error": True, "log_level": 3}
        producer = clients.producer(bootstrap, KafkaSettings(), options)
        for keys, messages in self.blocks(events):
            for key, message in zip(keys, messages, strict=True):
                producer.produce(topic, message, key)
            producer.flush()
        return Backlog(bootstrap, topic, events, self.totals)


def totals_in(estimates: list[dict]) -> Totals:
    return {e["line"]: (e["total"]["count"], e["total"]["size"]) for e in estimates}
