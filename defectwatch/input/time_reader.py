"""When each row happened."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from defectwatch.input.columns import Columns, Floats, Mask, distinct
from defectwatch.input.fields import SENT_DATES_FIELD, SENT_LATER_FIELD, Fields
from defectwatch.input.time_columns import usual_joined, usual_times
from defectwatch.input.time_dates import date_of, first_shift_s, shift_clocks
from defectwatch.input.times import joined_time, moment_of, time_of
from defectwatch.input.zones import LATEST_S, repeated_after_s
from defectwatch.values import Unreadable, word_of

_ZONES_STEP_S = 900  # every zone's midnight is on such a step


class Times(NamedTuple):
    """As the fields of `Events` that have these names."""

    time_s: Floats
    dated: Mask | None
    or_later_s: Floats | None
    is_date: Mask | None


class TimeReader:
    def __init__(self, fields: Fields) -> None:
        self._parts = fields.ts
        self._path = " + ".join(fields.ts)
        self._mapping = fields.mapping
        self._time_of = partial(time_of, mapping=fields.mapping)
        self._usual_times = partial(usual_times, mapping=fields.mapping)
        self._shift_clocks = shift_clocks(fields.mapping)

    def read(self, columns: Columns, arrival: Callable[[], Floats] | None) -> Times:
        if len(self._parts) > 1:
            self._join(columns)
        time_s = columns.floats(self._path, self._time_of, self._usual_times)
        is_date = self._move_dates(columns, time_s)
        or_later_s = self._or_later_s(columns, time_s, is_date)
        if not (lacking := np.isnan(time_s) & columns.open).any():
            return Times(time_s, None, or_later_s, is_date)
        if arrival is not None:
            arrival_s = arrival()
            time_s = np.where(
                lacking & (arrival_s >= 0) & (arrival_s < LATEST_S), arrival_s, time_s
            )
        return Times(time_s, ~lacking, or_later_s, is_date)

    def _join(self, columns: Columns) -> None:
        if len(self._parts) == 2 and columns.values.keys() >= set(self._parts):
            dates, clocks = (columns.values[path] for path in self._parts)
            if usual := usual_joined(dates, clocks):
                columns.values[self._path] = usual
                return
        parts = [columns.distinct(path) for path in self._parts]
        if self._shift_clocks and len(parts) == 2:
            parts[1] = list(map(self._as_clock, parts[1][0])), parts[1][1]
        rows = zip(
            *(map(values.__getitem__, codes.tolist()) for values, codes in parts), strict=True
        )
        values, codes = distinct(list(rows))
        texts = columns.parse_distinct(self._path, joined_time, values, codes)
        columns.values[self._path] = list(map(texts.__getitem__, codes.tolist()))

    def _as_clock(self, value: object) -> object:
        """A shift's name stands for its start."""
        with suppress(Unreadable):
            return self._shift_clocks.get(word_of(value), value)
        return value

    def _move_dates(self, columns: Columns, time_s: Floats) -> Mask | None:
        """In `time_s`, to their day's first shift. Returns which rows those are."""
        if (plant := self._mapping.plant) is None:
            return None
        if not (rows := np.flatnonzero(time_s % _ZONES_STEP_S == 0).tolist()):
            return None
        values = columns.values[self._path]
        said = columns.values.get(SENT_DATES_FIELD) or [None] * columns.length
        pairs, codes = distinct(
            [(values[row], said[row] if isinstance(said[row], bool) else None) for row in rows]
        )
        days = [date_of(value, self._mapping, known) for value, known in pairs]
        moved_s = np.full(columns.length, np.nan)
        moved_s[rows] = np.array([first_shift_s(d, plant) if d else np.nan for d in days])[codes]
        np.copyto(time_s, moved_s, where=(is_date := ~np.isnan(moved_s)))
        return is_date if is_date.any() else None

    def _or_later_s(self, columns: Columns, time_s: Floats, is_date: Mask | None) -> Floats | None:
        """Also moves on, in `time_s`, the rows that `send` has found to be the later ones."""
        if self._mapping.timezone is None:
            return None
        or_later_s = repeated_after_s(time_s, self._mapping.timezone) * columns.open
        if is_date is not None:
            or_later_s[is_date] = 0
        settled = columns.values.get(SENT_LATER_FIELD)
        for row in or_later_s.nonzero()[0].tolist():
            moment = moment_of(columns.values[self._path][row], self._mapping)
            if moment is None or moment.tzinfo is not None:
                or_later_s[row] = 0
            elif settled is not None and isinstance(settled[row], bool):
                time_s[row] += or_later_s[row] * settled[row]
                or_later_s[row] = 0
        return or_later_s if or_later_s.any() else None
