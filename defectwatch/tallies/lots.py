"""What the engine has counted, one element for each event, and the tallies that it comes to."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from defectwatch.events import MODEL_NAMES, Events
from defectwatch.grouping import group_by
from defectwatch.input.columns import distinct
from defectwatch.tallies.names import DEFECT_TYPE, Name, Names
from defectwatch.tallies.table import QUARTER_S, UNDATED, Tallies


class Lots(NamedTuple):
    """Events as far as tallies need them. Each index column is into the list of like name."""

    lines: list[str]
    labels: list[str]
    defect_types: list[str]
    line: NDArray[Any]
    model: NDArray[Any]
    quarter: NDArray[Any]
    label: NDArray[Any]
    defects: NDArray[Any]
    size: NDArray[Any]
    # One element for each type of defect in a lot.
    typed_lot: NDArray[Any]
    defect_type: NDArray[Any]
    typed_defects: NDArray[Any]

    @classmethod
    def of(cls, runs: Sequence[Events], lines: list[str], line: NDArray[Any], now_s: float) -> Self:
        """`line` is each event's index into `lines`. One that has no time gets `now_s`."""
        labels, label = [""], np.broadcast_to(np.intp(0), len(line))
        if any(run.label is not None for run in runs):
            each = [np.full(len(r), "", object) if r.label is None else r.label for r in runs]
            labels, label = distinct(np.concatenate(each).tolist())
        starts = np.cumsum([0, *map(len, runs)]).tolist()
        typed = [(at, t) for at, run in zip(starts, runs, strict=False) for t in run.typed]
        defect_types, defect_type = distinct([t.defect_type for _, t in typed])
        return cls(
            lines,
            labels,
            defect_types,
            line,
            np.concatenate([run.model for run in runs]),
            np.concatenate([_quarters(run.time_s, now_s) for run in runs]),
            label,
            np.concatenate([run.count for run in runs]),
            np.concatenate([run.size for run in runs]),
            np.array([at + t.event for at, t in typed], np.intp),
            defect_type,
            np.array([t.defects for _, t in typed], np.float64),
        )

    @classmethod
    def joined(cls, parts: Sequence["Lots"]) -> Self:
        if len(parts) == 1:
            return cls._make(parts[0])

        def merged(names: str, index: str) -> tuple[list[str], NDArray[Any]]:
            lists = [getattr(part, names) for part in parts]
            found, codes = distinct([name for each in lists for name in each])
            return found, codes[shifted(index, map(len, lists))]

        def shifted(index: str, lengths: Iterable[int]) -> NDArray[Any]:
            starts = zip(parts, accumulate(lengths, initial=0), strict=False)
            return np.concatenate([getattr(part, index) + start for part, start in starts])

        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("model", "quarter", "defects", "size", "typed_defects")
        }
        for index in ("line", "label", "defect_type"):
            columns[f"{index}s"], columns[index] = merged(f"{index}s", index)
        return cls(**columns, typed_lot=shifted("typed_lot", (len(part.line) for part in parts)))

    def tallies(self, names: Names, wanted: NDArray[np.bool_] | None = None) -> Tallies:
        """Of the `wanted` lots, or of all. An empty lot is no part of any."""
        is_kept = (self.size > 0) | (self.defects > 0)
        if wanted is not None:
            is_kept &= wanted
        kept = slice(None) if is_kept.all() else np.flatnonzero(is_kept)
        keys = [column[kept] for column in (self.quarter, self.line, self.model, self.label)]
        rows, cell = group_by(keys)
        quarter, line, model, label = (column[rows] for column in keys)
        product, tags = self._label_ids(names, quarter, label)
        sums = [np.bincount(cell, of) for of in (self.defects[kept], self.size[kept], None)]
        line_ids = self._line_ids(names, line, model)
        whole = Tallies.of([quarter, line_ids, product, tags, np.zeros(len(rows)), *sums])

        typed = np.flatnonzero(is_kept[self.typed_lot])
        lots = self.typed_lot[typed]
        of_types = whole.take(cell[lots if isinstance(kept, slice) else kept.searchsorted(lots)])
        ids = self._type_ids(names, of_types.quarter, self.defect_type[typed])
        sums = [self.typed_defects[typed], np.zeros(len(typed)), np.ones(len(typed))]
        return Tallies.joined([whole, Tallies.of([*of_types[:4], ids, *sums])]).summed()

    def _line_ids(self, names: Names, line: NDArray[Any], model: NDArray[Any]) -> NDArray[Any]:
        rows, group = group_by([line, model])
        pairs = zip(line[rows].tolist(), model[rows].tolist(), strict=True)
        ids = [names.add(Name(MODEL_NAMES[model], self.lines[line])) for line, model in pairs]
        return np.array(ids, np.int32)[group]

    def _label_ids(self, names: Names, quarter: NDArray[Any], label: NDArray[Any]) -> NDArray[Any]:
        pairs, group = _by_month(quarter, label)
        ids = [names.of_label(self.labels[label], month) for month, label in pairs]
        return np.array(ids, np.int32).reshape(-1, 2)[group].T

    def _type_ids(self, names: Names, quarter: NDArray[Any], kind: NDArray[Any]) -> NDArray[Any]:
        pairs, group = _by_month(quarter, kind)
        ids = [names.capped(Name(DEFECT_TYPE, self.defect_types[at], month)) for month, at in pairs]
        return np.array(ids, np.int32)[group]


def _quarters(times_s: NDArray[np.float64], now_s: float) -> NDArray[np.int32]:
    unless_dated_s = UNDATED * QUARTER_S if np.isnan(now_s) else now_s
    dated_s = np.where(np.isnan(times_s), unless_dated_s, times_s)
    return np.floor(dated_s / QUARTER_S).astype(np.int32)


def _by_month(
    quarter: NDArray[Any], index: NDArray[Any]
) -> tuple[list[tuple[int, int]], NDArray[np.intp]]:
    """The distinct pairs of month and index, and each element's place among them."""
    seconds = quarter.astype(np.int64) * QUARTER_S
    month = seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    rows, group = group_by([month, index])
    return list(zip(month[rows].tolist(), index[rows].tolist(), strict=True)), group
