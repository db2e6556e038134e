"""Columns of numbers, each in the fewest bytes that hold it exactly."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct
from numpy.typing import NDArray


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
        least, most = values.min(), values.max()
        if values.dtype.kind == "f" and (most >= 2**53 or (values != np.floor(values)).any()):
            return cls(len(values), 0, "<f8", values.astype("<f8").tobytes())
        if least == most:
            return cls(len(values), int(least))
        dtype = np.min_scalar_type(int(most) - int(least)).newbyteorder("<")
        return cls(len(values), int(least), dtype.str, (values - least).astype(dtype).tobytes())

    def values(self, dtype: type[np.number[Any]] = np.int64) -> NDArray[Any]:
        if not self.data:
            return np.full(self.length, self.least, dtype)
        values = np.frombuffer(self.data, self.dtype).astype(dtype)
        values += self.least
        return values


_zstd = pa.Codec("zstd", 1)
_decode_packed = msgspec.msgpack.Decoder(tuple[int, memoryview]).decode


def compressed(data: bytes) -> bytes:
    return msgspec.msgpack.encode((len(data), _zstd.compress(data, asbytes=True)))


def decompressed(packed: bytes) -> bytes:
    size, data = _decode_packed(packed)
    return bytes(_zstd.decompress(data, size, asbytes=True))
