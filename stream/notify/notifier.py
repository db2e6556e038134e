"""A notifying agent's work: keep one address's queue moving, on one worker at a time."""

import math
import time

from state import keys
from state.forms.delivery import Delivery, encode
from state.lease import Lease
from state.store import Append
from stream.notify.courier import Courier
from stream.notify.merging import plan
from stream.notify.routes import Address
from stream.notify.sender import Sender
from stream.notify.troubles import read_delivery
from stream.notify.waiting import Waiting
from stream.notify.wording import Wording
from stream.worker import Worker

_POLL_S = 0.5
_GATHER_S = 1.0  # the rules that one cause trips come close together
_MAX_REST_S = 30


class Notifier:
    """A crash just after a message is sent can repeat that message."""

    def __init__(self, address: Address, worker: Worker) -> None:
        self.name = f"notify-{address.number}"
        self.wording = Wording(worker.settings.service.url, address.routes[0].delay_s)
        self._address = address
        self._store = worker.store
        self._health = worker.health
        self._metrics = worker.metrics
        sender = Sender(address.routes[0].url, address.number)
        self._lease = Lease(worker.store, address.queue, worker.name, sender.longest_s + 5)
        self._waiting = Waiting(worker.store, address)
        self._courier = Courier(address, self.wording, sender, self._may_send, worker.metrics)
        self._stored: Delivery | None = None  # as this worker last knew it
        self._next_round_s = -math.inf

    def wait_for_alerts(self) -> bool | None:
        """True when there are new alerts, or it is time to try the old ones."""
        with self._health.surviving_outage(self.name):
            is_leading = self._lease.hold()
            delivery = read_delivery(self._store, self._address)
            length = self._store.queue_length(self._address.queue)
            self._metrics.show_address(self._address.name, bool(delivery.trouble), length)
            if delivery != self._stored:  # another worker has been sending
                self._courier.go_on_from(delivery)
                self._stored, self._next_round_s = delivery, -math.inf
            if is_leading and length != len(self._waiting):
                return None if self._health.stopping.wait(_GATHER_S) else True
            if is_leading and not length:
                self._store.peek(self._address.queue, 1, _POLL_S)
            else:
                self._health.stopping.wait(_POLL_S)
            if is_leading and time.monotonic() >= self._next_round_s:
                return None if self._health.stopping.wait(0 if length else _GATHER_S) else True
        return None

    def tell(self, _: bool) -> None:
        self._next_round_s = -math.inf
        with self._health.surviving_outage(self.name):
            alerts = self._waiting.read(read_s := time.time())
            handled, escalation = self._waiting.handled, self._waiting.escalation
            notices = plan(handled, alerts, self._address.wants_all_clear, escalation)
            untold = {notice.id: notice for notice in notices}
            for done in self._courier.deliver(notices):
                self._waiting.settle([a for notice in done for a in untold.pop(notice.id).alerts])
                self._store_delivery()
            # An alert may be no news only because of another of its cause, which is still untold.
            held = {notice.alerts[0].cause for notice in untold.values()}
            self._waiting.settle([alert for alert in alerts if alert.cause not in held])
            self._store_delivery()
            rest_s = min(_MAX_REST_S, self._waiting.next_due_s(read_s) - time.time())
            self._next_round_s = min(time.monotonic() + rest_s, self._courier.next_round_s())

    def _may_send(self) -> bool:
        return not self._health.stopping.is_set() and self._lease.hold()

    def _store_delivery(self) -> None:
        if (delivery := self._courier.delivery) != self._stored:
            self._store.append(Append(keys.delivery_log(self._address.key), [encode(delivery)], 1))
            self._stored = delivery

    def close(self) -> None:
        self._lease.release()
