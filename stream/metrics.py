"""Prometheus metrics of this worker's own work."""

from collections.abc import Mapping, Sequence
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from defectwatch.records import Action, Alert
from defectwatch.rules import ONE_OFF_RULES, Rule

disable_created_metrics()  # type: ignore[no-untyped-call]


class Metrics:
    """What this worker has done since it started."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"defectwatch_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"defectwatch_{name}", meaning, labels, registry=registry)

        self.event_count = 0
        self._events = counter("events", "Events counted")
        self._repeats = counter("repeats", "Events dropped as repeats of an id")
        self._rejects = counter("rejects", "Events rejected")
        self._alerts = counter("alerts", "Alert records made", "rule", "state")
        self.conflicts = counter("commit_conflicts", "Commits that had to wait or be done again")
        self.notifications = counter("notifications", "Attempts to notify", "outcome")
        self._failing = gauge("notify_failing", "1 while messages fail to reach it", "address")
        self._waiting = gauge("notify_waiting", "Alerts in its queue", "address")
        self._lag = gauge("lag_events", "Offsets not yet counted", "topic", "partition")
        self.ready = gauge("ready", "1 if this worker can count and publish")
        self.store_up = gauge("store_up", "1 if the store answered this scrape")
        self.lines = gauge("lines", "Lines in the store")
        self.lines_left_out = gauge("lines_left_out", "Lines past max_metric_lines")
        self.outbox = gauge("outbox_entries", "Entries waiting to be published")
        self.archive_up = gauge("archive_up", "1 if the archive is being kept up to date")
        self._processing = Histogram(
            "defectwatch_processing_seconds",
            "Time to apply and commit one batch of events",
            buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
            registry=registry,
        )
        # Prometheus sees no increase in a counter that first appears at 1.
        for outcome in ("sent", "failed", "given_up"):
            self.notifications.labels(outcome)
        for rule in get_args(Rule):
            for state in ("firing",) if rule in ONE_OFF_RULES else ("firing", "resolved"):
                self._alerts.labels(rule, state)

    def count_batch(self, accepted: int, repeats: int, rejects: int, duration_s: float) -> None:
        if accepted or repeats or rejects:
            self._processing.observe(duration_s)
            self.event_count += accepted
            self._events.inc(accepted)
            self._repeats.inc(repeats)
            self._rejects.inc(rejects)

    def count_records(self, records: Sequence[Alert | Action]) -> None:
        for record in records:
            if isinstance(record, Alert):
                self._alerts.labels(record.rule, record.state).inc()

    def show_address(self, address: str, is_failing: bool, waiting: int) -> None:
        self._failing.labels(address).set(is_failing)
        self._waiting.labels(address).set(waiting)

    def text(self, lag: Mapping[tuple[str, int], int]) -> bytes:
        self._lag.clear()
        for partition, events in lag.items():
            self._lag.labels(*partition).set(events)
        return generate_latest(self.registry)
