"""What a notifier remembers of an alert that it has dealt with."""

import msgspec
from msgspec import Struct

from defectwatch.records import Alert
from defectwatch.rules import Rule
from state.forms import format_1
from state.store import FORMAT


class Handled(Struct, frozen=True, tag_field="version", tag=FORMAT):
    id: str
    cause: str
    rule: Rule
    state: str
    seq: int

    @classmethod
    def of(cls, alert: Alert) -> "Handled":
        return cls(alert.id, alert.cause, alert.rule, alert.state, alert.seq)


encode_handled = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Handled).decode


def decode_handled(stored: bytes) -> Handled:
    if stored.startswith(b"["):
        return msgspec.convert(format_1.handled(stored), Handled)
    return _decode(stored)
