"""Finds the sheets of an xlsx file that a stray cell makes too large to load.

A sheet is loaded as a full grid, so one cell far from the rest costs gigabytes.
"""

import re
import zlib
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

MAX_EMPTY_CELLS = 5_000_000  # beyond ten for each that is filled

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^>]*?\s)??r="([A-Z]{1,3})(\d{1,10})"[^>]*+(?<!/)>')


def oversized_sheets(file: IO[bytes]) -> dict[str, str]:
    """The far corner of each, by the sheet's name."""
    try:
        with ZipFile(file) as archive:
            corners = {name: _far_corner(archive.open(part)) for name, part in _parts(archive)}
    except (BadZipFile, KeyError, ElementTree.ParseError, zlib.error, EOFError, RuntimeError):
        return {}  # another format, or damage that loading will report
    return {name: corner for name, corner in corners.items() if corner}


def _parts(archive: ZipFile) -> list[tuple[str, str]]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return [
        (sheet.get("name", ""), str(PurePosixPath("/xl", targets[value]))[1:])
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    ]


def _far_corner(xml: IO[bytes]) -> str | None:
    filled, height, columns, rest = 0, 0, {b"A"}, b""
    while chunk := xml.read(2**20):
        text, bracket, after = (rest + chunk).rpartition(b"<")
        rest = (bracket + after)[:1000]
        if cells := _FILLED_CELL.findall(text):
            letters, numbers = zip(*cells, strict=True)
            filled, height = filled + len(cells), max(height, *map(int, set(numbers)))
            columns.update(letters)
    last = max(columns, key=lambda letters: (len(letters), letters))
    width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(last)))
    return f"{last.decode()}{height}" if width * height > MAX_EMPTY_CELLS + 11 * filled else None
