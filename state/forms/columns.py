"""Columns of numbers, each in the fewest bytes that hold it exactly."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct
from numpy.typing import NDArray

_EXACT = 2**53


class Column(Struct, array_like=True, gc=False):
    """Each element is `least` plus one of `data`, which is empty where all are equal."""

    length: int
    least: int = 0
    dtype: str = "<u1"
    data: bytes = b""

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Column":
        if not len(values):
            return cls(0)
        least, most = values.min().item(), values.max().item()
        if least == most == int(most) and most < _EXACT:
            return cls(len(values), int(least))
        if most < _EXACT:
            dtype = np.min_scalar_type(int(most) - int(least)).newbyteorder("<")
            offset = 0 if 0 <= least <= most <= np.iinfo(dtype).max else int(least)
            shifted = values - offset if offset else values
            narrow = shifted.astype(dtype)
            if values.dtype.kind != "f" or (narrow == shifted).all():
                return cls(len(values), offset, dtype.str, narrow.tobytes())
        return cls(len(values), 0, "<f8", values.astype("<f8").tobytes())

    def values(self, dtype: type[np.number[Any]]) -> NDArray[Any]:
        """Not to be written to."""
        if not self.data:
            return np.broadcast_to(dtype(self.least), self.length)
        values = np.frombuffer(self.data, self.dtype).astype(dtype)
        if self.least:
            values += self.least
        return values


_zstd = pa.Codec("zstd", 1)
_decode_packed = msgspec.msgpack.Decoder(tuple[int, memoryview]).decode


def compressed(data: bytes) -> bytes:
    return msgspec.msgpack.encode((len(data), _zstd.compress(data, asbytes=True)))


def decompressed(packed: bytes) -> bytes:
    size, data = _decode_packed(packed)
    return bytes(_zstd.decompress(data, size, asbytes=True))
