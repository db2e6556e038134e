"""A shift's summary from the archive, for the board and for the routes that want it."""

import time
from collections.abc import Callable

import msgspec

from defectwatch.analysis.calendar import Shift
from defectwatch.analysis.summary import REACTIONS_WITHIN_S, Summary, summarise
from defectwatch.records import Action, Alert
from defectwatch.rules import ONE_OFF_RULES
from state.archive.snapshot import Snapshot
from stream.worker import Worker

_LEFT_OPEN = f"""
    WITH left_open AS (
        SELECT min(id) AS id, min(cause) AS cause FROM alerts
        WHERE time_s < ? AND rule NOT IN ({", ".join("?" * len(ONE_OFF_RULES))})
        GROUP BY line, episode HAVING max(state) = 'firing')
    SELECT record, time_s FROM alerts WHERE id IN (SELECT id FROM left_open)
    UNION ALL
    SELECT record, time_s FROM actions WHERE time_s < ? AND cause IN (SELECT cause FROM left_open)
    ORDER BY time_s
"""

_decode = msgspec.json.Decoder(Alert | Action).decode


def read_summary(worker: Worker, shift: Shift, wants: Callable[[str], bool] | None) -> Summary:
    """Blocks. Raises StoreUnavailableError while the archive is down."""
    settings = worker.settings_in_force()
    with worker.archive.reading() as snapshot:
        since = snapshot.records(shift.start_s, shift.end_s + REACTIONS_WITHIN_S)
        return summarise(
            snapshot,
            _left_open(snapshot, shift.start_s) + since,
            settings,
            shift,
            now_s=time.time(),
            complete_from_s=snapshot.complete_from_s,
            wants=wants,
        )


def _left_open(snapshot: Snapshot, at_s: float) -> list[Alert | Action]:
    """The alerts that had fired and not resolved by then, and their acknowledgements."""
    rows = snapshot.database.rows(_LEFT_OPEN, at_s, *ONE_OFF_RULES, at_s)
    return [_decode(record) for record, _ in rows]
