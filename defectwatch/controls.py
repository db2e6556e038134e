"""What people ask of a line, as inputs to the engine."""

from typing import Annotated

from msgspec import Meta, Struct

from defectwatch.limits import MAX_NAME_CHARS
from defectwatch.rules import Rule

# Anyone who can write to an input topic can write a reset, so its fields have bounds too.
Name = Annotated[str, Meta(max_length=MAX_NAME_CHARS)]
Reason = Annotated[str, Meta(max_length=1000)]
_Time = Annotated[float, Meta(ge=0, le=1e10)]


class Reset(Struct, frozen=True, kw_only=True, tag="reset"):
    """Start a line from its prior again."""

    id: Name
    line: Name
    time_s: _Time
    by: Name = ""
    why: Reason = ""


class Ack(Struct, frozen=True, kw_only=True, tag="ack"):
    """Someone has seen an alert, and with it the others of its cause."""

    id: Name
    line: Name
    episode: Name
    time_s: _Time
    by: Name
    why: Reason = ""
    cause: Name | None = None  # needed once the alert is no longer open
    saw: Rule | None = None  # the gravest rule on the person's screen, if that is known
