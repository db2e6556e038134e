"""Messages that hold several events, as `each` in the settings has it."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace

from defectwatch.events import Events, Messages, Problem, Reading
from defectwatch.input.columns import Codes, Columns
from defectwatch.input.fields import COUNTED_FIELD
from defectwatch.input.rearranging import taken
from defectwatch.input.steps import is_in_item


class Items:
    """The items of a run of messages, as `columns` with a row for each.

    A message with no such array stands as one row, so that a filter can still skip it.
    """

    def __init__(self, messages: Columns, source: Messages, each: str) -> None:
        self._each = each
        self._problems = messages.problems
        arrays = messages.values.get(f"{each}[]") or [None] * messages.length
        has_array = [isinstance(array, tuple) for array in arrays]
        lengths = np.array([len(a) if isinstance(a, tuple) else 1 for a in arrays], np.intp)
        self._rows = rows = np.repeat(np.arange(messages.length), lengths)
        self._places = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
        self._has_array = np.array(has_array, np.bool_)[rows]

        values: dict[str, Sequence[Any]] = {}
        for path, column in messages.values.items():
            if is_in_item(path, each):
                pairs = zip(column, lengths.tolist(), strict=True)
                own = (v if isinstance(v, tuple) else (None,) * length for v, length in pairs)
                values[path] = list(chain.from_iterable(own))
            else:
                values[path] = _at(column, rows)
        self.columns = Columns(len(rows), values if len(rows) else {}, self._places)
        self.columns.skip(~messages.open[rows])
        for row, counted in enumerate(values.get(COUNTED_FIELD, ())):
            if isinstance(counted, list) and int(self._places[row]) in counted:
                self.columns.close(row, None)

        keys, times_s = source.keys, source.times_s
        self.source = replace(
            source,
            keys=keys and (lambda: _at(keys(), rows)),
            times_s=times_s and (lambda: times_s()[rows]),
        )

    def reject_messages_without_any(self) -> None:
        reason = f"`{self._each}` is missing or not an array, and `each` in [input] needs it"
        self.columns.reject(~self._has_array, reason)

    def by_message(self, reading: Reading) -> Reading:
        """What was read of `columns`, with the rows of the messages."""
        events = reading.events
        events = replace(events, row=self._rows[events.row], item=self._places[events.row])
        problems = [
            Problem(
                int(self._rows[row]),
                f"item {self._places[row]} of `{self._each}`: {why}"
                if self._has_array[row]
                else why,
            )
            for row, why in reading.problems
        ]
        return Reading(_in_time_order(events), _one_a_row(self._problems + problems))


def _one_a_row(problems: list[Problem]) -> list[Problem]:
    """A message is rejected once, for its first bad item."""
    firsts = {problem.row: problem for problem in reversed(problems)}
    return sorted(firsts.values())


def _in_time_order(events: Events) -> Events:
    """Within each message, as a gateway may list what it has gathered in any order."""
    goes_back = (np.diff(events.time_s) < 0) & (np.diff(events.row) == 0)
    if events.or_later_s is not None or not goes_back.any():
        return events
    return taken(events, np.lexsort((events.time_s, events.row)))


def _at(values: Sequence[Any], rows: Codes) -> list[Any]:
    return list(map(values.__getitem__, rows.tolist()))
