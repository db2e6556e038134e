"""What identifies an event: its line, its id and its panel."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from defectwatch.events import Reading
from defectwatch.input.columns import Codes, Columns, distinct
from defectwatch.input.fields import KEY_FIELD, SENT_ID_FIELD, SENT_LINE_FIELD, Fields
from defectwatch.input.steps import is_in_item
from defectwatch.limits import MAX_NAME_CHARS
from defectwatch.settings.input import InputSettings
from defectwatch.units import printable
from defectwatch.values import name_of, shown, text_of

_KEY_AS_LINE = "Kafka key"
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


def read_lines(
    columns: Columns, fields: Fields, fetch_keys: Callable[[], object]
) -> tuple[list[Any], Codes]:
    """Distinct line names, and each open row's index into them."""
    names, codes = _joined_names(columns, fields.line or [""])
    if None in names and SENT_LINE_FIELD in columns.values:
        names, codes = _filled(names, codes, *_names(columns, SENT_LINE_FIELD))
    if None in names and fields.mapping.line is None:
        fetch_keys()
        if KEY_FIELD in columns.values:
            lacking = _lacking(names, codes).tolist()
            keys = zip(columns.values[KEY_FIELD], lacking, strict=True)
            columns.values[_KEY_AS_LINE] = [key if needed else None for key, needed in keys]
            names, codes = _filled(names, codes, *_names(columns, _KEY_AS_LINE))
    if None in names and fields.mapping.default_line is not None:
        default = [name_of(fields.mapping.default_line)]
        names, codes = _filled(names, codes, default, np.zeros_like(codes))
    if None in names:
        wanted = " or ".join(f"`{path}`" for path in fields.line or ["line"])
        columns.reject(
            _lacking(names, codes),
            f"no line: {wanted} is missing or empty; set line or default_line in [input]",
        )
    return names, codes


def _lacking(names: list[Any], codes: Codes) -> NDArray[np.bool_]:
    return np.asarray(codes == names.index(None))


def _filled(
    names: list[Any], codes: Codes, others: list[Any], other_codes: Codes
) -> tuple[list[Any], Codes]:
    codes = np.where(_lacking(names, codes), other_codes + len(names), codes)
    return _merged(names + others, codes)


def _merged(names: list[Any], codes: Codes) -> tuple[list[Any], Codes]:
    names, new_codes = distinct(names)
    return names, new_codes[codes]


def _names(columns: Columns, path: str) -> tuple[list[Any], Codes]:
    values, codes = columns.distinct(path)
    if all(values) and _are_tidy(values) and max(map(len, values)) <= MAX_NAME_CHARS:
        return values, codes
    return _merged(columns.parse_distinct(path, name_of, values, codes), codes)


def _are_tidy(values: Sequence[Any]) -> bool:
    """Whether `text_of` would leave every value as it is."""
    try:
        joined = "".join(values)
    except TypeError:
        return False
    if not (joined.isascii() and joined.isprintable()):
        return False
    return " " not in joined or list(map(str.strip, values)) == values


def _joined_names(columns: Columns, paths: list[str]) -> tuple[list[Any], Codes]:
    names, codes = _names(columns, paths[0])
    if len(paths) == 1:
        return names, codes
    for path in paths[1:]:
        parts, part_codes = _names(columns, path)
        pairs, codes = np.unique(codes * len(parts) + part_codes, return_inverse=True)
        left, right = np.divmod(pairs, len(parts))
        names = [
            names[i] and parts[j] and f"{names[i]}/{parts[j]}"
            for i, j in zip(left.tolist(), right.tolist(), strict=True)
        ]
    too_long = [code for code, name in enumerate(names) if name and len(name) > MAX_NAME_CHARS]
    if too_long:
        columns.reject(
            np.isin(codes, too_long),
            lambda row: f"the line {shown(names[codes[row]])} is over {MAX_NAME_CHARS} characters",
        )
    return _merged(names, codes)


def read_ids(columns: Columns, fields: Fields) -> Hashes | None:
    pivot, each = fields.mapping.pivot, fields.mapping.each
    # The rows of a long table that share an id are parts of one lot, and no repeats.
    has_parts = pivot and any(path in columns.values for path in fields.id)
    ids = read_hashes(columns, [*fields.id, pivot.name] if pivot and has_parts else fields.id)
    sent = read_hashes(columns, [SENT_ID_FIELD])
    if each and columns.items is not None:
        sent = _of_items(sent, columns.items)
        if not any(is_in_item(path, each) for path in fields.id):
            ids = _of_items(ids, columns.items)
    if ids is None or sent is None:
        return sent if ids is None else ids
    return np.where(ids == 0, sent, ids)


def _of_items(ids: Hashes | None, items: Codes) -> Hashes | None:
    """From a message's id, one for each of its items."""
    if ids is None:
        return None
    return np.where(ids == 0, ids, ids + items.astype(np.uint64) * _ODD_MULTIPLIER)


def read_hashes(columns: Columns, paths: list[str]) -> Hashes | None:
    """A hash of the fields' text for each row, or 0 where one is absent; None if all would be."""
    if not any(path in columns.values for path in paths):
        return None
    texts, *more = (_texts(columns, path) for path in paths)
    for parts in more:
        texts = [a and b and f"{a}\0{b}" for a, b in zip(texts, parts, strict=True)]
    hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))
    hashes[hashes == xxh3_64_intdigest(b"")] = 0
    return hashes


def _texts(columns: Columns, path: str) -> Sequence[str]:
    values = columns.values.get(path, [None])
    if _are_tidy(values):
        return values
    types = set(map(type, values))
    if types == {int}:
        return list(map(str, values))
    if types <= {str, int, type(None)}:
        texts = ["" if value is None else str(value) for value in values]
        if len(texts) == columns.length and _are_tidy(texts):
            return texts
    parsed, codes = columns.parse(path, text_of)
    return [parsed[code] or "" for code in codes.tolist()]


def line_keys(reading: Reading, length: int, mapping: InputSettings) -> list[bytes | None]:
    """Each message's line, so that a line's events keep to one partition and so stay in order."""
    if mapping.has_lines_in_items:
        return [b"each"] * length
    names = [name.encode() for name in reading.events.lines]
    keys: list[bytes | None] = [None] * length
    for row, line in zip(reading.events.row.tolist(), reading.events.line.tolist(), strict=True):
        keys[row] = names[line]
    return keys


def spelling_notes(lines: Iterable[str]) -> list[str]:
    """A sentence for each name that the lines spell in several ways."""
    spellings = defaultdict(list)
    for name in sorted(lines):
        spellings[" ".join(name.casefold().split())].append(f'"{printable(name)}"')
    return [
        f"{' and '.join(names)} differ only in letter case or spaces, but count as separate "
        "lines. If they are one line, give it one spelling."
        for names in spellings.values()
        if len(names) > 1
    ]
