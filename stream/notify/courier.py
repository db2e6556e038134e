"""Takes messages to one address: in order, within its allowance, and past those that fail."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence

from msgspec import structs

from state.forms.delivery import Delivery, Message
from stream.metrics import Metrics
from stream.notify.merging import KINDS, Notice
from stream.notify.retries import Failure, Retries
from stream.notify.routes import Address
from stream.notify.wording import Wording

_log = logging.getLogger(__name__)

_BURST = 10
_UNFINISHED_KEPT = 100


class Courier:
    """`may_send` is asked before each message. `delivery` is for the caller to store."""

    def __init__(
        self,
        address: Address,
        wording: Wording,
        send: Callable[[Message], Failure | None],
        may_send: Callable[[], bool],
        metrics: Metrics,
    ) -> None:
        self._name = address.name
        self._wording = wording
        self._send = send
        self._may_send = may_send
        self._metrics = metrics
        self._per_s = min(route.max_per_hour for route in address.routes) / 3600
        self._burst = min(_BURST, self._per_s * 3600)
        self._allowance, self._allowed_at_s = self._burst, time.monotonic()
        self.go_on_from(Delivery())

    def go_on_from(self, delivery: Delivery) -> None:
        self._retries = Retries()
        self._unfinished = {message.id: message for message in delivery.unfinished}
        self._since_s = delivery.since_s
        self._summarised_to_s = delivery.summarised_to_s
        self._given_up = delivery.trouble  # why, until a message gets through after it
        self._untried: dict[str, Notice] = {}

    @property
    def delivery(self) -> Delivery:
        trouble = self._retries.reason or self._given_up
        self._since_s = (self._since_s or time.time()) if trouble else None
        unfinished = tuple(self._unfinished.values())[-_UNFINISHED_KEPT:]
        return Delivery(trouble, self._since_s, unfinished, self._summarised_to_s)

    def next_round_s(self) -> float:
        """When there will be more to try, on the monotonic clock."""
        allowed_s = self._allowed_at_s + (1 - self._allowance) / self._per_s
        return max(allowed_s, -math.inf if self._untried else self._retries.next_s())

    def deliver(self, notices: Sequence[Notice]) -> Iterator[Sequence[Notice]]:
        """One round. After each message it yields the notices that are done with."""
        now_s = time.monotonic()
        earned = (now_s - self._allowed_at_s) * self._per_s
        self._allowance, self._allowed_at_s = min(self._burst, self._allowance + earned), now_s
        firsts = {notice.follows or notice.id for notice in notices}
        due = self._retries.due(firsts | self._unfinished.keys(), now_s)
        for message in list(self._unfinished.values()):
            if message.id in due and self._may_send():
                self._finish(message)
                yield []
        self._untried = {n.id: n for n in notices if (n.follows or n.id) in due}
        ready = list(self._untried.values())
        sound = [n for n in ready if not self._retries.is_suspect(n.follows or n.id)]
        if len(sound) > self._allowance >= 1 and self._may_send():
            yield self._tell(self._wording.digest(sound), sound)
            ready = sorted(self._untried.values(), key=self._turn_after_digest)
        for notice in ready[:_BURST]:
            if notice.id in self._untried and self._allowance >= 1 and self._may_send():
                yield self._tell(self._wording.message(notice), [notice])

    def _turn_after_digest(self, notice: Notice) -> tuple[bool, int, int]:
        """Only a few are tried in a round, so they take turns."""
        return bool(notice.follows), self._retries.tries(notice.id), KINDS.index(notice.kind)

    def _tell(self, message: Message, notices: Sequence[Notice]) -> Sequence[Notice]:
        failure = self._attempt(message)
        now_s, done = time.monotonic(), notices
        if failure is None or failure.reached:
            self._allowance -= 1
            self._given_up = None
            self._retries.got_through({notice.id for notice in notices})
            self._keep_for_the_rest(message, failure)
        elif failure.kind == "unreachable":
            done, notices = [], list(self._untried.values())
            for notice in notices:
                self._retries.failed(notice.id, failure, now_s)
        elif len(notices) > 1 and failure.kind != "unanswered":
            # The digest may have failed for one of them, so they are tried one by one.
            self._retries.pause(now_s)
            return []
        else:
            done = [n for n in notices if not self._retries.failed(n.id, failure, now_s)]
            if done:
                self._give_up(message, failure)
        # An all-clear must not come before its alert.
        tried = {notice.id for notice in notices}
        failed = tried - {notice.id for notice in done}
        self._untried = {
            id_: notice
            for id_, notice in self._untried.items()
            if id_ not in tried and notice.follows not in failed
        }
        return done

    def _finish(self, message: Message) -> None:
        del self._unfinished[message.id]
        failure = self._attempt(message)
        if failure is None:
            self._given_up = None
            self._retries.got_through([message.id])
        self._keep_for_the_rest(message, failure)

    def _keep_for_the_rest(self, message: Message, failure: Failure | None) -> None:
        if failure and self._retries.failed(message.id, failure, time.monotonic()):
            self._unfinished[message.id] = structs.replace(message, reached=failure.reached)
        elif failure:
            self._give_up(message, failure)

    def _attempt(self, message: Message) -> Failure | None:
        failure = self._send(message)
        self._metrics.notifications.labels("failed" if failure else "sent").inc()
        if failure:
            _log.warning("%s failed (%s) on %r", self._name, failure.reason, message.title)
        return failure

    def _give_up(self, message: Message, failure: Failure) -> None:
        self._given_up = f"{failure.reason}; a message was given up"
        self._metrics.notifications.labels("given_up").inc()
        _log.error("%s gave up on %r", self._name, message.title)
