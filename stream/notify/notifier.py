"""A notifying agent's work: one address, with a durable queue, retries and a bound on floods."""

import logging
import time
from collections.abc import Callable, Sequence

import msgspec

from defectwatch.records import Alert
from defectwatch.settings.notify import Route
from state import keys
from state.forms.handled import Handled, decode_handled, encode_handled
from state.lease import Lease
from state.store import Append, Entry
from stream.notify.merging import Notice, digest, plan
from stream.notify.routes import route_key, wants
from stream.worker import Worker

_log = logging.getLogger(__name__)

_LEASE_S = 20  # longer than one attempt to send
_GATHER_S = 1.0  # the rules that one cause trips come close together
_BURST = 10
_MAX_RETRY_S = 30

_decode_alert = msgspec.json.Decoder(Alert).decode


class Notifier:
    """`routes` share one URL. A crash just after a message is sent can repeat that message."""

    def __init__(
        self, routes: Sequence[Route], send: Callable[[Notice], str | None], worker: Worker
    ) -> None:
        key = route_key(routes[0])
        self.name = f"notify-{routes[0].url.partition(':')[0]}-{key[:6]}"
        self._queue = keys.notifications_queue(key)
        self._memory = keys.notified_log(key)
        self._routes = routes
        self._unsettled: list[Handled] = []  # sent, but a full store could not note it
        self._per_s = min(route.max_per_hour for route in routes) / 3600
        self._burst = min(_BURST, self._per_s * 3600)
        self._allowance, self._allowed_at_s = self._burst, time.monotonic()
        self._retry_s, self._not_before_s = 1.0, 0.0
        self._send = send
        self._store = worker.store
        self._lease = Lease(worker.store, self._queue, worker.name, _LEASE_S)
        self._health = worker.health
        self._metrics = worker.metrics

    def wait_for_alerts(self) -> list[Entry] | None:
        with self._health.surviving_outage(self.name):
            if not (self._lease.hold() and self._may_send()):
                self._health.stopping.wait(0.5)
            elif self._store.peek(self._queue, 1, 0.5) and not self._health.stopping.wait(
                _GATHER_S
            ):
                return self._store.peek(self._queue, keys.NOTIFICATIONS_KEPT)
        return None

    def _may_send(self) -> bool:
        now_s = time.monotonic()
        earned = (now_s - self._allowed_at_s) * self._per_s
        self._allowance, self._allowed_at_s = min(self._burst, self._allowance + earned), now_s
        return self._allowance >= 1 and now_s >= self._not_before_s

    def tell(self, entries: list[Entry]) -> None:
        with self._health.surviving_outage(self.name):
            waiting = [(entry.id, _decode_alert(entry.data)) for entry in entries]
            (memory,) = self._store.read_logs([self._memory])
            alerts = [alert for _, alert in waiting]
            handled = [*map(decode_handled, memory), *self._unsettled]
            notices = plan(handled, alerts, self._wants_all_clear)
            if len(notices) > self._allowance:
                notices = [digest(notices)]
            for notice in notices:
                if not self._deliver(notice):
                    return
                self._unsettled += map(Handled.of, notice.alerts)
                sent = {alert.id for alert in notice.alerts}
                self._settle([pair for pair in waiting if pair[1].id in sent])
                waiting = [pair for pair in waiting if pair[1].id not in sent]
            self._settle(waiting)
            self._unsettled.clear()

    def _wants_all_clear(self, alert: Alert) -> bool:
        return any(route.resolved and wants(route, alert) for route in self._routes)

    def _deliver(self, notice: Notice) -> bool:
        if self._health.stopping.is_set() or not self._lease.hold():
            return False
        failure = self._send(notice)
        self._metrics.notifications.labels("failed" if failure else "sent").inc()
        if not failure:
            self._allowance -= 1
            self._retry_s = 1.0
        else:
            _log.warning(
                "%s failed (%s); trying again in %.0f s", self.name, failure, self._retry_s
            )
            self._not_before_s = time.monotonic() + self._retry_s
            self._retry_s = min(_MAX_RETRY_S, 2 * self._retry_s)
        return not failure

    def _settle(self, handled: list[tuple[str, Alert]]) -> None:
        if handled:
            remembered = [encode_handled(Handled.of(alert)) for _, alert in handled]
            memory = Append(self._memory, remembered, keys.NOTIFICATIONS_KEPT)
            self._store.remove(self._queue, [entry_id for entry_id, _ in handled], memory)

    def close(self) -> None:
        self._lease.release()
