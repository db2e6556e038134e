"""What fired in a stretch of time, cause by cause, and what people did about each."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from defectwatch.records import Action, Alert
from defectwatch.rules import GRAVEST_FIRST, ONE_OFF_RULES, Rule

_GOOD_NEWS = ("shift_down", "repaired")


class Reaction(Struct, frozen=True):
    line: str
    action: Literal["ack", "reset"]
    ts: str | None
    by: str
    why: str


class Cause(Struct, kw_only=True):
    """`rules` are gravest first, and `message` is the gravest's. `ts` is of its first alert."""

    cause: str
    line: str
    ts: str | None
    is_carried_over: bool  # it was open when the time began
    rules: list[Rule]
    message: str
    alerts: int
    state: Literal["open", "resolved", "one_off"]
    resolved_ts: str | None
    reactions: list[Reaction]
    is_unattended: bool  # nobody reacted, and it is not good news


def causes_of(
    records: Sequence[Alert | Action], start_s: float, end_s: float
) -> tuple[list[Cause], list[Reaction]]:
    """The causes that fired before `end_s`, gravest first; and other reactions since `start_s`.

    Records before `start_s` are of alerts that were still open then. Those after `end_s` tell only
    what became of the causes.
    """
    of_lines: defaultdict[str, list[Alert | Action]] = defaultdict(list)
    for record in records:
        if isinstance(record, Action) or not record.for_information:
            of_lines[record.line].append(record)
    causes: list[Cause] = []
    for its in of_lines.values():
        # By event number, as alerts go by the line's clock and actions by the service's.
        its.sort(key=lambda record: (record.seq, isinstance(record, Action)))
        fired: defaultdict[str, list[Alert]] = defaultdict(list)
        for alert in its:
            if isinstance(alert, Alert) and alert.state == "firing" and _time_s(alert) < end_s:
                fired[alert.cause].append(alert)
        causes += [_cause(each, its[its.index(each[0]) :], start_s) for each in fired.values()]
    causes.sort(key=lambda cause: (GRAVEST_FIRST.index(cause.rules[0]), _time_s(cause)))
    told = {reaction for cause in causes for reaction in cause.reactions}
    made = [
        _reaction(r) for r in records if isinstance(r, Action) and start_s <= _time_s(r) < end_s
    ]
    return causes, [reaction for reaction in made if reaction not in told]


def _cause(fired: list[Alert], since: list[Alert | Action], start_s: float) -> Cause:
    first, gravest = fired[0], min(fired, key=lambda alert: GRAVEST_FIRST.index(alert.rule))
    standing = {alert.episode for alert in fired if alert.rule not in ONE_OFF_RULES}
    resolved = [
        r for r in since if isinstance(r, Alert) and r.state == "resolved" and r.episode in standing
    ]
    is_resolved = bool(standing) and standing <= {alert.episode for alert in resolved}
    reactions = _reactions(fired, since, {alert.ts for alert in resolved})
    return Cause(
        cause=first.cause,
        line=first.line,
        ts=first.ts,
        is_carried_over=_time_s(first) < start_s,
        rules=sorted({alert.rule for alert in fired}, key=GRAVEST_FIRST.index),
        message=gravest.message,
        alerts=len(fired),
        state="resolved" if is_resolved else "open" if standing else "one_off",
        resolved_ts=resolved[-1].ts if is_resolved else None,
        reactions=reactions,
        is_unattended=not reactions and gravest.rule not in _GOOD_NEWS,
    )


def _reactions(
    fired: list[Alert], since: list[Alert | Action], resolved_at: set[str | None]
) -> list[Reaction]:
    """A reset answers the line's latest cause, and any other that it resolves."""
    first, episodes = fired[0], {alert.episode for alert in fired}
    # An acknowledgement from an earlier shift may cover these alerts too.
    found = [Reaction(first.line, "ack", a.ts, a.by, a.why) for a in filter(None, [first.ack])]
    is_latest = True
    for record in since:
        if isinstance(record, Alert):
            if record.state == "firing" and record.seq > first.seq:
                is_latest &= record.cause == first.cause or record.rule in _GOOD_NEWS
        elif record.action == "reset":
            found += [_reaction(record)] * (is_latest or record.ts in resolved_at)
            is_latest = False
        elif record.cause == first.cause or record.episode in episodes:
            found.append(_reaction(record))
    return list(dict.fromkeys(found))


def _reaction(action: Action) -> Reaction:
    return Reaction(action.line, action.action, action.ts, action.by, action.why)


def _time_s(record: Alert | Action | Cause) -> float:
    return datetime.fromisoformat(record.ts).timestamp() if record.ts else 0
