"""Rows that share a panel id, joined into one lot."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from defectwatch.limits import MAX_COUNT
from defectwatch.tracking.compiling import allocating_entry_point, compiled

# A field that never changes must not keep a line from ever being judged.
MAX_PANEL_ROWS = 10_000
PANEL_GAP_S = 30.0  # rows that are further apart, by their own times, are separate lots


class Panel(Struct, frozen=True, gc=False):
    """The rows of a panel so far. It is stored by name, so a new field needs a default."""

    id: int = 0
    rows: int = 0  # 0 where no panel is open
    model: int = 0
    count: float = 0
    size: float = 0
    time_s: float = 0  # of its last row that had one, or -1
    order: int = 0  # likewise, its standing in its line's time


PANEL = np.dtype(
    {"names": Panel.__struct_fields__, "formats": ["u8", "i8", "i1", "f8", "f8", "f8", "i1"]},
    align=True,
)


@allocating_entry_point
def join_rows(
    panels: NDArray[Any], rows: NDArray[Any], line: NDArray[np.intp], lots: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Add each row to its line's open panel, and write the panels that close into `lots`.

    Returns the row that closed each lot, the lot that each row went into, and the lot that each
    line's panel from before went into. A panel that is still open is lot -1.
    """
    closed_by = np.empty(len(lots), np.intp)
    # Panels are numbered by their line if open from before, else by their first row after that.
    number = np.arange(len(panels))
    number_of_row = np.empty(len(rows), np.intp)
    lot_of_number = np.full(len(panels) + len(rows), -1, np.intp)
    n = 0
    for i in range(len(rows)):
        row, at = rows[i], line[i]
        if panels[at].rows and _belongs(row, panels[at]):
            _add(row, panels[at])
        else:
            if panels[at].rows:
                lots[n], closed_by[n], lot_of_number[number[at]] = panels[at], i, n
                n += 1
            panels[at], number[at] = row, len(panels) + i
        number_of_row[i] = number[at]
        if row.id == 0 or panels[at].rows == MAX_PANEL_ROWS:
            lots[n], closed_by[n], lot_of_number[number[at]] = panels[at], i, n
            panels[at].rows = 0
            n += 1
    return closed_by[:n], lot_of_number[number_of_row], lot_of_number[: len(panels)]


@compiled
def _belongs(row: Any, panel: Any) -> bool:
    fits = max(panel.count + row.count, panel.size + row.size) <= MAX_COUNT
    is_apart = min(row.time_s, panel.time_s) >= 0 and abs(row.time_s - panel.time_s) > PANEL_GAP_S
    return bool(row.id == panel.id and row.model == panel.model and fits and not is_apart)


@compiled
def _add(row: Any, panel: Any) -> None:
    panel.rows += 1
    panel.count += row.count
    panel.size += row.size
    if row.time_s >= 0:
        panel.time_s, panel.order = row.time_s, row.order
