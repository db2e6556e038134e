"""The names and lengths of the logs and queues in a store. Part of the stored format."""

from defectwatch.engine.history import TIERS

OUTBOX = "outbox"
ALERTS = "alerts"
REJECTS = "rejects"
NOTIFICATIONS = "notify:"  # and then an address's key

ALERTS_KEPT = 10_000
ALERTS_KEPT_PER_LINE = 200
NOTIFICATIONS_KEPT = 10_000
# Past this many lines, each keeps fewer history points, so that all of them stay near 250 MB.
LINES_WITH_FULL_HISTORY = 10_000


def alerts_log(line: str) -> str:
    return f"alerts:{line}"


def ids_log(line: str) -> str:
    return f"ids:{line}"


def history_log(tier: int, line: str) -> str:
    return f"history{tier}:{line}"


def logs_of(line: str) -> list[str]:
    return [alerts_log(line), ids_log(line), *(history_log(n, line) for n in range(len(TIERS)))]


def notifications_queue(route: str) -> str:
    return f"{NOTIFICATIONS}{route}"


def notified_log(route: str) -> str:
    return f"notified:{route}"
