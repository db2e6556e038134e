"""A shift's summary from the archive, for the board and for the routes that want it."""

import time
from collections.abc import Callable

from defectwatch.analysis.calendar import Shift
from defectwatch.analysis.summary import REACTIONS_WITHIN_S, Summary, summarise
from stream.worker import Worker


def read_summary(worker: Worker, shift: Shift, wants: Callable[[str], bool] | None) -> Summary:
    """Blocks. Raises StoreUnavailableError while the archive is down."""
    settings = worker.settings_in_force()
    with worker.archive.reading() as snapshot:
        since = snapshot.records(shift.start_s, shift.end_s + REACTIONS_WITHIN_S)
        return summarise(
            snapshot,
            snapshot.left_open(shift.start_s) + since,
            settings,
            shift,
            now_s=time.time(),
            complete_from_s=snapshot.complete_from_s,
            wants=wants,
        )
