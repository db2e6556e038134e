"""Who is told of alerts."""

from typing import Annotated

from msgspec import Meta, Struct

from defectwatch.rules import Rule


class Route(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One `[[notify]]` table: who hears of which alerts."""

    url: str
    lines: str | list[str] = "*"
    rules: frozenset[Rule] | None = None
    resolved: bool = True
    max_per_hour: Annotated[float, Meta(ge=1, le=100_000)] = 60

    def __repr__(self) -> str:
        return f"Route(lines={self.lines!r}, ...)"  # the URL is a secret
