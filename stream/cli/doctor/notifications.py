"""Whether alerts reach the addresses in the settings."""

from collections.abc import Iterator

from defectwatch.settings.load import Settings
from defectwatch.units import format_time
from state.store import Store
from stream.cli.doctor.finding import Finding
from stream.notify.routes import addresses
from stream.notify.sender import Sender
from stream.notify.troubles import trouble_of


def refuse_bad_addresses(settings: Settings) -> None:
    for number, route in enumerate(settings.notify):
        Sender(route.url, number)


def check_delivery(store: Store, settings: Settings) -> Iterator[Finding]:
    for address in addresses(settings.notify):
        remedy = "Check that its address and recipients are right, and that it answers."
        if trouble := trouble_of(store, address):
            since = format_time(int(trouble.since_s or 0))
            found = f"{address.name} has been failing since {since} ({trouble.reason})"
            yield Finding("notify", "fault", f"{found}; {trouble.waiting:,} alerts wait", remedy)
        elif not address.routes[0].delay_s and (waiting := store.queue_length(address.queue)):
            found = f"{waiting:,} alerts wait for {address.name}"
            yield Finding("notify", "warning", found, "Check that a worker with this route runs.")
