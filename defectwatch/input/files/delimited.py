"""Text in columns: separated by commas, semicolons, tabs, bars or runs of spaces."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from defectwatch.input.fields import Fields
from defectwatch.input.files.block import NOT_UTF8
from defectwatch.input.files.header import MAX_TITLE_ROWS, Header, find_header
from defectwatch.input.files.input_file import NUL_RUN, whole_lines
from defectwatch.input.files.rows import Rows

SPACES = " "

_SEPARATORS = (",", ";", "\t", "|", SPACES)
_BAD_BYTE = re.compile("[\ud800-\udfff]")


def find_layout(start: str, fields: Fields) -> tuple[str, Header, int]:
    """The separator under which the mapping's columns show, the header, and its last line."""
    lines = "\n".join(start.split("\n", 4 * MAX_TITLE_ROWS)[: 4 * MAX_TITLE_ROWS])
    layouts = []
    for separator in _SEPARATORS:
        parts = list(_split([lines], separator, width=0))
        rows = [cells for part in parts for cells in part.cells]
        header = find_header(rows, fields)
        if fields.mapping.columns:
            header = _widened(header, rows)
        # Numbers are those of each row's first line, and a header's cells may hold line breaks.
        numbers = [0, *(number for part in parts for number in part.numbers)]
        width = len(header.names)
        fitting = sum(len(cells) == width for cells in rows) if width > 1 else 0
        if fields.mapping.columns:
            is_exact = width == len(fields.mapping.columns)
            rank: tuple[int, ...] = (fitting, is_exact or separator != SPACES, is_exact)
        elif header.missing:
            rank = (False, separator != SPACES and fitting > 1, fitting)
        else:
            # Split at spaces, a title such as "Result by line" can pass for a header.
            rank = (True, separator != SPACES, len(header.candidates))
        layouts.append((rank, (separator, header, numbers[min(header.rows_used, len(rows))])))
    return max(layouts, key=lambda layout: layout[0])[1]


def _widened(header: Header, rows: list[list[str]]) -> Header:
    """`columns` need name only the first columns, if most rows have the same number more."""
    widths = Counter(len(cells) for cells in rows if len(cells) >= len(header.names))
    width = max(sorted(widths), key=widths.__getitem__, default=0)
    return header._replace(names=header.names + [""] * (width - len(header.names)))


def delimited_rows(
    chunks: Iterator[str], separator: str, width: int, header_number: int
) -> Iterator[Rows]:
    for rows in _split(whole_lines(chunks), separator, width):
        yield _below(rows, header_number) if rows.numbers[0] <= header_number else rows


def _below(rows: Rows, number: int) -> Rows:
    return rows.where(lambda row: rows.numbers[row] > number)


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip(" ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _split(texts: Iterable[str], separator: str, width: int) -> Iterator[Rows]:
    number = 1
    held: list[str] = []  # the start of a row whose quoted cell goes on in the next text
    for text in itertools.chain(texts, [None]):
        lines = held + ([] if text is None else text.split("\n"))
        try:
            cells = list(_reader(lines, separator))
        except csv.Error:
            cells = []
        if len(cells) == len(lines):
            rows, used = Rows(range(number, number + len(lines)), cells, lines), len(lines)
        else:
            rows, used = _split_one_by_one(lines, number, separator, width, is_last=text is None)
        if held or (text and not text.isascii() and _BAD_BYTE.search(text)):
            bad = [row for row, whole in enumerate(rows.texts or ()) if _BAD_BYTE.search(whole)]
            rows.faults |= dict.fromkeys(bad, NOT_UTF8)
        if held or (text and "\0" in text):
            bad = [row for row, whole in enumerate(rows.texts or ()) if NUL_RUN in whole]
            rows.faults |= dict.fromkeys(bad, "a run of NULs, as a crash leaves: rows may be lost")
        held, number = lines[used:], number + used
        if rows.cells:
            yield rows


def _split_one_by_one(
    lines: list[str], first_number: int, separator: str, width: int, *, is_last: bool
) -> tuple[Rows, int]:
    """For cells with line breaks, and stray quotes. Also returns how many lines were used."""
    rows: list[list[str]] = []
    numbers, texts, faults = [], [], {}
    start = 0
    while start < len(lines):
        cursor = _LineCursor(lines, start)
        try:
            cells = next(_reader(cursor, separator))
        except csv.Error as error:
            if cursor.ran_out and not is_last:
                break
            # Only this line is given up, so a stray quote cannot swallow the rows after it.
            cells, cursor.end = [], start + 1
            faults[len(rows)] = f"a quote is out of place or never closed ({error})"
        if _are_rows(lines[start + 1 : cursor.end], separator, width or len(cells)):
            faults[len(rows)] = (
                f"a quote is not closed until row {first_number + cursor.end - 1}, "
                "and the lines up to there look like rows of their own"
            )
            cells, cursor.end = [], start + 1
        numbers.append(first_number + start)
        rows.append(cells)
        texts.append("\n".join(lines[start : cursor.end]))
        start = cursor.end
    return Rows(numbers, rows, texts, faults), start


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the further lines of a quoted cell mostly have just as many cells as a row."""
    widths = []
    for line in filter(str.strip, lines):
        with suppress(csv.Error):
            widths.append(len(next(_reader([line], separator))))
    return width > 1 and 2 * widths.count(width) > len(widths)


class _LineCursor:
    """Hands out lines, and remembers how far it got."""

    def __init__(self, lines: list[str], start: int) -> None:
        self._lines = lines
        self.end = start
        self.ran_out = False

    def __iter__(self) -> Iterator[str]:
        while self.end < len(self._lines):
            self.end += 1
            yield self._lines[self.end - 1].rstrip(" ") + "\n"
        self.ran_out = True
