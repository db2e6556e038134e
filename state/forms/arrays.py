"""Fixed-size records, kept as their bytes: history points and recent ids."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.lib.recfunctions import assign_fields_by_name
from numpy.typing import NDArray

from defectwatch.engine.history import POINT
from defectwatch.engine.repeats import ID
from state.forms import format_1
from state.store import FORMAT


def converted(data: bytes, old: np.dtype[Any], new: np.dtype[Any]) -> NDArray[Any]:
    """The records in `data`, field by field name. A field that they lack is 0."""
    if old == new:
        return np.frombuffer(data, new)
    records = np.zeros(len(data) // old.itemsize, new)
    assign_fields_by_name(records, np.frombuffer(data, old))
    return records


class Chunks:
    """A chunk is a byte with its version, and then records.

    All records have an even length, so a chunk of even length has no such byte, and is of format 1.
    """

    def __init__(self, dtypes: Mapping[int, np.dtype[Any]]) -> None:
        assert not any(dtype.itemsize % 2 for dtype in dtypes.values())
        self._dtypes = dtypes

    def encode(self, records: bytes) -> bytes:
        return b"%c%b" % (FORMAT, records)

    def decode(self, chunks: Iterable[bytes]) -> bytes:
        """All their records, in the present form."""
        parts = []
        for version, same in itertools.groupby(chunks, lambda c: c[0] if len(c) % 2 else 1):
            data = b"".join([chunk[len(chunk) % 2 :] for chunk in same])
            parts.append(converted(data, self._dtypes[version], self._dtypes[FORMAT]).tobytes())
        return b"".join(parts)


POINTS = Chunks({1: format_1.POINT, FORMAT: POINT})
IDS = Chunks({1: format_1.ID, FORMAT: ID})
