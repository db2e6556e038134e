"""The reject of a reading that the engine gives up, after its message has been accepted."""

import msgspec

from defectwatch.engine import counter_steps as steps
from defectwatch.events import BETA
from defectwatch.input.rejects import make_reject
from defectwatch.records import Reject
from defectwatch.units import format_time

_REASONS = {
    steps.NOT_BORNE_OUT: "this counter reading cannot be believed, and no later one bore it out",
    steps.NO_BASELINE: (
        "the line's first counter reading does not fit those after it, so counting starts here"
    ),
    steps.RESTARTED: (
        "the counters dropped to more than can have been made since a reset, so counting goes on "
        "from here; if they roll over, set `rollover` in [input]"
    ),
    steps.WENT_BACK: "the counters went far back, so nothing counts until they catch up",
    steps.IMPOSSIBLE: "its defects are not counted, as they do not fit its items",
    steps.PAST: (
        "this and the counter readings around it are older than the line's last, and none of them "
        "counts: send a counter's history oldest first, or check its source's clock"
    ),
    steps.INCOMPLETE: (
        "it gives only one number, and the other has not been sent: check the names in [input]"
    ),
}


def reject_reading(
    line: str, model: float, doubt: int, count: float, size: float, time_s: float
) -> Reject:
    """Its text has the reading's numbers under our own names, as the message is gone by now."""
    position: dict[str, str | int] = {"line": line}
    if time_s >= 0:
        position["ts"] = format_time(time_s) or ""
    names = ("inspected", "defective") if model == BETA else ("exposure", "defects")
    numbers = {
        name: float(value) if value % 1 else int(value)
        for name, value in zip(names, (size, count), strict=True)
        if value >= 0
    }
    return make_reject(_REASONS[doubt], position, msgspec.json.encode(position | numbers))
