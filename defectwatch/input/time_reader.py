"""When each row happened."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from defectwatch.input.columns import Columns, Floats, Mask, distinct
from defectwatch.input.fields import SENT_LATER_FIELD, Fields
from defectwatch.input.time_columns import usual_joined, usual_times
from defectwatch.input.times import joined_time, moment_of, time_of
from defectwatch.input.zones import LATEST_S, repeated_after_s


class Times(NamedTuple):
    """As the fields of `Events` that have these names."""

    time_s: Floats
    dated: Mask | None
    or_later_s: Floats | None


class TimeReader:
    def __init__(self, fields: Fields) -> None:
        self._parts = fields.ts
        self._path = " + ".join(fields.ts)
        self._mapping = fields.mapping
        self._time_of = partial(time_of, mapping=fields.mapping)
        self._usual_times = partial(usual_times, mapping=fields.mapping)

    def read(self, columns: Columns, arrival: Callable[[], Floats] | None) -> Times:
        if len(self._parts) > 1:
            self._join(columns)
        time_s = columns.floats(self._path, self._time_of, self._usual_times)
        or_later_s = self._or_later_s(columns, time_s)
        if not (lacking := np.isnan(time_s) & columns.open).any():
            return Times(time_s, None, or_later_s)
        if arrival is not None:
            arrival_s = arrival()
            time_s = np.where(
                lacking & (arrival_s >= 0) & (arrival_s < LATEST_S), arrival_s, time_s
            )
        return Times(time_s, ~lacking, or_later_s)

    def _join(self, columns: Columns) -> None:
        if len(self._parts) == 2 and columns.values.keys() >= set(self._parts):
            dates, clocks = (columns.values[path] for path in self._parts)
            if usual := usual_joined(dates, clocks):
                columns.values[self._path] = usual
                return
        parts = [columns.distinct(path) for path in self._parts]
        rows = zip(
            *(map(values.__getitem__, codes.tolist()) for values, codes in parts), strict=True
        )
        values, codes = distinct(list(rows))
        texts = columns.parse_distinct(self._path, joined_time, values, codes)
        columns.values[self._path] = list(map(texts.__getitem__, codes.tolist()))

    def _or_later_s(self, columns: Columns, time_s: Floats) -> Floats | None:
        """Also moves on, in `time_s`, the rows that `send` has found to be the later ones."""
        if self._mapping.timezone is None:
            return None
        or_later_s = repeated_after_s(time_s, self._mapping.timezone) * columns.open
        settled = columns.values.get(SENT_LATER_FIELD)
        for row in or_later_s.nonzero()[0].tolist():
            moment = moment_of(columns.values[self._path][row], self._mapping)
            if moment is None or moment.tzinfo is not None:
                or_later_s[row] = 0
            elif settled is not None and isinstance(settled[row], bool):
                time_s[row] += or_later_s[row] * settled[row]
                or_later_s[row] = 0
        return or_later_s if or_later_s.any() else None
