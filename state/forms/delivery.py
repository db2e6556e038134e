"""An entry of an address's queue, and how sending to that address stands."""

import msgspec
from msgspec import Struct

from defectwatch.records import Alert
from state.store import FORMAT


class Queued(Struct, frozen=True, tag_field="version", tag=FORMAT):
    alert: Alert
    since_s: float  # on the service's clock


class Message(Struct, frozen=True):
    id: str
    title: str
    body: str
    kind: str
    reached: frozenset[str] = frozenset()  # those of the address's recipients that have it


class Delivery(Struct, frozen=True, tag_field="version", tag=FORMAT):
    trouble: str | None = None
    since_s: float | None = None  # when the trouble began
    unfinished: tuple[Message, ...] = ()  # some recipients have these, and others not yet
    summarised_to_s: float = 0  # the shifts that ended by then have had their summaries made


encode = msgspec.json.Encoder().encode
decode_delivery = msgspec.json.Decoder(Delivery).decode
_decode_queued = msgspec.json.Decoder(Queued).decode
_decode_alert = msgspec.json.Decoder(Alert).decode


def decode_queued(stored: bytes) -> Queued:
    if stored.startswith(b'{"type"'):  # format 1 kept the alert alone
        return Queued(_decode_alert(stored), 0.0)
    return _decode_queued(stored)
