"""A line's recent ids: a log of the newest, and a log of full blocks that never change.

A window can be millions long. Blocks let it be cut without being rewritten, and their tokens let a
worker that already holds most of it fetch only the rest.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from defectwatch.engine.repeats import ID, RecentIds
from state import keys
from state.forms.arrays import IDS
from state.store import Append, Store, slices

_BLOCK_IDS = 10_000
_TOKEN_BYTES = 8
_UNCAPPED = 2**31  # the log of the newest is cut by being replaced
# Lines of one pace fill their blocks together, which would make one huge commit.
_IDS_SEALED_AT_ONCE = 300_000


@dataclass(slots=True)
class _Seals:
    ends: dict[bytes, int] = field(default_factory=dict)  # by token: the window's `end` after it
    end: int = 0  # after the last block


class StoredIds:
    """Keeps `recent` and the store in step. It may outlive any doubt about the store."""

    def __init__(self, store: Store, recent: RecentIds) -> None:
        self.recent = recent
        self._store = store
        self._seals: dict[str, _Seals] = {}
        self._trusted: set[str] = set()

    def doubt(self) -> None:
        """From now on, check each line against the store before it is used."""
        self._trusted.clear()
        for _ in self.recent.take_unsaved():
            pass

    def doubted(self, names: Iterable[str]) -> list[str]:
        return list(set(names) - self._trusted)

    def load(self, names: list[str]) -> None:
        """The logs need not be read at one moment, as a commit in between changes the line too."""
        for part in slices(names):
            lasts = self._store.read_logs(list(map(keys.older_ids_log, part)), 1)
            newest = self._store.read_logs(list(map(keys.ids_log, part)))
            for name, last, chunks in zip(part, lasts, newest, strict=True):
                self._load(name, last, IDS.decode(chunks))
        self._trusted.update(names)

    def _load(self, name: str, blocks: list[bytes], newest: bytes) -> None:
        known, asked = self._seals.get(name, _Seals()).ends, 1
        while len(blocks) >= asked and blocks[0][:_TOKEN_BYTES] not in known:
            asked *= 4 if known else 10**6
            (blocks,) = self._store.read_logs([keys.older_ids_log(name)], asked)
        tokens = [block[:_TOKEN_BYTES] for block in blocks]
        held = max((n + 1 for n, token in enumerate(tokens) if token in known), default=0)
        start = known[tokens[held - 1]] if held else 0
        seals = _Seals({token: end for token, end in known.items() if end <= start}, start)
        parts = [IDS.decode([block[_TOKEN_BYTES:]]) for block in blocks[held:]]
        for token, part in zip(tokens[held:], parts, strict=True):
            seals.end = seals.ends[token] = seals.end + len(part) // ID.itemsize
        self.recent.load(name, start, b"".join([*parts, newest]))
        self._seals[name] = seals
        ids = self.recent.of(name)
        if start and len(ids) < min(ids.end, self.recent.window):
            del self._seals[name]  # ids that were never committed have pushed out some that were
            self._load(name, blocks, newest)

    def take_unsaved(self) -> list[Append]:
        appends, allowance, window = [], _IDS_SEALED_AT_ONCE, self.recent.window
        block_ids = min(_BLOCK_IDS, window)
        for name, new in self.recent.take_unsaved():
            ids, seals = self.recent.of(name), self._seals.setdefault(name, _Seals())
            unsealed = ids.end - seals.end
            if unsealed < block_ids or (allowance <= 0 and len(new) < window * ID.itemsize):
                appends.append(Append(keys.ids_log(name), [IDS.encode(new)], _UNCAPPED))
                continue
            records, blocks = ids.since(seals.end), []
            seals.end = ids.end - len(records)
            while len(records) >= block_ids:
                token, seals.end = os.urandom(_TOKEN_BYTES), seals.end + block_ids
                blocks.append(token + IDS.encode(records[:block_ids].tobytes()))
                records, seals.ends[token] = records[block_ids:], seals.end
            keep = -(-window // block_ids)
            seals.ends = dict(list(seals.ends.items())[-keep:])
            appends.append(Append(keys.older_ids_log(name), blocks[-keep:], keep))
            appends.append(Append(keys.ids_log(name), [IDS.encode(records.tobytes())], 1))
            allowance -= unsealed
        return appends
