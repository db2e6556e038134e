"""Rejects that have no topic to go to, kept in the store."""

from collections.abc import Sequence

import msgspec

from defectwatch.records import Reject
from state import keys
from state.store import Append

_KEPT = 100_000


def keep_rejects(rejects: Sequence[Reject]) -> list[Append]:
    chunks = list(map(msgspec.json.encode, rejects[-_KEPT:]))
    return [Append(keys.REJECTS, chunks, _KEPT)] if chunks else []
