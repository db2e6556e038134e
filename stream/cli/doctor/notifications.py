"""Whether alerts reach the addresses in the settings."""

from collections.abc import Iterator

from defectwatch.settings.load import Settings
from state import keys
from state.store import Store
from stream.cli.doctor.finding import Finding
from stream.notify.routes import route_key
from stream.notify.sender import Sender


def refuse_bad_addresses(settings: Settings) -> None:
    for number, route in enumerate(settings.notify):
        Sender(route.url, number)


def check_delivery(store: Store, settings: Settings) -> Iterator[Finding]:
    for number, route in enumerate(settings.notify):
        if waiting := store.queue_length(keys.notifications_queue(route_key(route))):
            found = f"{waiting:,} alerts wait for notify[{number}]"
            yield Finding(
                "notify", "warning", found, "Check that its address is right and answers."
            )
