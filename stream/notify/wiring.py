"""One notifier for each address in the settings."""

import logging
from collections import defaultdict
from contextlib import suppress

import msgspec

from defectwatch.records import Alert
from defectwatch.settings.notify import Route
from state import keys
from state.store import Commit, ConflictError
from stream.notify.notifier import Notifier
from stream.notify.routes import notifications, route_key
from stream.worker import Worker

_log = logging.getLogger(__name__)


def make_notifiers(worker: Worker) -> list[Notifier]:
    routes = worker.settings.notify
    if not routes:
        return []
    from stream.notify.sender import Sender  # Apprise is slow to import

    by_url: defaultdict[str, list[Route]] = defaultdict(list)
    for route in routes:
        by_url[route.url].append(route)
    return [
        Notifier(same, Sender(url, routes.index(same[0])), worker) for url, same in by_url.items()
    ]


def reroute_stranded(worker: Worker) -> None:
    """Alerts that wait for an address since corrected go to the routes that now want them."""
    routes, store = worker.settings.notify, worker.store
    settings = store.settings()
    if not (routes and settings):
        return
    in_use = {keys.notifications_queue(route_key(route)) for route in routes}
    for queue in set(store.queue_names()) - in_use:
        if not queue.startswith(keys.NOTIFICATIONS):
            continue  # the outbox, or a newer worker's
        entries = store.peek(queue, keys.NOTIFICATIONS_KEPT)
        alerts = [msgspec.json.decode(entry.data, type=Alert) for entry in entries]
        enqueues = notifications(routes, alerts)
        with suppress(ConflictError):  # the next start tries again
            store.commit(
                Commit(worker=worker.name, read_generation=settings.version, enqueues=enqueues)
            )
            store.remove(queue, [entry.id for entry in entries])
            _log.info("rerouted %d alerts that waited for an earlier address", len(entries))
