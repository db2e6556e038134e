"""Which alerts go to which address."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from defectwatch.records import Alert
from defectwatch.settings.notify import Route
from state import keys
from state.forms.delivery import Queued, encode
from state.store import Enqueue


class Address(NamedTuple):
    """The routes with one URL and one delay, which share a queue; or those that want summaries."""

    key: str
    number: int  # of the first of them in the settings
    routes: Sequence[Route]
    is_for_summaries: bool = False

    @property
    def name(self) -> str:
        """For people, and without giving the URL away."""
        scheme = self.routes[0].url.partition(":")[0]
        return f"notify[{self.number}] ({scheme}{', summaries' * self.is_for_summaries})"

    @property
    def queue(self) -> str:
        return keys.notifications_queue(self.key)

    def wants(self, alert: Alert) -> bool:
        return not self.is_for_summaries and any(_wants(route, alert) for route in self.routes)

    def wants_line(self, line: str) -> bool:
        return any(_wants_line(route, line) for route in self.routes)

    def wants_all_clear(self, alert: Alert) -> bool:
        return any(route.resolved and _wants(route, alert) for route in self.routes)


def addresses(routes: Sequence[Route]) -> list[Address]:
    alike: defaultdict[tuple[str, bool], list[Route]] = defaultdict(list)
    for route in routes:
        alike[f"{route.url} {route.delay_s}" if route.delay_s else route.url, False].append(route)
        if route.summary:
            alike[f"{route.url} summaries", True].append(route)
    return [
        Address(xxh3_64_hexdigest(identity.encode()), routes.index(same[0]), same, is_for_summaries)
        for (identity, is_for_summaries), same in alike.items()
    ]


def _wants(route: Route, alert: Alert) -> bool:
    return (route.rules is None or alert.rule in route.rules) and _wants_line(route, alert.line)


def _wants_line(route: Route, line: str) -> bool:
    patterns = [route.lines] if isinstance(route.lines, str) else route.lines
    return any(line == pattern or fnmatchcase(line, pattern) for pattern in patterns)


def notifications(to: Sequence[Address], alerts: Iterable[Queued]) -> list[Enqueue]:
    """Each alert that could be news, once for each address that wants it."""
    return [
        Enqueue(address.queue, encode(queued))
        for queued in alerts
        if not (queued.alert.repeat_of or queued.alert.for_information)
        for address in to
        if address.wants(queued.alert)
    ]
