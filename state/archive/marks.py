"""How far the archive has each series, so that what is counted again is not added again.

After the store has lost writes, the same events come in other batches. Their numbers are the same.
"""

import numpy as np
from numpy.typing import NDArray

from state.archive.database import Database
from state.forms.archive_entry import OF_LINE, Numbered

_NONE = (-1, -1)


class Marks:
    def __init__(self, database: Database) -> None:
        rows = database.rows("SELECT series, number, quarter FROM marks")
        self._marks: dict[str, tuple[int, int]] = {name: (n, quarter) for name, n, quarter in rows}
        self._changed: set[str] = set()

    def go_back(self, series: str, first_reused: int) -> None:
        number, quarter = self._marks.get(series, _NONE)
        self._marks[series] = (min(number, first_reused - 1), quarter)
        self._changed.add(series)

    def take_new(self, numbered: Numbered) -> NDArray[np.bool_]:
        """Which of the lots the archive does not have yet. It is then taken to have them."""
        lots, names, series, number, _ = numbered
        numbers, quarters = np.array([self._marks.get(name, _NONE) for name in names]).T.copy()
        quarter = lots.quarter
        is_new = number > numbers[series]
        if not is_new.all():
            # A line that has lost its state numbers from 1 again. Only the time shows that.
            is_of_line = np.array([name.startswith(OF_LINE) for name in names])
            is_new |= is_of_line[series] & (quarter > quarters[series])
            firsts = np.full(len(names), len(is_new))
            np.minimum.at(firsts, series[is_new], np.flatnonzero(is_new))
            is_new = np.arange(len(is_new)) >= firsts[series]
            series, number, quarter = series[is_new], number[is_new], quarter[is_new]
        numbers[series] = number  # the last stands
        np.maximum.at(quarters, series, quarter.astype(quarters.dtype))
        self._marks.update(
            zip(names, zip(numbers.tolist(), quarters.tolist(), strict=True), strict=True)
        )
        self._changed.update(names)
        return np.asarray(is_new)

    def save(self, database: Database) -> None:
        names, self._changed = sorted(self._changed), set()
        numbers, quarters = ([self._marks[name][at] for name in names] for at in (0, 1))
        database.insert(
            "marks",
            {"series": names, "number": numbers, "quarter": quarters},
            "ON CONFLICT (series) DO UPDATE "
            "SET number = excluded.number, quarter = excluded.quarter",
        )
