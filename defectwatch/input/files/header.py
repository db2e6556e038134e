"""Finds a table's header row, and the columns that a mapping names."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from defectwatch.input.fields import Fields, is_in_payload
from defectwatch.input.files.block import NOT_UTF8
from defectwatch.input.files.input_file import FileError
from defectwatch.settings.input import LOT, RATE
from defectwatch.units import printable

MAX_TITLE_ROWS = 50

_ONE = ' = "COLUMN"'
_SHAPES = {
    "only": 'only = { COLUMN = "VALUE" }',
    "ignore": 'ignore = { COLUMN = "VALUE" }',
    "pivot": 'pivot = { name = "COLUMN", value = "COLUMN" }',
    "defect_types": 'defect_types = ["COLUMN"]',
}
_SPACING = re.compile(r"""[\s_\-"'\\\ufeff]+""")


@lru_cache(maxsize=1024)
def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


@lru_cache(maxsize=1024)
def _squeezed(name: str) -> str:
    return _SPACING.sub("", _folded(name))


# From the strictest, so that a table with both `D` and `d` can still be read.
_SPELLINGS: list[Callable[[str], str]] = [
    str,
    _folded,
    _squeezed,
]


class Header(NamedTuple):
    names: list[str]
    rows_used: int  # by it and what is above it
    candidates: dict[str, list[int]]  # the columns that each of the mapping's paths may be
    missing: list[str]  # lines of settings that would make up for the columns not found

    def places(self) -> dict[str, int]:
        """The column of each path that has one. Raises an error that says what to do."""
        if self.missing:
            raise FileError(self._advice())
        for path, found in self.candidates.items():
            if len(found) > 1:
                numbers = " and ".join(str(column + 1) for column in found)
                raise FileError(f"columns {numbers} are both called `{path}`; rename one")
        return {path: found[0] for path, found in self.candidates.items()}

    def _advice(self) -> str:
        if any("\ud800" <= char <= "\udfff" for name in self.names for char in name):
            return NOT_UTF8
        named = [f'"{printable(name[:60])}"' for name in self.names if name]
        there = ", ".join(named[:100]) or "none"
        return (
            f"some columns were not found. The columns are: {there}\n"
            "Name the right ones in a settings file, and pass it with --config:\n\n[input]\n"
            + "\n".join(self.missing)
            + "\n\nIf the file has no header row, name its columns in order: columns = [...]"
        )


def find_header(rows: Sequence[Sequence[object]], fields: Fields) -> Header:
    """The row that has most of the mapping's columns; the rows above it are a title."""
    if fields.mapping.columns:
        return match_header(fields.mapping.columns, fields, rows_used=0)
    headers = [
        match_header(row, fields, rows_used=index + 1)
        for index, row in enumerate(rows[:MAX_TITLE_ROWS] or [[]])
    ]
    complete = [header for header in headers if not header.missing]
    if complete:
        return max(complete, key=lambda header: len(header.candidates))
    return max(headers, key=lambda header: (len(header.candidates), _filled(header)))


def _filled(header: Header) -> int:
    """How much a row looks like a header: its cells that hold words."""
    return sum(name[:1].isalpha() for name in header.names)


def match_header(cells: Sequence[object], fields: Fields, rows_used: int) -> Header:
    names = [str(cell).strip() for cell in cells]
    spelled = [[spell(name) for name in names] for spell in _SPELLINGS]

    def columns_called(path: str) -> list[int]:
        for spell, spellings in zip(_SPELLINGS, spelled, strict=True):
            if (wanted := spell(path)) in spellings:
                return [column for column, name in enumerate(spellings) if name == wanted]
        return []

    named = fields.named
    candidates = {path: found for path in named if (found := columns_called(path))}
    taken = {found[0] for found in candidates.values()}
    for path in fields.paths:
        # With line = "ID", that column is not also our `id`.
        if path not in named and (found := columns_called(path)) and found[0] not in taken:
            candidates[path] = found
    return Header(names, rows_used, candidates, _missing(set(candidates), fields))


def _missing(found: set[str], fields: Fields) -> list[str]:
    mapping = fields.mapping
    missing = [
        f'{_SHAPES.get(key, key + _ONE)}  # there is no column "{path}"'
        for path in fields.named
        if path not in found and (key := fields.key_of(path))
    ]
    no_line = not any(path in found or not is_in_payload(path) for path in fields.line)
    if no_line and not mapping.line and mapping.default_line is None:
        missing.append('line = "COLUMN"  # or give all rows one line, with --line NAME')
    known = found | set(fields.named)
    roles = {role for role, path in fields.counts.items() if path in known or mapping.pivot}
    roles |= set(mapping.when_absent)
    if fields.defect_types:
        roles.add("defects" if "exposure" in roles else "defective")
    if "result" in roles or len(roles & set(LOT)) >= 2 or roles >= set(RATE):
        return missing
    if roles:
        way = ("inspected", "defective") if roles & set(LOT) else RATE
        return missing + [f'{role} = "COLUMN"' for role in way if role not in roles]
    return [
        *missing,
        'result = "COLUMN"  # pass or fail for each item',
        '# or, for lots: inspected = "COLUMN" and defective = "COLUMN" (or good = "COLUMN")',
        '# or, for defects on an area, length or time: defects = "COLUMN" and exposure = "COLUMN"',
    ]
