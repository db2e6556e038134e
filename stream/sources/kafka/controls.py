"""Resets and acknowledgements that lie on an input topic, where workers of format 1 wrote them.

Such a record is a JSON array, which no reader takes for an event. So it is looked for only among
the messages that a reader turned down, and costs the others nothing.
"""

import msgspec

from defectwatch.controls import Ack, Reset

PREFIX = b'["defectwatch",'

_decode = msgspec.json.Decoder(tuple[str, str, Reset | Ack]).decode


def decode(value: bytes | None) -> tuple[str, Reset | Ack] | None:
    """The deployment it is meant for and the control, or None if it is not one."""
    if not value or not value.startswith(PREFIX):
        return None
    try:
        _, deployment, control = _decode(value)
    except (ValueError, RecursionError):
        return None
    return deployment, control


def disarm(value: bytes | None) -> bytes | None:
    """Something sent to an input topic as an event must be rejected, not obeyed."""
    return b" " + value if value and value.startswith(PREFIX) else value
