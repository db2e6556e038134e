"""Keeps rejected input whole, so that it can be read by a person and sent again."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec
import numpy as np
from xxhash import xxh3_128_hexdigest

from defectwatch.events import Events, Problem, Reading
from defectwatch.input.fields import COUNTED_FIELD
from defectwatch.input.members import with_member
from defectwatch.input.reader import unzipped
from defectwatch.records import Reject


class _Counted(msgspec.Struct):
    """Of a reject that was sent again, and is rejected once more."""

    items: list[int] = msgspec.field(name=COUNTED_FIELD)


def make_reject(
    reason: str, position: dict[str, str | int], raw: bytes, key: bytes | None = None
) -> Reject:
    reject_id = xxh3_128_hexdigest(repr(position).encode() + raw)[:24]
    try:
        text, binary = raw.decode(), None
    except UnicodeDecodeError:
        text, binary = None, raw
    return Reject(
        id=reject_id, reason=reason, position=position, raw=text, raw_base64=binary, key_base64=key
    )


def rejects_of(
    problems: Iterable[Problem], accepted: Events | None, reject_of: Callable[[Problem], Reject]
) -> list[Reject]:
    """A reject for each row that has a problem.

    Where some items of a message were `accepted`, its reject says which, so that it can be sent
    again without their counting twice.
    """
    firsts: dict[int, Problem] = {}
    for problem in problems:
        firsts.setdefault(problem.row, problem)
    if not firsts or accepted is None or accepted.item is None:
        return list(map(reject_of, firsts.values()))
    counted = defaultdict(list)
    for row, item in zip(accepted.row.tolist(), accepted.item.tolist(), strict=True):
        if row in firsts:
            counted[row].append(item)
    return [_with_counted(reject_of(problem), counted[row]) for row, problem in firsts.items()]


def _with_counted(reject: Reject, items: list[int]) -> Reject:
    if not items:
        return reject
    raw = unzipped(original_bytes(reject))
    with suppress(ValueError, msgspec.DecodeError):
        items += msgspec.json.decode(raw[raw.find(b"{") :], type=_Counted).items
    raw = with_member(raw, COUNTED_FIELD, sorted(set(items)))
    return make_reject(reject.reason, reject.position, raw, reject.key_base64)


def original_bytes(reject: Reject) -> bytes:
    return reject.raw.encode() if reject.raw is not None else reject.raw_base64 or b""


def skipped_rows(reading: Reading, length: int) -> int:
    """How many of the `length` rows that were read gave neither an event nor a problem."""
    is_skipped = np.ones(length, np.bool_)
    is_skipped[reading.events.row] = False
    is_skipped[[problem.row for problem in reading.problems]] = False
    return int(is_skipped.sum())
