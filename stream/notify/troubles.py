"""Which addresses are failing, as any worker or command can tell from the store."""

from msgspec import Struct

from state import keys
from state.forms.delivery import Delivery, decode_delivery
from state.store import Store
from stream.notify.readable import readable
from stream.notify.routes import Address


class Trouble(Struct, frozen=True):
    """An address that messages fail to reach, and how many alerts wait for it."""

    address: str
    reason: str
    since_s: float | None
    waiting: int


def read_delivery(store: Store, address: Address) -> Delivery:
    (stored,) = store.read_logs([keys.delivery_log(address.key)])
    return next(readable(stored[-1:], decode_delivery), Delivery())


def trouble_of(store: Store, address: Address) -> Trouble | None:
    delivery = read_delivery(store, address)
    if not delivery.trouble:
        return None
    waiting = store.queue_length(address.queue)
    return Trouble(address.name, delivery.trouble, delivery.since_s, waiting)
