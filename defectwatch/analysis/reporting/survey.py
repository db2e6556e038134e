"""Reads the tallies that one report needs, part by part, and adds them up by any keys."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from defectwatch.analysis.calendar import Calendar, Period
from defectwatch.analysis.reporting.cells import QUARTER, cells_of
from defectwatch.analysis.reporting.keys import MODEL, PLAIN, Keys
from defectwatch.analysis.reporting.sums import Codes, Sums, ratio, total
from defectwatch.analysis.reporting.variation import Variation
from defectwatch.settings.load import Settings
from defectwatch.tallies.names import DEFECT_TYPE
from defectwatch.tallies.table import QUARTER_S, UNDATED, Tallies, TallySource

USUAL_DAYS = 28

_LEAST_USUAL_DEFECTS = 5  # that those days would have had at the mean rate, to tell a usual one
_MOST_KEPT = 2_500_000  # tallies of the period, to spare reading them again; about 110 MB


class Survey:
    def __init__(
        self, source: TallySource, settings: Settings, period: Period, lines: Sequence[str] | None
    ) -> None:
        self.calendar = Calendar(settings.plant)
        self.keys = Keys(source.names, settings, self.calendar)
        self.period = period
        self.lead_up = None  # the days that tell what is usual
        if period.start_s is not None:
            self.lead_up = Period(period.start_s - USUAL_DAYS * 86_400, period.start_s, "")
        self._source = source
        self._lines = None if lines is None else self.keys.line_ids(lines)
        self.has_items = np.zeros(len(source.names.all), bool)  # by the line's id
        self.has_items[list(source.names.of_kind("beta").values())] = True
        self._kept: list[Tallies] | None = None
        self._plain: dict[tuple[Period, bool], Sums] = {}
        self._learnt: Sums | None = None

    def have_items(self, models: Codes) -> NDArray[np.bool_]:
        return np.array([model == "beta" for model in self.keys.values(MODEL, models)], bool)

    def counts(self, period: Period, by: Sequence[str]) -> Sums:
        """The count and size of each row; by defect type, only of the typed defects."""
        parts = (Sums(self._codes(each, by), each.values) for each in self._pieces(period, by))
        return total(parts, are_rows=period == self.period)

    def weighed(self, by: Sequence[str]) -> Sums:
        """The period's rows, with the sums for their costs, usual counts and intervals."""
        learnt = self._learnt = self._learnt or self._learn()
        parts = (self._weigh(pieces, by, learnt) for pieces in self._pieces(self.period, by))
        return total(parts, are_rows=True)

    def _weigh(self, pieces: Sums, by: Sequence[str], learnt: Sums) -> Sums:
        line, count, size = pieces.keys["line"], pieces.values["count"], pieces.values["size"]
        its = learnt.at({"line": line, "product": pieces.keys["product"]})
        pairs = pieces.values["size_squared"] - size * self.has_items[line]
        cost = self.keys.costs[line]
        values = {
            "count": count,
            "size": size,
            "cost": np.nan_to_num(cost) * count,
            "costed": np.isfinite(cost).astype(np.float64),
            "usual": its["usual"] * size,
            "expected": its["mean"] * size,
            "extra": its["variance"] * np.maximum(pairs, 0),
        }
        return Sums(self._codes(pieces, by), values)

    def _codes(self, pieces: Sums, by: Sequence[str]) -> dict[str, Codes]:
        return {
            key: self.keys.plain_codes(key, pieces.keys) if key in PLAIN else pieces.keys[key]
            for key in (*by, MODEL)
        }

    def _learn(self) -> Sums:
        """By line and product: the mean rate, its variance between lots, and the usual rate."""
        variation = Variation(self.has_items)

        def sums_of(period: Period) -> Iterator[Sums]:
            for part in self._read(period._replace(shift=None)):
                variation.add(cells := cells_of(part, {}))
                yield _with_squares(cells)

        earlier = total(sums_of(self.lead_up)) if self.lead_up else None
        during = self._plain[self.period._replace(shift=None), False] = total(sums_of(self.period))
        seen = Sums.joined([earlier, during]).summed() if earlier else during
        usual = mean = ratio(seen.values["count"], seen.values["size"], 0)
        if earlier:  # the line's earlier rate with any product, or better, with this one
            for before in map(earlier.at, ({"line": seen.keys["line"]}, seen.keys)):
                is_enough = before["size"] * mean >= _LEAST_USUAL_DEFECTS
                usual = np.where(is_enough, ratio(before["count"], before["size"]), usual)
        variance = variation.spreads(seen)[seen.keys["line"]] * mean**2
        return Sums(seen.keys, {"mean": mean, "variance": variance, "usual": usual})

    def _pieces(self, period: Period, by: Sequence[str]) -> Iterator[Sums]:
        """Sums by line, product and whatever else the keys need. The same may come again."""
        typed, others = DEFECT_TYPE in by, [key for key in by if key not in PLAIN]

        def pieces_of(part: Tallies) -> Sums:
            codes = {key: self.keys.codes(key, part) for key in others}
            if not typed:
                return _with_squares(cells_of(part, codes))
            codes |= {"line": part.line, "product": part.product, DEFECT_TYPE: part.defect_type}
            cost = np.nan_to_num(self.keys.costs)[part.line] * part.defects
            return Sums(codes, {"count": part.defects, "cost": cost})

        parts = map(pieces_of, self._read(period, typed=typed))
        if others:
            return parts
        if (period, typed) not in self._plain:
            self._plain[period, typed] = total(parts)
        return iter([self._plain[period, typed]])

    def _read(self, period: Period, *, typed: bool = False) -> Iterator[Tallies]:
        """At least one part, though it be empty."""
        yield Tallies.joined([])
        for part in self._read_any_shift(period, typed):
            if period.shift:
                wanted = self.calendar.shift_names.index(period.shift)
                part = part.take(self.keys.codes("shift", part) == wanted)
            yield part

    def _read_any_shift(self, period: Period, typed: bool) -> Iterator[Tallies]:
        is_own = not typed and period[:2] == self.period[:2]
        if is_own and self._kept is not None:
            yield from self._kept
            return
        start, end = (None if at_s is None else at_s // QUARTER_S for at_s in period[:2])
        if start is None and end is not None:
            start = UNDATED + 1
        kept: list[Tallies] = []
        length = 0
        for part in self._source.read(start, end, self._lines, typed=typed):
            length += part.length
            kept = [*kept, part] if is_own and length <= _MOST_KEPT else []
            yield part
        if is_own and length <= _MOST_KEPT:
            self._kept = kept


def _with_squares(cells: Sums) -> Sums:
    keys = {name: column for name, column in cells.keys.items() if name != QUARTER}
    return Sums(keys, cells.values | {"size_squared": cells.values["size"] ** 2})
