"""Tries the rows that `preview` shows on a plant that is then thrown away."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from defectwatch.events import Reading
from defectwatch.input.rearranging import taken
from defectwatch.settings.load import Settings
from stream.cli.passed_over import PassedOver
from stream.cli.preview_output import outcomes

if TYPE_CHECKING:
    from defectwatch.engine.plant import Plant


class Trial:
    """Only the engine knows a repeat, a late event, or an id that comes with other content."""

    def __init__(self, settings: Settings, *, in_time_order: bool) -> None:
        self.passed_over = PassedOver()
        self._settings = settings
        self._in_time_order = in_time_order

    @cached_property
    def _plant(self) -> "Plant":
        from defectwatch.engine.plant import Plant

        return Plant(self._settings)

    def outcomes(self, reading: Reading, length: int) -> list[dict[str, Any]]:
        found = outcomes(reading, length)
        self.passed_over.skipped += sum("skipped" in outcome for outcome in found)
        events = reading.events.only(reading.events.row < length)
        if self._in_time_order:
            events = taken(events, np.argsort(events.time_s, kind="stable"))
        ids = [] if events.id is None else events.id[events.id != 0].tolist()
        if (
            len(set(ids)) < len(ids) or (np.diff(events.time_s) < 0).any()
        ):  # the engine starts slowly
            outcome = self._plant.apply(events)
            self.passed_over.repeats += outcome.repeats
            self.passed_over.late += outcome.late
            for row, reason in outcome.problems:
                found[row].pop("event", None)
                found[row].setdefault("rejected", reason)
        return found
