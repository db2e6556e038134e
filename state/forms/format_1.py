"""The forms of format 1, which had neither versions nor field names. They never change."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec import Struct

from defectwatch.engine.counters import Counters
from defectwatch.engine.line_state import LineState, Notes
from defectwatch.records import Alert
from defectwatch.tracking import Facts


def _floats(names: str) -> list[tuple[str, str]]:
    return [(name, "<f8") for name in names.split()]


def _integers(names: str) -> list[tuple[str, str]]:
    return [(name, "<i8") for name in names.split()]


_RUN = [
    *_floats("weight a b before_a before_b"),
    *_integers("since_seq"),
    *_floats("since_time_s low_cut high_cut"),
]
TRACK = np.dtype(
    [
        *_integers("model seq"),
        *_floats("time_s size size_rest pool pool_room"),
        *_integers("pool_seq"),
        *_floats("pool_time_s prior_a prior_b count count_rest"),
        *_integers("firing run_count first_seq"),
        *_floats("first_time_s mean variance baseline_a baseline_b"),
        *_integers("baseline_seq shift_seq shift_direction"),
        *_floats("normal_a normal_b clean clean_a clean_b"),
        *_integers("clean_seq"),
        *_floats("clean_time_s"),
        *_integers("outlier_seq earlier_outlier_seq cause_seq cause_last_seq cause_rules"),
        *_integers("cause_direction lots_scored scored_at_outlier"),
        *_floats("variation cautious_variation lots_count lots_size"),
        ("variation_scores", "<f4", (18,)),
        ("episodes", [*_integers("opened_seq cause_seq since_seq"), ("since_time_s", "<f8")], (3,)),
        ("runs", _RUN, (12,)),
    ]
)
POINT = np.dtype(
    [
        *_floats("time_s"),
        *_integers("seq"),
        *_floats("count size"),
        *[(name, "<f4") for name in ("quiet_s", "mean", "lower", "upper")],
    ]
)
ID = np.dtype([("id", "<u8")])

_COUNTERS = "model size count size_before count_before size_step count_step owed"
_COUNTERS += " time_s time_before_s"
_PANEL = "id rows model count size time_s"
_FACTS = [name for name in Facts.__struct_fields__ if name in (TRACK.names or ())]
_FACTS_IN_TRACK = TRACK[_FACTS]


class _Notes(Struct):
    open_alerts: tuple[Alert, ...] = ()
    defect_types: dict[str, int] = {}
    carry: tuple[list[float] | None, list[int | float] | None, dict[str, int]] | None = None


_decode_line = msgspec.msgpack.Decoder(tuple[bytes, float, str, int, _Notes | None]).decode


def is_list(packed: bytes) -> bool:
    """In msgpack. Format 1 wrote lists where later ones write maps."""
    return packed[0] >> 4 == 9 or packed[0] in (0xDC, 0xDD)


def line(stored: bytes) -> tuple[str, LineState]:
    """Its home and its state, whose `working` is a TRACK of this format."""
    track, heard_s, home, settings, old = _decode_line(stored)
    facts = np.frombuffer(track, _FACTS_IN_TRACK).item()
    notes, counters = Notes(), None
    if old:
        readings, panel, typed = old.carry or (None, None, {})
        carry = {"panel": _named(_PANEL, panel), "typed": typed} if panel else None
        notes = msgspec.convert(msgspec.structs.asdict(old) | {"carry": carry}, Notes)
        counters = msgspec.convert(_named(_COUNTERS, readings), Counters) if readings else None
    named = dict(zip(_FACTS, facts, strict=True))
    return home, LineState(Facts(**named), notes, heard_s, settings, track, counters=counters)


def outbox_entry(stored: bytes) -> object:
    return [_named("topic key value", record) for record in msgspec.msgpack.decode(stored)]


def handled(stored: bytes) -> object:
    return _named("id cause rule state seq", msgspec.json.decode(stored))


def _named(names: str, values: Sequence[object] | None) -> dict[str, object] | None:
    return dict(zip(names.split(), values, strict=True)) if values else None
