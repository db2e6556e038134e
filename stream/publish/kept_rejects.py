"""Rejects that have no topic to go to, kept in the store."""

from collections.abc import Sequence

import msgspec

from defectwatch.records import Reject
from state import keys
from state.store import Append

_KEPT = 100_000  # a large one counts as several, so that they stay within about 100 MB


def keep_rejects(rejects: Sequence[Reject]) -> list[Append]:
    chunks = list(map(msgspec.json.encode, rejects[-_KEPT:]))
    return [Append(keys.REJECTS, chunks, _KEPT)] if chunks else []
