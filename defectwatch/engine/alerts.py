"""The life of an alert: it fires, may be acknowledged, and resolves."""

from typing import Any, Literal

from xxhash import xxh3_128_hexdigest

from defectwatch.engine import causes
from defectwatch.engine.line_state import Notes
from defectwatch.engine.lines import Lines
from defectwatch.records import Alert, Current
from defectwatch.rules import Rule
from defectwatch.units import format_time


def record_id(*cause: object) -> str:
    return xxh3_128_hexdigest(repr(cause).encode())[:20]


def open_alert(lines: Lines, slot: int, rule: Rule) -> Alert | None:
    """The line's standing alert of this rule, if it has one."""
    return next((alert for alert in lines.notes(slot).open_alerts if alert.rule == rule), None)


def raise_alert(
    lines: Lines,
    slot: int,
    rule: Rule,
    state: Literal["firing", "resolved"],
    *,
    by_event: bool,
    seq: int,
    since: tuple[int, float],
    time_s: float,
    message: str,
    current: Current | None,
    cause: str | None = None,
    **details: Any,
) -> Alert:
    """Make the record, and bring the line's open alerts up to date. `details` are more fields."""
    name, notes = lines.name(slot), lines.notes(slot)
    # Several alerts that no event caused can share one seq, so their time tells them apart.
    alert_id = record_id(name, rule, state, seq, None if by_event else float(time_s))
    fired = open_alert(lines, slot, rule) if state == "resolved" else None
    alert = Alert(
        id=alert_id,
        episode=fired.episode if fired else alert_id,
        cause=fired.cause if fired else cause or alert_id,
        line=name,
        rule=rule,
        state=state,
        seq=seq,
        since_seq=since[0],
        ts=format_time(time_s),
        since_ts=format_time(since[1]),
        current=current,
        message=message,
        ack=fired.ack if fired else None,
        **details,
    )
    if state == "firing":
        alert = causes.placed_in_cause(notes, alert)
        _keep(lines, slot, causes.after_firing(notes, alert))
    else:
        lines.note(slot, open_alerts=tuple(a for a in notes.open_alerts if a is not fired))
    return alert


def _keep(lines: Lines, slot: int, notes: Notes) -> None:
    lines.note(slot, open_alerts=notes.open_alerts, causes=notes.causes, repeats=notes.repeats)
