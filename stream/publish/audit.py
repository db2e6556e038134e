"""Resolves published alerts that the store no longer knows of.

A store that loses writes works through the same events again, and on a line that keeps to one
partition the same alerts follow. On other lines, and for `silent`, they may not, and a firing alert
would stay last on the topic for ever.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from confluent_kafka import KafkaException, TopicPartition
from msgspec import structs

from defectwatch.engine.alerts import record_id
from defectwatch.records import Alert
from defectwatch.rules import ONE_OFF_RULES
from defectwatch.units import format_time
from state import keys
from state.forms.lines import read_lines
from state.store import Commit, ConflictError
from stream.kafka import clients
from stream.kafka.cluster import Cluster
from stream.publish.output import signature
from stream.publish.sink import Sink
from stream.worker import Worker

_log = logging.getLogger(__name__)

_RECORDS_LOOKED_BACK = 100_000

_decode_alert = msgspec.json.Decoder(Alert).decode


class Audit:
    """Runs on the worker that publishes."""

    def __init__(
        self, worker: Worker, cluster: Cluster, sink: Sink, is_leading: Callable[[], bool]
    ) -> None:
        self._worker = worker
        self._settings = worker.settings
        self._store = worker.store
        self._cluster = cluster
        self._sink = sink
        self._is_leading = is_leading
        self._consumer: Any = None
        self._firing: dict[str, Alert] = {}  # on the topic, by episode
        self._unknown_since_s: dict[str, float] = {}

    def check(self) -> None:
        with self._worker.health.surviving_outage("checking published alerts"):
            if not self._is_leading():
                self.close()
                return
            try:
                self._look()
            except KafkaException:
                self.close()
                raise

    def _look(self) -> None:
        """An alert is withdrawn once it has stayed unknown while the deployment caught up."""
        now_s, caught_up_to_s = time.time(), self._worker.backlog.caught_up_to_s
        settings = self._store.settings()
        suspects = dict(self._firing)
        versions = {}
        for lines in read_lines(self._store, list({alert.line for alert in suspects.values()})):
            for name, line in lines.items():
                versions[name] = line.version
                for alert in line.state.notes.open_alerts:
                    suspects.pop(alert.episode, None)
        # A resolution that those states already reflect is in the outbox, or else on the topic.
        is_drained = not self._store.queue_length(keys.OUTBOX)
        is_read = self._read_topic()
        self._unknown_since_s = {
            episode: self._unknown_since_s.get(episode, now_s)
            for episode in suspects.keys() & self._firing.keys()
        }
        lost = [
            suspects[e] for e, since_s in self._unknown_since_s.items() if since_s < caught_up_to_s
        ]
        if not (lost and settings and is_drained and is_read):
            return
        writes = self._sink.writes([_withdrawal(alert, now_s) for alert in lost])
        with suppress(ConflictError):
            self._store.commit(
                Commit(
                    worker="audit",
                    read_generation=settings.version,
                    read_versions={a.line: versions[a.line] for a in lost if a.line in versions},
                    appends=writes.appends,
                    enqueues=writes.enqueues,
                    mark=True,
                )
            )
            _log.warning("withdrew %d alerts that were lost from the store", len(lost))

    def _read_topic(self) -> bool:
        """Whether it got to the end."""
        topic = self._settings.kafka.alerts_topic
        partitions = self._cluster.describe([topic])[topic].partitions
        ends = self._cluster.end_offsets(partitions, committed=False)
        if self._consumer is None or len(self._consumer.assignment()) != len(partitions):
            self.close()
            group = self._settings.kafka.group
            self._consumer = clients.consumer(self._cluster.bootstrap, self._settings.kafka, group)
            starts = {
                p: max(first, ends[p] - _RECORDS_LOOKED_BACK)
                for p, first in self._cluster.first_offsets(partitions).items()
            }
            self._consumer.assign([TopicPartition(*p, start) for p, start in starts.items()])
            self._starts = starts
        deadline_s = time.monotonic() + 1
        while time.monotonic() < deadline_s:
            for message in self._consumer.consume(1000, 0.02):
                if message.error():
                    raise KafkaException(message.error())
                if message.headers() == signature(self._settings):
                    self._note(message.value())
            positions = self._consumer.position([TopicPartition(*p) for p in partitions])
            if all(
                max(at.offset, self._starts[p]) >= ends[p]
                for p, at in zip(partitions, positions, strict=True)
            ):
                return True
        return False

    def _note(self, value: bytes | None) -> None:
        with suppress(ValueError):  # an action
            alert = _decode_alert(value or b"")
            if alert.state == "resolved":
                self._firing.pop(alert.episode, None)
            elif alert.rule not in ONE_OFF_RULES:
                self._firing[alert.episode] = alert

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()
        self._consumer, self._firing, self._unknown_since_s = None, {}, {}


def _withdrawal(alert: Alert, now_s: float) -> Alert:
    return structs.replace(
        alert,
        id=record_id(alert.episode, "withdrawn"),
        state="resolved",
        ts=format_time(now_s),
        unconfirmed=True,
        message=(
            f"{alert.line}: this {alert.rule} alert is withdrawn, as the store lost it and the "
            "events did not raise it again; see the line's status"
        ),
    )
