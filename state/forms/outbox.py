"""An entry of the outbox: records on their way to the output topics."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from state.forms import format_1
from state.store import FORMAT


class Outgoing(Struct, frozen=True, gc=False):
    topic: Literal["estimates", "alerts", "rejected", "places", "tallies"]
    key: str
    value: bytes


class _Form(Struct, tag_field="version", tag=FORMAT):
    records: Sequence[Outgoing]


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Form).decode


def encode_entry(records: Sequence[Outgoing]) -> bytes:
    return _encode(_Form(records))


def decode_entry(stored: bytes) -> Sequence[Outgoing]:
    if format_1.is_list(stored):
        return msgspec.convert(format_1.outbox_entry(stored), list[Outgoing])
    return _decode(stored).records
