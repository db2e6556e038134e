"""Tallies are kept twice: as rows for SQL, and packed in blocks, which reports read far sooner."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec
import numpy as np

from defectwatch.tallies.table import KEY_COLUMNS, Tallies
from state.archive.database import Database
from state.forms.columns import Column, compressed, decompressed

BLOCK_QUARTERS = 32

_KEYS = ", ".join(Tallies._fields[:KEY_COLUMNS])
_ADD = f"ON CONFLICT ({_KEYS}) DO UPDATE SET " + ", ".join(
    f"{name} = tally_rows.{name} + excluded.{name}" for name in Tallies._fields[KEY_COLUMNS:]
)
_REPLACE = "ON CONFLICT (block) DO UPDATE SET whole = excluded.whole, typed = excluded.typed"
_STEPS = " UNION ALL ".join(f"SELECT {step} AS step" for step in range(BLOCK_QUARTERS))
_ROWS_AT_ONCE = 2**16
_PART_ROWS = 2**18
_BLOCKS_AT_ONCE = 32

_decode = msgspec.msgpack.Decoder(dict[str, Column]).decode


def packed(tallies: Tallies) -> bytes:
    columns = {name: Column.of(values) for name, values in tallies._asdict().items()}
    return compressed(msgspec.msgpack.encode(columns))


def unpacked(block: bytes) -> Tallies:
    columns = _decode(decompressed(block))
    return Tallies._make(
        columns[name].values(np.int32 if at < KEY_COLUMNS else np.float64)
        for at, name in enumerate(Tallies._fields)
    )


def add_tallies(database: Database, tallies: Tallies) -> None:
    """They are in the order of their keys, and no two have the same."""
    for at in range(0, tallies.length, _ROWS_AT_ONCE):
        columns = tallies.take(slice(at, at + _ROWS_AT_ONCE))._asdict()
        database.insert("tally_rows", {name: c.tolist() for name, c in columns.items()}, _ADD)
    blocks, starts = np.unique(tallies.quarter // BLOCK_QUARTERS, return_index=True)
    for block, edges in zip(blocks.tolist(), pairwise([*starts, tallies.length]), strict=True):
        part = tallies.take(slice(*edges))
        for stored in database.rows("SELECT whole, typed FROM blocks WHERE block = ?", block):
            part = Tallies.joined([*map(unpacked, stored), part]).summed()
        whole, typed = (packed(part.within(None, None, None, typed=each)) for each in (False, True))
        database.insert("blocks", {"block": [block], "whole": [whole], "typed": [typed]}, _REPLACE)


def read_blocks(database: Database, start: int, end: int, *, typed: bool) -> Iterator[Tallies]:
    """Whole blocks, so also some tallies from outside those quarters."""
    query = (
        f"SELECT block, {'typed' if typed else 'whole'} FROM blocks WHERE block BETWEEN ? AND ? "
        f"ORDER BY block LIMIT {_BLOCKS_AT_ONCE}"
    )
    first, parts, length = start // BLOCK_QUARTERS, [], 0
    while rows := database.rows(query, first, (end - 1) // BLOCK_QUARTERS):
        first = rows[-1][0] + 1
        for _, block in rows:
            parts.append(unpacked(block))
            length += parts[-1].length
            if length >= _PART_ROWS:
                yield Tallies.joined(parts)
                parts, length = [], 0
    yield Tallies.joined(parts)


def read_rows(database: Database, start: int, end: int, lines: Sequence[int]) -> Tallies:
    """The same for a few lines, by one look into the key for each quarter that there may be."""
    rows = database.rows(
        f"SELECT t.* FROM blocks b CROSS JOIN ({_STEPS}) s CROSS JOIN tally_rows t "
        f"WHERE b.block BETWEEN ? AND ? AND t.quarter = b.block * {BLOCK_QUARTERS} + s.step "
        f"AND t.line IN ({', '.join('?' * len(lines))})",
        start // BLOCK_QUARTERS,
        (end - 1) // BLOCK_QUARTERS,
        *map(int, lines),
    )
    return Tallies.of(np.array(rows, np.float64).reshape(-1, len(Tallies._fields)).T).summed()
