"""Sends rejects again, once the mapping that rejected them has been mended."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import msgspec
import numpy as np

from defectwatch.events import Messages
from defectwatch.input.fields import SENT_FIELD, SENT_ID_FIELD
from defectwatch.input.members import with_member
from defectwatch.input.names import line_keys
from defectwatch.input.reader import unzipped
from defectwatch.input.rejects import original_bytes
from defectwatch.records import Reject
from defectwatch.sent import AGAIN, MAY_BE_REPEATS
from defectwatch.settings.load import Settings
from stream.cli.sending.destination import Destination, batches, member, with_members
from stream.sources.registry import reader_for, unframed

_RUN_REJECTS = 10_000


class SentAgain(msgspec.Struct, tag="sent_again"):
    sent: int = 0
    still_rejected: int = 0
    repeats: int = 0  # known only of an embedded service
    sent_before: int = 0  # the same, under the name that programs also read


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
        self._mapping = settings.input.for_topic(self._topic)
        self._reader = reader_for(self._mapping)
        self._id_window = settings.service.id_window
        self._destination = destination
        self._totals = totals

    def send(self, rejects: list[Reject]) -> None:
        totals = self._totals
        totals.still_rejected += len(rejects)
        rejects = list(filter(_was_never_counted, rejects))
        values = unframed(self._reader, list(map(original_bytes, rejects)))
        own_keys = [reject.key_base64 for reject in rejects]
        events, _ = reading = self._reader.read(
            Messages(values=values, topic=self._topic, keys=lambda: own_keys)
        )
        rows = np.unique(events.row).tolist()
        lines = line_keys(reading, len(rejects), self._mapping)
        sent = (
            {} if events.sent is None else dict(zip(events.row.tolist(), events.sent, strict=True))
        )
        messages = [_marked(values[row], rejects[row], sent.get(row)) for row in rows]
        keys, their_keys = [lines[row] for row in rows], [own_keys[row] for row in rows]
        for batch in batches(messages, keys, self._id_window):
            delivery = self._destination.send(messages[batch], keys[batch], their_keys[batch])
            taken = len(rows[batch]) - len({problem.row for problem in delivery.problems})
            repeats = min(delivery.repeats, taken)
            totals.still_rejected -= taken
            totals.sent += taken - repeats
            totals.repeats = totals.sent_before = totals.repeats + repeats


def _was_never_counted(reject: Reject) -> bool:
    """Not so a counter's reading that was given up, or what could not be told from a repeat."""
    return "line" not in reject.position and reject.reason not in MAY_BE_REPEATS


def _marked(message: bytes, reject: Reject, stamp: str | None) -> bytes:
    """A file's row keeps its stamp, so that it counts once also if the file is sent again."""
    message = unzipped(message)
    if not (stamp or "").removeprefix(AGAIN):
        message = with_members(message, member(SENT_ID_FIELD, reject.id))
    return with_member(message, SENT_FIELD, AGAIN + (stamp or "").removeprefix(AGAIN))
