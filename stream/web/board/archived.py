"""Reads lines' tallies for their charts, so that a slow or absent archive holds up no page."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from defectwatch.events import MODEL_NAMES
from defectwatch.units import Model
from state.store import StoreUnavailableError
from stream.web.board.counts import Counts, counts_of
from stream.web.board.series import DAY_S
from stream.worker import Worker

_PATIENCE_S = 3
# A reading is used again for this many times as long as it took.
_REST = 20
_LINES_KEPT = 32


class Archived(NamedTuple):
    """A line's counts under each model, or the `trouble` that there was in reading them."""

    counts: dict[Model, Counts]
    complete_from_s: float | None = None
    trouble: str | None = None


class _Reading(NamedTuple):
    archived: Archived
    made_s: float
    good_until_s: float  # on the monotonic clock


class ArchivedLines:
    """A line's whole past is read seldom, and its last day or two often."""

    def __init__(self, worker: Worker) -> None:
        self._archive = worker.archive
        self._thread = ThreadPoolExecutor(1, "board-archive")
        self._readings: dict[tuple[str, int | None], _Reading] = {}

    async def of(self, line: str) -> Archived:
        reading = asyncio.get_running_loop().run_in_executor(self._thread, self._of, line)
        try:
            return await asyncio.wait_for(reading, _PATIENCE_S)
        except StoreUnavailableError as error:
            return Archived({}, trouble=str(error))
        except TimeoutError:
            return Archived({}, trouble="it is slow to answer")

    def _of(self, line: str) -> Archived:
        whole = self._reading(line, None)
        split_s = (int(whole.made_s) // DAY_S - 1) * DAY_S
        lately = self._reading(line, split_s).archived
        counts = {
            model: Counts.joined([old.take(old.start_s < split_s), lately.counts[model]])
            for model, old in whole.archived.counts.items()
        }
        return lately._replace(counts=counts)

    def _reading(self, line: str, from_s: int | None) -> _Reading:
        reading = self._readings.pop((line, from_s), None)
        if reading is None or time.monotonic() > reading.good_until_s:
            with self._archive.reading() as snapshot:
                started_s = time.monotonic()
                counts = {m: counts_of(snapshot, line, m, from_s) for m in MODEL_NAMES.values()}
                archived = Archived(counts, snapshot.complete_from_s)
            ended_s = time.monotonic()
            reading = _Reading(archived, time.time(), ended_s + _REST * (ended_s - started_s))
        self._readings[line, from_s] = reading
        if len(self._readings) > 2 * _LINES_KEPT:
            del self._readings[next(iter(self._readings))]
        return reading
