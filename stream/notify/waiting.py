"""The alerts that wait for one address, and its memory of those that it has dealt with."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from defectwatch.engine.causes import remembered
from defectwatch.engine.line_state import Notes
from defectwatch.records import Alert
from state import keys
from state.forms.delivery import Queued, decode_queued
from state.forms.handled import Handled, decode_handled, encode_handled
from state.forms.lines import read_lines
from state.store import Append, Store
from stream.notify.merging import Escalation, awaiting_all_clear
from stream.notify.readable import readable
from stream.notify.routes import Address

_ALL = 2**31 - 1


def read_queue(store: Store, queue: str) -> tuple[dict[str, Queued], int]:
    """By the entries' ids, oldest first; and the number that only a newer worker can read."""
    entries = store.peek(queue, _ALL)
    known = dict(readable(entries, lambda entry: (entry.id, decode_queued(entry.data))))
    return known, len(entries) - len(known)


class Waiting:
    """For the worker that holds the address's lease."""

    def __init__(self, store: Store, address: Address) -> None:
        self._store = store
        self._queue = address.queue
        self._memory = keys.notified_log(address.key)
        self._delay_s = address.routes[0].delay_s
        self._entries: dict[str, Queued] = {}
        self._unknown = 0
        self._remembered: list[Handled] = []
        self._unsettled: list[Handled] = []  # sent, but a full store could not note it
        self._bound = keys.NOTIFICATIONS_KEPT
        self.escalation: Escalation | None = None

    def __len__(self) -> int:
        return len(self._entries) + self._unknown

    @property
    def handled(self) -> list[Handled]:
        return self._remembered + self._unsettled

    def read(self, now_s: float) -> list[Alert]:
        """Those that are due, oldest first."""
        self._entries, self._unknown = read_queue(self._store, self._queue)
        (memory,) = self._store.read_logs([self._memory])
        self._remembered = list(readable(memory, decode_handled))
        if len(self) > self._bound:
            self._trim()
        if self._delay_s:
            self._drop_the_attended(now_s)
        return [queued.alert for queued in self._due(now_s).values()]

    def next_due_s(self, now_s: float) -> float:
        times_s = (self._due_s(queued) for queued in self._entries.values())
        return min((due_s for due_s in times_s if due_s > now_s), default=math.inf)

    def _due_s(self, queued: Queued) -> float:
        is_delayed = self._delay_s and queued.alert.state == "firing"
        return queued.since_s + self._delay_s if is_delayed else 0.0

    def _due(self, now_s: float) -> dict[str, Queued]:
        return {id_: each for id_, each in self._entries.items() if self._due_s(each) <= now_s}

    def _drop_the_attended(self, now_s: float) -> None:
        firing = {i: q.alert for i, q in self._due(now_s).items() if q.alert.state == "firing"}
        lines = self._notes_of_lines(firing.values())
        unseen = {a.id: (a.cause, notes) for notes in lines for a in notes.open_alerts if not a.ack}
        self.escalation = Escalation({c: remembered(notes, c).seen for c, notes in unseen.values()})
        self._remove([id_ for id_, alert in firing.items() if alert.id not in unseen])

    def _trim(self) -> None:
        """Drops a tenth, of alerts that are over: the oldest, of the lines that have the most."""
        alerts = {id_: queued.alert for id_, queued in self._entries.items()}
        lines = self._notes_of_lines(alerts.values())
        still_open = {alert.id for notes in lines for alert in notes.open_alerts}
        per_line = Counter(alert.line for alert in alerts.values())
        over = [id_ for id_, alert in alerts.items() if alert.id not in still_open]
        over.sort(key=lambda id_: -per_line[alerts[id_].line])
        tenth = keys.NOTIFICATIONS_KEPT // 10
        self._remove(over[: len(self) - keys.NOTIFICATIONS_KEPT + tenth])
        self._bound = len(self) + tenth

    def _notes_of_lines(self, alerts: Iterable[Alert]) -> list[Notes]:
        stored = read_lines(self._store, list({alert.line for alert in alerts}))
        return [line.state.notes for part in stored for line in part.values()]

    def settle(self, alerts: Sequence[Alert]) -> None:
        """Takes these off the queue, and remembers them."""
        ids = {alert.id for alert in alerts}
        entries = {id_: each.alert for id_, each in self._entries.items() if each.alert.id in ids}
        if not entries:
            return
        handled = list(map(Handled.of, entries.values()))
        self._unsettled = list(dict.fromkeys(self._unsettled + handled))
        memory = self._remembered + handled
        leaving = set(memory[: -keys.NOTIFICATIONS_KEPT])
        if leaving:  # so that no flood costs an open alert its all-clear
            handled += [each for each in awaiting_all_clear(memory) if each in leaving]
        chunks = list(map(encode_handled, handled))
        self._remove(entries, Append(self._memory, chunks, keys.NOTIFICATIONS_KEPT))
        self._remembered = (self._remembered + handled)[-keys.NOTIFICATIONS_KEPT :]
        self._unsettled = [each for each in self._unsettled if each.id not in ids]

    def _remove(self, ids: Collection[str], then: Append | None = None) -> None:
        if ids:
            self._store.remove(self._queue, list(ids), then)
        for id_ in ids:
            del self._entries[id_]
        self._bound = min(self._bound, max(keys.NOTIFICATIONS_KEPT, len(self) * 11 // 10))
