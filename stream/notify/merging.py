"""Decides what is worth a message: one for each cause, and one when it is over."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from defectwatch.engine.causes import covers
from defectwatch.records import Alert
from defectwatch.rules import GRAVEST_FIRST, ONE_OFF_RULES, Rule
from state.forms.handled import Handled

Kind = Literal["failure", "warning", "success"]
KINDS: tuple[Kind, ...] = get_args(Kind)  # gravest first

_ABOVE_LIMIT = {"limit", "bad_lot"}
_ABOUT_ONE_LOT = {"bad_lot", "outlier"}
# A dead inspection first looks like good news, and a drift adds a forecast to a rise.
_ALWAYS_NEWS = {"no_defects", "drift"}
# An alert that one lot opened and the next few closed needs no all-clear.
_BRIEF_EVENTS = 3


class Notice(NamedTuple):
    """What one message is to tell."""

    alerts: list[Alert]  # gravest first
    follows: str | None = None  # of an all-clear, the notice of its alert if that is untold too

    @property
    def id(self) -> str:
        return self.alerts[0].id

    @property
    def kind(self) -> Kind:
        if self.alerts[0].state == "resolved":
            return "success"
        return "failure" if self.alerts[0].rule in _ABOVE_LIMIT else "warning"


class Escalation(NamedTuple):
    """For an address that hears only of what has stayed open and unacknowledged.

    Having told it of what has since been acknowledged is no reason to keep quiet of more.
    """

    seen: Mapping[str, Rule | None]  # the gravest rule that is acknowledged, of each cause


class _Causes:
    """For each cause, the seq at which each rule told of it."""

    def __init__(self, escalation: Escalation | None) -> None:
        self._seen = escalation.seen if escalation else {}
        self._can_be_brief = escalation is None
        self._ids: set[str] = set()
        self._told: defaultdict[str, dict[Rule, int]] = defaultdict(dict)

    def is_news(self, alert: Handled) -> bool:
        """Also remembers the alert."""
        told = self._told[alert.cause]
        # An all-clear that has overtaken its alert counts when it comes again, after it.
        if alert.id in self._ids or (alert.state == "resolved" and alert.rule not in told):
            return False
        self._ids.add(alert.id)
        if alert.state == "firing":
            unseen = {rule for rule in told if not covers(self._seen.get(alert.cause), rule)}
            told.setdefault(alert.rule, alert.seq)
            crosses_limit = alert.rule in _ABOVE_LIMIT and not _ABOVE_LIMIT & unseen
            return not unseen or crosses_limit or alert.rule in _ALWAYS_NEWS
        if alert.rule == "warn" and "limit" in told:
            return False
        if alert.rule in ("limit", "warn"):
            del self._told[alert.cause]
        is_brief = _ABOUT_ONE_LOT & told.keys() and alert.seq - told[alert.rule] <= _BRIEF_EVENTS
        return not (self._can_be_brief and is_brief)


def plan(
    handled: Iterable[Handled],
    waiting: Sequence[Alert],
    wants_all_clear: Callable[[Alert], bool],
    escalation: Escalation | None = None,
) -> list[Notice]:
    """The messages that the waiting alerts call for, oldest first."""
    causes = _Causes(escalation)
    for earlier in handled:
        causes.is_news(earlier)
    groups: list[tuple[list[Alert], list[Alert]]] = []  # each with the group that it follows
    gathering: dict[str, list[Alert]] = {}
    for alert in waiting:
        is_news = causes.is_news(Handled.of(alert))
        if alert.state == "resolved":
            if is_news:
                fired = gathering.pop(alert.cause, [])
                groups += [([alert], fired)] if wants_all_clear(alert) else []
        elif alert.cause in gathering:
            gathering[alert.cause].append(alert)
        elif is_news:
            groups.append((gathering.setdefault(alert.cause, [alert]), []))
    for alerts, _ in groups:
        distinct = {alert.id: alert for alert in alerts}.values()
        alerts[:] = sorted(distinct, key=lambda alert: GRAVEST_FIRST.index(alert.rule))
    return [Notice(alerts, fired[0].id if fired else None) for alerts, fired in groups]


def awaiting_all_clear(handled: Iterable[Handled]) -> list[Handled]:
    last = {(each.cause, each.rule): each for each in handled if each.rule not in ONE_OFF_RULES}
    return [each for each in last.values() if each.state == "firing"]
