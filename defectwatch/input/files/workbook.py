"""Excel and OpenDocument workbooks."""

import itertools
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from defectwatch.input.fields import Fields
from defectwatch.input.files.header import MAX_TITLE_ROWS, Header, find_header
from defectwatch.input.files.input_file import FileError, InputFile
from defectwatch.input.files.rows import Rows
from defectwatch.input.files.sheet_extent import oversized_sheets
from defectwatch.input.files.table import Table, TableBlock

_RUN_ROWS = 10_000
_NOT_PLAIN = {date, datetime, time, timedelta}


def workbook_blocks(
    input_file: InputFile, fields: Fields, topic: str | None
) -> Iterator[TableBlock]:
    file = input_file.seekable()
    oversized = oversized_sheets(file)
    file.seek(0)
    try:
        sheet, header = _choose_sheet(CalamineWorkbook.from_filelike(file), fields, oversized)
    except CalamineError as error:
        raise FileError(f"not a readable workbook: {error}") from None
    table = Table(header, fields, topic, is_typed=True)
    tidier = table.tidier()

    def runs() -> Iterator[Rows]:
        rows, number = itertools.islice(_rows(sheet), header.rows_used, None), header.rows_used + 1
        while run := list(itertools.islice(rows, _RUN_ROWS)):
            input_file.done = (number + len(run)) / (sheet.total_height + 2)
            yield tidier.tidied(Rows(range(number, number + len(run)), run))
            number += len(run)

    return table.blocks(runs(), runs)


def _choose_sheet(
    book: CalamineWorkbook, fields: Fields, oversized: dict[str, str]
) -> tuple[CalamineSheet, Header]:
    """The sheet that the settings name, or else the only one with the mapping's columns."""
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    wanted = fields.mapping.sheet
    chosen = [name for name in names if wanted is None or name.casefold() == wanted.casefold()]
    if not chosen:
        raise FileError(f"there is no sheet {wanted!r}; the sheets are {_listed(names)}")
    fitting, others = [], []
    for name in chosen:
        if name in oversized:
            raise FileError(
                f"the sheet {name!r} is nearly empty, but reaches to {oversized[name]}; "
                "delete the stray cells in its last row or column"
                + (', or choose another with sheet = "NAME" in [input]' if chosen[1:] else "")
            )
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        header = find_header(list(itertools.islice(_rows(sheet), MAX_TITLE_ROWS)), fields)
        if header.missing:
            others.append((len(header.candidates), sheet.height, sheet, header))
        elif sheet.height:
            fitting.append((sheet, header))
    if len(fitting) > 1:
        raise FileError(
            f"the sheets {_listed([sheet.name for sheet, _ in fitting])} all have these columns; "
            'choose one with sheet = "NAME" in [input]'
        )
    if fitting:
        return fitting[0]
    if not others:
        raise FileError("the workbook is empty")
    return max(others, key=lambda other: other[:2])[2:]


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """From row 1, with dates and times as text."""
    if not sheet.height:
        return
    for row in sheet.iter_rows():
        yield row if _NOT_PLAIN.isdisjoint(map(type, row)) else list(map(_plain, row))


def _plain(cell: object) -> object:
    if isinstance(cell, datetime):
        return cell.isoformat()
    if isinstance(cell, date):
        return f"{cell}T00:00:00"
    return str(cell) if isinstance(cell, time | timedelta) else cell
