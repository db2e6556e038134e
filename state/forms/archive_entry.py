"""What one commit has for the archive, on its way through the store's queue and a topic."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.records import Action, Alert
from defectwatch.tallies.lots import Lots
from state.forms.columns import Column
from state.store import FORMAT

OF_LINE = "line:"  # begins the name of a series that is numbered by a line's `seq`

_LISTS = ("lines", "labels", "defect_types")
_WIDE: dict[str, Any] = dict.fromkeys(("defects", "size", "typed_defects"), np.float64) | {
    "steps": np.int64
}


class Numbered(NamedTuple):
    """Lots, each with a number that it gets again if it is counted again, such as its offset."""

    lots: Lots
    series_names: list[str]  # within a series, such as a partition, the numbers only rise
    series: NDArray[Any]
    number: NDArray[Any]
    has_past: NDArray[Any]  # for each of `lots.lines`, whether it had counted anything before


class ArchiveEntry(NamedTuple):
    time_s: float
    records: Sequence[Alert | Action] = ()
    numbered: Numbered | None = None
    reused: Mapping[str, int] = {}  # series whose numbers from this one on now mean other events


class _Form(Struct, tag_field="version", tag=FORMAT, omit_defaults=True):
    time_s: float
    records: Sequence[Alert | Action] = ()
    reused: Mapping[str, int] = {}
    lists: dict[str, list[str]] = {}
    columns: dict[str, Column] = {}


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Form).decode


def encode_archive_entry(entry: ArchiveEntry) -> bytes:
    form = _Form(entry.time_s, entry.records, entry.reused)
    if entry.numbered:
        lots, series_names, series, number, has_past = entry.numbered
        columns = lots._asdict()
        form.lists = {name: columns.pop(name) for name in _LISTS} | {"series": series_names}
        # As steps, which are mostly 1.
        steps = np.diff(number, prepend=0)
        columns |= {"series": series, "steps": steps, "has_past": has_past.astype(np.int8)}
        form.columns = {name: Column.of(values) for name, values in columns.items()}
    return _encode(form)


def decode_archive_entry(stored: bytes) -> ArchiveEntry:
    form, numbered = _decode(stored), None
    if form.columns:
        parts: dict[str, Any] = {
            name: column.values(_WIDE.get(name, np.int32)) for name, column in form.columns.items()
        }
        lots = Lots._make((form.lists if name in _LISTS else parts)[name] for name in Lots._fields)
        numbers = np.cumsum(parts["steps"])
        numbered = Numbered(lots, form.lists["series"], parts["series"], numbers, parts["has_past"])
    return ArchiveEntry(form.time_s, form.records, numbered, form.reused)
