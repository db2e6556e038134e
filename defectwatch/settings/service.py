"""Settings that only the running service needs."""

from typing import Annotated

from msgspec import Meta, Struct

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}\Z")]
Positive = Annotated[int, Meta(ge=1)]


class ServiceSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[service]` table."""

    deployment: Name = "defectwatch"
    url: str | None = None  # where people reach the board, for the links in notifications
    max_lines: Positive = 100_000
    max_metric_lines: Positive = 20_000
    id_window: Annotated[int, Meta(ge=100, le=10_000_000)] = 10_000_000
    max_new_values: Positive = 2000  # of each tag in a month, and likewise of products and types
