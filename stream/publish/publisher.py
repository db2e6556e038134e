"""The publishing agent's work: drain the outbox in order, and turn marks into estimates."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Protocol

import msgspec

from state import keys
from state.forms.outbox import Outgoing, decode_entry
from state.lease import Lease
from state.store import Entry
from stream.view import View
from stream.worker import Worker

_LEASE_S = 5
_ENTRIES_AT_ONCE = 50
_ROUND_S = 1.0  # a line's estimate goes out at most this often, unless it alerts
_LOOK_S = 0.25
_SLICE_S = 0.004  # an alert can have to wait for one slice
_CPU_SHARE, _CPU_SHARE_UNDER_BACKLOG = 0.3, 0.03
_CLOSING_S = 1.5

_encode = msgspec.json.Encoder().encode


class Topics(Protocol):
    def open(self) -> None:
        """From now on, nothing that an earlier opener sends arrives."""

    def send(self, records: Sequence[Outgoing]) -> None:
        """All of them arrive, in order, or none."""

    def close(self) -> None: ...


class Publisher:
    def __init__(
        self, worker: Worker, topics: Topics, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._store = worker.store
        self._view = View(worker.store)
        self._topics = topics
        self._health = worker.health
        self._backlog = worker.backlog
        self._clock = clock
        self._lease = Lease(worker.store, "publisher", worker.name, _LEASE_S, clock)
        self.is_leading = False
        self._round: dict[str, None] = {}  # an ordered set of the lines still to publish
        self._next_round_s = self._next_slice_s = 0.0
        self._slice_lines = 20

    def wait_for_outbox(self) -> list[Entry] | None:
        with self._health.surviving_outage("reading the outbox"):
            if self.lead():
                due_s = max(self._next_slice_s, 0 if self._round else self._next_round_s)
                wait_s = min(_LOOK_S, max(0, due_s - self._clock()))
                return self._store.peek(keys.OUTBOX, _ENTRIES_AT_ONCE, wait_s)
            self._health.clear("publishing")
            self._health.stopping.wait(2 * _LOOK_S)
        return None

    def publish_what_is_due(self, entries: list[Entry]) -> None:
        if entries or self._clock() >= self._next_slice_s:
            with self._health.surviving_outage("publishing"):
                self.publish(entries)

    def lead(self) -> bool:
        """Whatever is read from the store after this, no earlier publisher can overtake."""
        if not self._lease.hold():
            self.is_leading = False
            self._topics.close()
        elif not self.is_leading:
            self._topics.open()
            self.is_leading = True
        return self.is_leading

    def publish(self, entries: list[Entry]) -> None:
        """A crash after sending and before clearing sends the same records again, in order."""
        if entries:
            records = [r for entry in entries for r in decode_entry(entry.data)]
            self._send(records)
            self._store.remove(keys.OUTBOX, [entry.id for entry in entries])
            alerting = dict.fromkeys(r.key for r in records if r.topic == "alerts")
            self._round = alerting | self._round
        if self._clock() >= self._next_slice_s:
            self._publish_estimates()

    def _publish_estimates(self) -> None:
        if not self._round and self._clock() >= self._next_round_s:
            self._round = dict.fromkeys(self._store.marks())
            self._next_round_s = self._clock() + (_ROUND_S if self._round else _LOOK_S)
        names = list(itertools.islice(self._round, self._slice_lines))
        if not names:
            return
        started_s = time.thread_time()
        views = self._view.read(names)
        self._send([Outgoing("estimates", name, _encode(v.estimate)) for name, v in views.items()])
        self._store.unmark({name: views[name].version if name in views else b"" for name in names})
        for name in names:
            del self._round[name]
        self._pace(len(names), max(1e-6, time.thread_time() - started_s))

    def _pace(self, lines: int, cpu_s: float) -> None:
        if lines == self._slice_lines or cpu_s > _SLICE_S:
            self._slice_lines = max(5, min(2 * lines, int(lines * _SLICE_S / cpu_s)))
        share = _CPU_SHARE_UNDER_BACKLOG if self._backlog.is_long else _CPU_SHARE
        self._next_slice_s = self._clock() + min(_ROUND_S, cpu_s * (1 / share - 1))

    def _send(self, records: list[Outgoing]) -> None:
        self.is_leading = False  # after a failure, lead again before reading anything
        self._topics.send(records)
        self.is_leading = True

    def close(self) -> None:
        """Publish what time allows. The rest stays in the store for the next publisher."""
        deadline_s = self._clock() + _CLOSING_S
        with self._health.surviving_outage("publishing"):
            while self.is_leading and self._clock() < deadline_s:
                entries = self._store.peek(keys.OUTBOX, _ENTRIES_AT_ONCE)
                if not (entries or self._round or self._store.marks()):
                    break
                self._next_round_s = self._next_slice_s = 0
                self.publish(entries)
        self._topics.close()
        self._lease.release()
