"""What a line's notes keep of its causes: open alerts, repeats, and who has seen them."""

from collections import Counter
from collections.abc import Iterable

from msgspec import structs

from defectwatch.engine.line_state import Cause, Notes
from defectwatch.records import Acknowledgement, Alert, Repeats
from defectwatch.rules import GRAVEST_FIRST, ONE_OFF_RULES, Rule

MAX_ONE_OFFS_OPEN = 8
# These two bound a line's state. Its alert history has every note, and about this many causes.
_EARLIER_NOTES_KEPT = 10
_REPEATS_KEPT = 50


def remembered(notes: Notes, cause_id: str) -> Cause:
    """A line that was saved without its causes has their acknowledgements on its open alerts."""
    if cause_id in notes.causes:
        return notes.causes[cause_id]
    seen = [alert for alert in notes.open_alerts if alert.cause == cause_id and alert.ack]
    return Cause(ack=seen[-1].ack, seen=_gravest(a.rule for a in seen)) if seen else Cause()


def covers(seen: Rule | None, rule: Rule) -> bool:
    """Whether someone who has seen the one knows enough of the other."""
    return seen is not None and GRAVEST_FIRST.index(rule) >= GRAVEST_FIRST.index(seen)


def placed_in_cause(notes: Notes, alert: Alert) -> Alert:
    """A firing alert, with the alert that it repeats and the acknowledgement that covers it."""
    cause = remembered(notes, alert.cause)
    ack = cause.ack if covers(cause.seen, alert.rule) else None
    return structs.replace(alert, repeat_of=cause.firsts.get(alert.rule), ack=ack)


def after_firing(notes: Notes, alert: Alert) -> Notes:
    cause, repeats = remembered(notes, alert.cause), notes.repeats
    if alert.repeat_of:
        repeats = dict(repeats)
        repeats[alert.repeat_of] = _added(repeats.pop(alert.repeat_of, None), alert)
        if len(repeats) > _REPEATS_KEPT:
            del repeats[next(iter(repeats))]
    elif alert.rule in ONE_OFF_RULES:
        cause = structs.replace(cause, firsts={**cause.firsts, alert.rule: alert.id})
    # More alerts can come only of a cause that has a standing alert open, or of the latest few.
    others = {id_: its for id_, its in notes.causes.items() if id_ != alert.cause}
    alive = {other.cause for other in notes.open_alerts if other.rule not in ONE_OFF_RULES}
    alive.update([id_ for id_, its in others.items() if its.firsts][-2:])
    causes = {id_: its for id_, its in others.items() if id_ in alive} | {alert.cause: cause}
    return structs.replace(
        notes, open_alerts=_opened(notes.open_alerts, alert), causes=causes, repeats=repeats
    )


def after_acknowledging(
    notes: Notes, cause_id: str, ack: Acknowledgement, saw: Rule | None = None
) -> Notes:
    """One-off alerts are done with, and the others stay open, marked. One that is graver than
    what the person `saw` came while they typed, and stays new."""
    alerts = [alert for alert in notes.open_alerts if alert.cause == cause_id]
    if not alerts and cause_id not in notes.causes:
        return notes
    cause = remembered(notes, cause_id)
    if last := cause.ack:
        earlier = (*last.earlier, structs.replace(last, earlier=()))
        ack = structs.replace(ack, earlier=earlier[-_EARLIER_NOTES_KEPT:])
    seen = _gravest([cause.seen, *(a.rule for a in alerts if covers(saw or a.rule, a.rule))])
    covered = {alert.id for alert in alerts if covers(seen, alert.rule)}
    still_open = tuple(
        structs.replace(alert, ack=ack) if alert.id in covered else alert
        for alert in notes.open_alerts
        if alert.id not in covered or alert.rule not in ONE_OFF_RULES
    )
    causes = {**notes.causes, cause_id: structs.replace(cause, ack=ack, seen=seen)}
    return structs.replace(notes, open_alerts=still_open, causes=causes)


def folded(first: Alert, later: Alert) -> Alert:
    """One entry that stands for both."""
    return structs.replace(first, repeats=_added(first.repeats, later))


def _gravest(rules: Iterable[Rule | None]) -> Rule | None:
    return min(filter(None, rules), key=GRAVEST_FIRST.index, default=None)


def _opened(open_alerts: tuple[Alert, ...], alert: Alert) -> tuple[Alert, ...]:
    if alert.for_information or (alert.ack and alert.rule in ONE_OFF_RULES):
        return open_alerts
    alerts = (*open_alerts, alert)
    one_offs = [other for other in alerts if other.rule in ONE_OFF_RULES]
    alike = [a for a in one_offs if a.cause == alert.cause and a.rule == alert.rule]
    if len(alike) < 2 and len(one_offs) > MAX_ONE_OFFS_OPEN:
        # Make room without dropping any: the one that has waited longest stands for the next.
        ((commonest, _),) = Counter(other.rule for other in one_offs).most_common(1)
        alike = [other for other in one_offs if other.rule == commonest][:2]
    if len(alike) < 2:
        return alerts
    first, later = alike[0], alike[-1]
    grown = folded(first, later)
    return tuple(grown if other is first else other for other in alerts if other is not later)


def _added(repeats: Repeats | None, later: Alert) -> Repeats:
    count = 1 + sum(each.count for each in (repeats, later.repeats) if each)
    last = later.repeats or later
    return Repeats(count, last.seq, last.ts)
