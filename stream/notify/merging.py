"""Decides what is worth a message: one for each cause, and one when it is over."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from defectwatch.records import Alert
from defectwatch.rules import GRAVEST_FIRST, Rule
from defectwatch.units import printable
from state.forms.handled import Handled

Kind = Literal["failure", "warning", "success"]

_ABOVE_LIMIT = {"limit", "bad_lot"}
_ABOUT_ONE_LOT = {"bad_lot", "outlier"}
# An alert that one lot opened and the next few closed needs no all-clear.
_BRIEF_EVENTS = 3
_SENTENCES_SHOWN = 10


class Notice(NamedTuple):
    title: str
    body: str
    kind: Kind
    alerts: list[Alert]  # gravest first


class _Causes:
    """For each cause, the seq at which each rule told of it."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._told: defaultdict[str, dict[Rule, int]] = defaultdict(dict)

    def is_news(self, alert: Handled) -> bool:
        """Also remembers the alert."""
        if alert.id in self._ids:
            return False
        self._ids.add(alert.id)
        told = self._told[alert.cause]
        if alert.state == "firing":
            crosses_limit = alert.rule in _ABOVE_LIMIT and not _ABOVE_LIMIT & told.keys()
            # A dead inspection first looks like good news, so it must always be told.
            is_news = not told or crosses_limit or alert.rule == "no_defects"
            told.setdefault(alert.rule, alert.seq)
            return is_news
        if alert.rule not in told or (alert.rule == "warn" and "limit" in told):
            return False
        if alert.rule in ("limit", "warn"):
            del self._told[alert.cause]
        return not (_ABOUT_ONE_LOT & told.keys() and alert.seq - told[alert.rule] <= _BRIEF_EVENTS)


def plan(
    handled: Iterable[Handled], waiting: Sequence[Alert], wants_all_clear: Callable[[Alert], bool]
) -> list[Notice]:
    """The messages that the waiting alerts call for, oldest first.

    A cause is told again only if it goes on to cross the limit, or looks like a dead inspection.
    """
    causes = _Causes()
    for earlier in handled:
        causes.is_news(earlier)
    groups: list[list[Alert]] = []
    gathering: dict[str, list[Alert]] = {}
    for alert in waiting:
        is_news = causes.is_news(Handled.of(alert))
        if alert.state == "resolved":
            if is_news:
                gathering.pop(alert.cause, None)
                groups += [[alert]] if wants_all_clear(alert) else []
        elif alert.cause in gathering:
            gathering[alert.cause].append(alert)
        elif is_news:
            groups.append(gathering.setdefault(alert.cause, [alert]))
    return [_notice(group) for group in groups]


def _notice(alerts: list[Alert]) -> Notice:
    by_gravity = sorted(alerts, key=lambda alert: GRAVEST_FIRST.index(alert.rule))
    lead = by_gravity[0]
    if lead.state == "resolved":
        title = f"{lead.line}: {lead.rule} resolved{', unconfirmed' * lead.unconfirmed}"
        return Notice(printable(title), printable(lead.message), "success", alerts)
    body = _listed([printable(alert.message) for alert in by_gravity])
    kind: Kind = "failure" if lead.rule in _ABOVE_LIMIT else "warning"
    title = printable(f"{lead.line}: {lead.rule} alert")
    return Notice(title, f"{body}\nAlert id: {lead.id}", kind, by_gravity)


def digest(notices: Sequence[Notice]) -> Notice:
    """Many messages as one, for when there are more than the route allows."""
    alerts = [alert for notice in notices for alert in notice.alerts]
    lines = len({alert.line for alert in alerts})
    # Only each line's latest word on a rule, so that an all-clear never stands above a new alert.
    latest = {(notice.alerts[0].line, notice.alerts[0].rule): notice for notice in notices}
    kinds = ("failure", "warning", "success")
    ordered = sorted(latest.values(), key=lambda notice: kinds.index(notice.kind))
    title = f"{len(notices)} alerts and all-clears on {lines} line{'s' * (lines > 1)}"
    body = _listed([notice.body.partition("\n")[0] for notice in ordered])
    return Notice(title, body, ordered[0].kind, alerts)


def _listed(sentences: list[str]) -> str:
    more = len(sentences) - _SENTENCES_SHOWN
    rest = [f"and {more} more: see the board"] if more > 0 else []
    return "\n".join(sentences[:_SENTENCES_SHOWN] + rest)
