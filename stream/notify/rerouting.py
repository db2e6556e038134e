"""Alerts that wait for an address since corrected go to the routes that now want them."""

import logging
import time
from contextlib import suppress

import msgspec

from defectwatch.records import Alert
from state import keys
from state.forms.delivery import Queued
from state.store import Commit, ConflictError
from stream.notify.readable import readable
from stream.notify.routes import addresses, notifications
from stream.notify.waiting import read_queue
from stream.worker import Worker

_log = logging.getLogger(__name__)

_INTERVAL_S = 2  # longer than a queue's lease takes to pass from one worker to another
_REST = 100  # times as long as it took to list the queues, which grows with the plant
_LEASE_S = 10

_decode_alert = msgspec.json.Decoder(Alert).decode


class Rerouter:
    """It keeps looking, as in a rolling restart the old workers go on filling the old queue.

    A queue is stranded when no worker holds its lease, twice running.
    """

    name = "reroute"

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._store = worker.store
        self._addresses = addresses(worker.settings.notify)
        self._unattended: set[str] = set()
        self._next_look_s = 0.0

    def wait_for_alerts(self) -> bool | None:
        is_stopping = self._worker.health.stopping.wait(self._next_look_s - time.monotonic())
        return None if is_stopping else True

    def tell(self, _: bool) -> None:
        with self._worker.health.surviving_outage(self.name):
            started_s = time.monotonic()
            queues = {q for q in self._store.queue_names() if q.startswith(keys.NOTIFICATIONS)}
            rest_s = max(_INTERVAL_S, min(60, _REST * (time.monotonic() - started_s)))
            self._next_look_s = time.monotonic() + rest_s
            before, self._unattended = self._unattended, set()
            for queue in queues - {address.queue for address in self._addresses}:
                if self._store.lease(queue, self._worker.name, _LEASE_S):
                    self._unattended.add(queue)
                    if queue in before:
                        self._reroute(queue)
                    self._store.release(queue, self._worker.name)

    def _reroute(self, queue: str) -> None:
        (entries, _), settings = read_queue(self._store, queue), self._store.settings()
        if not (entries and settings):
            return
        alerts = [*entries.values(), *self._all_clears([each.alert for each in entries.values()])]
        enqueues = notifications(self._addresses, alerts)
        with suppress(ConflictError):  # the next look tries again
            self._store.commit(
                Commit(worker="reroute", read_generation=settings.version, enqueues=enqueues)
            )
            self._store.remove(queue, list(entries))
            _log.info("rerouted %d alerts that waited for an earlier address", len(entries))

    def _all_clears(self, alerts: list[Alert]) -> list[Queued]:
        """One that went to the new address ahead of its alert was no news there, so goes again."""
        episodes = {alert.episode for alert in alerts if alert.state == "firing"}
        logs = self._store.read_logs(list({keys.alerts_log(alert.line) for alert in alerts}))
        return [
            Queued(alert, time.time())
            for log in logs
            for alert in readable(log, _decode_alert)
            if alert.state == "resolved" and alert.episode in episodes
        ]

    def close(self) -> None:
        """It holds nothing between looks."""
