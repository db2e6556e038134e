"""A line: its facts by name, and beside them the tracker's working state."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, structs
from xxhash import xxh32_intdigest

from defectwatch.engine.line_state import LineState
from defectwatch.tracking import TRACK
from state.forms import format_1
from state.forms.arrays import converted
from state.store import FORMAT, Store, slices


class StoredLine(NamedTuple):
    version: bytes  # of this write, which a commit compares
    home: str  # the part of a source, such as a partition, that its last event came from
    state: LineState


class _Form(Struct, tag_field="version", tag=FORMAT, gc=False):
    home: str
    layout: int  # of the working state
    state: LineState


def _layout_of(track: np.dtype[Any]) -> int:
    return xxh32_intdigest(msgspec.json.encode(track.descr))


_LAYOUT, _LAYOUT_1 = _layout_of(TRACK), _layout_of(format_1.TRACK)
# The working states that today's tracker can take over, by field name. From any other, older or
# newer, it goes on with the facts alone.
_USABLE = {_LAYOUT_1: format_1.TRACK, _LAYOUT: TRACK}

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Form).decode


def encode_line(home: str, state: LineState) -> bytes:
    return _encode(_Form(home, _LAYOUT, state))


def read_lines(store: Store, names: Sequence[str]) -> Iterator[dict[str, StoredLine]]:
    """Those of these lines that exist, a slice at a time."""
    for part in slices(names):
        found = store.load(part)
        forms = _present_forms({name: line.state for name, line in found.items()})
        yield {name: StoredLine(found[name].version, f.home, f.state) for name, f in forms.items()}


def decode_states(stored: Mapping[str, bytes]) -> dict[str, LineState]:
    return {name: form.state for name, form in _present_forms(stored).items()}


def _present_forms(stored: Mapping[str, bytes]) -> dict[str, _Form]:
    forms, by_layout = {}, defaultdict(list)
    for name, data in stored.items():
        if format_1.is_list(data):
            home, state = format_1.line(data)
            forms[name] = form = _Form(home, _LAYOUT_1, state)
        else:
            forms[name] = form = _decode(data)
        if form.layout != _LAYOUT:
            by_layout[form.layout].append(form)
    for layout, old in by_layout.items():
        working = [b""] * len(old)
        if layout in _USABLE:
            tracks = converted(b"".join(f.state.working for f in old), _USABLE[layout], TRACK)
            working = list(map(bytes, tracks.view(np.uint8).reshape(len(old), -1)))
        for form, track in zip(old, working, strict=True):
            form.state = structs.replace(form.state, working=track)
    return forms
