"""Keeps rejected input whole, so that it can be read by a person and sent again."""

import numpy as np
from xxhash import xxh3_128_hexdigest

from defectwatch.events import Reading
from defectwatch.records import Reject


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


def original_bytes(reject: Reject) -> bytes:
    return reject.raw.encode() if reject.raw is not None else reject.raw_base64 or b""


def skipped_rows(reading: Reading, length: int) -> int:
    """How many of the `length` rows that were read gave neither an event nor a problem."""
    is_skipped = np.ones(length, np.bool_)
    is_skipped[reading.events.row] = False
    is_skipped[[problem.row for problem in reading.problems]] = False
    return int(is_skipped.sum())
