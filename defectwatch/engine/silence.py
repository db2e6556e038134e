"""The `silent` rule, the only one that is driven by the clock."""

import math
from typing import Literal

from defectwatch.engine.alerts import open_alert, raise_alert
from defectwatch.engine.estimates import currents
from defectwatch.engine.lines import Lines
from defectwatch.events import Tick
from defectwatch.records import Alert, Current
from defectwatch.units import format_duration, format_time


def fire_overdue(lines: Lines, tick: Tick) -> list[Alert]:
    overdue = lines.newly_overdue(tick)
    if not len(overdue):
        return []
    summaries = lines.summarise(overdue)
    alerts = []
    for slot, seq, current in zip(
        overdue.tolist(), summaries["seq"].tolist(), currents(summaries), strict=True
    ):
        last = format_time(math.floor(lines.heard_s(slot)))
        what = (
            f"nothing inspected for {format_duration(lines.profile(slot).silent_after_s)}; "
            f"last heard from at {last}"
        )
        alerts.append(_alert(lines, slot, "firing", seq, tick.now_s, what, current))
    return alerts


def resolve(lines: Lines, slot: int, seq: int, time_s: float, why: str) -> list[Alert]:
    fired = open_alert(lines, slot, "silent")
    return [_alert(lines, slot, "resolved", seq, time_s, why, fired.current)] if fired else []


def _alert(
    lines: Lines,
    slot: int,
    state: Literal["firing", "resolved"],
    seq: int,
    time_s: float,
    what: str,
    current: Current | None,
) -> Alert:
    return raise_alert(
        lines,
        slot,
        "silent",
        state,
        by_event=False,
        seq=seq,
        since=(seq, lines.heard_s(slot) if state == "firing" else time_s),
        time_s=time_s,
        message=f"{lines.name(slot)}: {what}",
        current=current,
    )
