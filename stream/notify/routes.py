"""Which alerts go to which address."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import msgspec
from xxhash import xxh3_64_hexdigest

from defectwatch.records import Alert
from defectwatch.settings.notify import Route
from state import keys
from state.store import Enqueue


def route_key(route: Route) -> str:
    """Names an address without giving it away. Routes with one URL share a queue."""
    return xxh3_64_hexdigest(route.url.encode())


def wants(route: Route, alert: Alert) -> bool:
    patterns = [route.lines] if isinstance(route.lines, str) else route.lines
    return (route.rules is None or alert.rule in route.rules) and any(
        alert.line == pattern or fnmatchcase(alert.line, pattern) for pattern in patterns
    )


def notifications(routes: Sequence[Route], alerts: Iterable[Alert]) -> list[Enqueue]:
    """Each alert, once for each address that wants it."""
    return [
        Enqueue(keys.notifications_queue(key), msgspec.json.encode(alert), keys.NOTIFICATIONS_KEPT)
        for alert in alerts
        for key in {route_key(route) for route in routes if wants(route, alert)}
    ]
