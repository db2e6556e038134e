"""A text for each of a file's rows, to be looked up in any order."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from defectwatch.input.columns import Mask
from defectwatch.input.files.block import Block
from defectwatch.input.files.spool import Spool

Texts = tuple[list[bytes], Mask]  # each with a flag

_ENTRY = np.dtype([("start", np.int64), ("end", np.int64), ("flag", np.bool_)])


class RowTexts:
    """Most replays need none, so `blocks`, a second reading, is taken only as far as is asked."""

    def __init__(
        self, blocks: Iterator[Block], texts_of: Callable[[Block], Texts], cleanup: ExitStack
    ) -> None:
        self._blocks = blocks
        self._texts_of = texts_of
        self._texts, self._index = Spool(cleanup), Spool(cleanup)
        self._length = 0

    def add(self, block: Block) -> None:
        texts, flags = self._texts_of(block)
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        entries = np.zeros(len(texts), _ENTRY)
        entries["end"] = self._texts.write(b"".join(texts))[0] + lengths.cumsum()
        entries["start"], entries["flag"] = entries["end"] - lengths, flags
        self._index.write(entries.tobytes())
        self._length += len(texts)

    def at(self, places: NDArray[np.int64]) -> Texts:
        while self._length <= places.max():
            self.add(next(self._blocks))
        order = np.argsort(places)
        rising = places[order]
        texts: list[bytes] = []
        flags: list[bool] = []
        # Rows that follow each other in the file are fetched together.
        cuts = [0, *((np.diff(rising) != 1).nonzero()[0] + 1).tolist(), len(rising)]
        for first, end in pairwise(cuts):
            span = int(rising[first]) * _ENTRY.itemsize, int(rising[end - 1] + 1) * _ENTRY.itemsize
            entries = np.frombuffer(self._index.read(span), _ENTRY).tolist()
            offset = entries[0][0]
            data = self._texts.read((offset, entries[-1][1]))
            texts += [data[start - offset : stop - offset] for start, stop, _ in entries]
            flags += [flag for _, _, flag in entries]
        back = np.argsort(order)
        return list(map(texts.__getitem__, back.tolist())), np.array(flags)[back]
