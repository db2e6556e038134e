"""What the sender of events is told."""

import msgspec


class RejectedEvent(msgspec.Struct):
    index: int
    reason: str


class Receipt(msgspec.Struct, omit_defaults=True):
    """The answer to `POST /api/events`. On Kafka, repeats and late events are not yet known."""

    accepted: int
    repeats: int
    rejected: list[RejectedEvent]
    late: int = 0  # of those accepted
    skipped: int = 0
