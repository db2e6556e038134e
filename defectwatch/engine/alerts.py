"""The life of an alert: it fires, may be acknowledged, and resolves."""

from typing import Any, Literal

from msgspec import structs
from xxhash import xxh3_128_hexdigest

from defectwatch.engine.lines import Lines
from defectwatch.records import Acknowledgement, Alert, Current
from defectwatch.rules import ONE_OFF_RULES, Rule
from defectwatch.units import format_time

# A line's older one-off alerts leave the board unacknowledged, but stay in its history.
MAX_ONE_OFFS_OPEN = 8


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
    still_open = [other for other in notes.open_alerts if other is not fired]
    if state == "firing" and not alert.for_information:
        still_open.append(alert)
    one_offs = [other for other in still_open if other.rule in ONE_OFF_RULES]
    if len(one_offs) > MAX_ONE_OFFS_OPEN:
        still_open.remove(one_offs[0])
    lines.note(slot, open_alerts=tuple(still_open))
    return alert


def acknowledge(lines: Lines, slot: int, episode: str, ack: Acknowledgement) -> Alert | None:
    """A one-off alert is done with; any other stays open, marked. None if it is not open."""
    open_alerts = lines.notes(slot).open_alerts
    for index, alert in enumerate(open_alerts):
        if alert.episode == episode:
            kept = () if alert.rule in ONE_OFF_RULES else (structs.replace(alert, ack=ack),)
            lines.note(slot, open_alerts=open_alerts[:index] + kept + open_alerts[index + 1 :])
            return alert
    return None
