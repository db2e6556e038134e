"""What the sender of events is told."""

import msgspec


class RejectedEvent(msgspec.Struct):
    index: int
    reason: str


class Receipt(msgspec.Struct):
    """The answer to `POST /api/events`. With Kafka, repeats are found later and show as 0."""

    accepted: int
    repeats: int
    rejected: list[RejectedEvent]
