"""The names and lengths of the logs and queues in a store. Part of the stored format."""

from defectwatch.engine.history import TIERS

OUTBOX = "outbox"
ARCHIVE = "archive"  # a queue of entries for it
ALERTS = "alerts"  # alerts and actions, without the alerts that repeat another
ACTIONS = "actions"
LATEST_RECORDS = "latest"  # every alert and action
REJECTS = "rejects"
NOTIFICATIONS = "notify:"  # and then an address's key

ALERTS_KEPT = 10_000
ALERTS_KEPT_PER_LINE = 200
ACTIONS_KEPT = 2**31 - 1  # all that people wrote
LATEST_RECORDS_KEPT = 10_000
NOTIFICATIONS_KEPT = 10_000
# Past this many lines, each keeps fewer history points, so that all of them stay near 250 MB.
LINES_WITH_FULL_HISTORY = 10_000


def alerts_log(line: str) -> str:
    return f"alerts:{line}"


def actions_log(line: str) -> str:
    return f"actions:{line}"


def ids_log(line: str) -> str:
    return f"ids:{line}"


def older_ids_log(line: str) -> str:
    return f"older_ids:{line}"


def history_log(tier: int, line: str) -> str:
    return f"history{tier}:{line}"


def logs_of(line: str) -> list[str]:
    history = [history_log(tier, line) for tier in range(len(TIERS))]
    return [alerts_log(line), actions_log(line), ids_log(line), older_ids_log(line), *history]


def notifications_queue(route: str) -> str:
    return f"{NOTIFICATIONS}{route}"


def notified_log(route: str) -> str:
    return f"notified:{route}"


def delivery_log(route: str) -> str:
    return f"delivery:{route}"
