"""Sends each shift's summary to one address, when the shift has ended."""

import itertools
import math
import time
from contextlib import suppress

from msgspec import structs

from defectwatch.analysis.calendar import Calendar, Shift
from defectwatch.errors import ReportError
from defectwatch.units import printable
from state.forms.delivery import Message
from state.store import StoreUnavailableError
from stream.notify.notifier import Notifier
from stream.notify.routes import Address
from stream.notify.summary_wording import summary_message
from stream.notify.troubles import read_delivery
from stream.shift_summary import read_summary
from stream.worker import Worker

GRACE_S = 60  # for the shift's last events to arrive
MOST_MISSED = 3

_LOOK_S = 3  # also long enough for the archive to follow what has just been counted


class SummaryNotifier(Notifier):
    """It has an agent, a lease and retries of its own, so it never holds up an alert.

    One write both puts a summary among the messages to send and notes its shift as done. So
    whichever worker goes on from there neither loses it nor makes it again.
    """

    def __init__(self, address: Address, worker: Worker, has_backlog: bool) -> None:
        super().__init__(address, worker)
        self.name = f"summary-{address.number}"
        self._worker = worker
        self._calendar = Calendar(worker.settings.plant)
        self._has_backlog = has_backlog
        self._archived_to_s = -math.inf

    def tell(self, _: bool) -> None:
        # Without the archive a summary waits, and the worker is ready all the same.
        with suppress(StoreUnavailableError):
            self._add_what_is_due()
        super().tell(_)
        self._next_round_s = min(self._next_round_s, time.monotonic() + _LOOK_S)

    def _add_what_is_due(self) -> None:
        until_s = self._archived_to_s - GRACE_S
        self._archived_to_s = (
            self._worker.backlog.caught_up_to_s if self._has_backlog else time.time()
        )
        done_s = self._courier.delivery.summarised_to_s
        if not done_s:  # a new route hears of the shifts that end from now on
            self._add([], time.time())
        elif until_s > done_s and (shifts := self._ended(done_s, until_s)):
            self._add([self._message(shift) for shift in shifts], shifts[-1].end_s)

    def _ended(self, after_s: float, until_s: float) -> list[Shift]:
        ended = (each for each in self._calendar.shifts_begun(until_s) if each.end_s <= until_s)
        latest = itertools.islice(ended, MOST_MISSED)
        return [shift for shift in latest if shift.end_s > after_s][::-1]

    def _message(self, shift: Shift) -> Message:
        try:
            summary = read_summary(self._worker, shift, self._address.wants_line)
        except ReportError as error:  # such as too many lines, which must not stop the worker
            title = f"No summary of the {self._calendar.period_of(shift).name}"
            return Message(f"summary {shift.end_s}", printable(title), f"{error}", "warning")
        return summary_message(summary, self._calendar, self.wording.board_url)

    def _add(self, messages: list[Message], until_s: float) -> None:
        # Reading the archive may have taken so long that another worker has taken over.
        if self._may_send() and read_delivery(self._store, self._address) == self._stored:
            delivery = self._courier.delivery
            waiting = (*delivery.unfinished, *messages)
            self._courier.go_on_from(
                structs.replace(delivery, unfinished=waiting, summarised_to_s=until_s)
            )
            try:
                self._store_delivery()
            except StoreUnavailableError:  # nothing may be sent that is not noted
                self._courier.go_on_from(delivery)
                raise
