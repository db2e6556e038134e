"""Sends rejects again, once the mapping that rejected them has been mended."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import msgspec

from defectwatch.events import Messages
from defectwatch.input.fields import SENT_ID_FIELD
from defectwatch.input.reader import Reader
from defectwatch.input.rejects import original_bytes
from defectwatch.records import Reject
from defectwatch.settings.input import InputSettings
from defectwatch.settings.load import Settings
from stream.cli.sending.destination import Destination, batches, line_keys, member, with_members
from stream.cli.sending.ledger import SentRejects
from stream.sources.registry import reader_for

_RUN_REJECTS = 10_000


class SentAgain(msgspec.Struct, tag="sent_again"):
    sent: int = 0
    repeats: int = 0
    still_rejected: int = 0
    sent_before: int = 0


def send_again(
    rejects: Iterable[Reject],
    settings: Settings,
    destination_of: Callable[[str | None], Destination],
) -> SentAgain:
    """Send those that `settings` can now read, each to the topic that it came from."""
    totals = SentAgain()
    senders: dict[str | None, _Sender] = {}
    waiting: dict[str | None, list[Reject]] = defaultdict(list)

    def send_waiting(topic: str | None) -> None:
        if topic not in senders:
            senders[topic] = _Sender(settings, topic, destination_of(topic), totals)
        senders[topic].send(waiting.pop(topic))

    for reject in rejects:
        topic = str(reject.position["topic"]) if "topic" in reject.position else None
        waiting[topic].append(reject)
        if len(waiting[topic]) == _RUN_REJECTS:
            send_waiting(topic)
    for topic in list(waiting):
        send_waiting(topic)
    return totals


class _Sender:
    def __init__(
        self, settings: Settings, topic: str | None, destination: Destination, totals: SentAgain
    ) -> None:
        self._topic = topic or settings.kafka.topic
        self._reader = reader_for(settings.input.for_topic(self._topic))
        self._plain = Reader(InputSettings())
        self._id_window = settings.service.id_window
        self._destination = destination
        self._ledger = SentRejects(destination)
        self._totals = totals

    def send(self, rejects: list[Reject]) -> None:
        new = [reject for reject in rejects if reject.id not in self._ledger.ids]
        self._totals.sent_before += len(rejects) - len(new)
        values, own_keys = list(map(original_bytes, new)), [r.key_base64 for r in new]
        source = Messages(values=values, topic=self._topic, keys=lambda: own_keys)
        reading = self._reader.read(source)
        self._totals.still_rejected += len(reading.problems)

        rows = reading.events.row.tolist()
        lines, is_object = line_keys(reading, len(new)), self._plain.decode(values).open
        keys = [own_keys[row] or lines[row] for row in rows]
        # A framed message cannot take an id, so only the ledger keeps it from counting twice.
        messages = [
            with_members(values[row], member(SENT_ID_FIELD, new[row].id))
            if is_object[row]
            else values[row]
            for row in rows
        ]
        for batch in batches(messages, keys, self._id_window):
            delivery = self._destination.send(messages[batch], keys[batch])
            refused = {problem.row for problem in delivery.problems}
            self._ledger.note(new[row].id for i, row in enumerate(rows[batch]) if i not in refused)
            self._totals.sent += len(rows[batch]) - len(refused)
            self._totals.repeats += delivery.repeats
            self._totals.still_rejected += len(refused)
