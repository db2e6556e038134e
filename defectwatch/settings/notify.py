"""Who is told of alerts."""

from typing import Annotated

from msgspec import Meta, Struct

from defectwatch.rules import Rule
from defectwatch.units import parse_duration_s


class Route(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One `[[notify]]` table: who hears of which alerts."""

    url: str
    lines: str | list[str] = "*"
    rules: frozenset[Rule] | None = None
    resolved: bool = True
    max_per_hour: Annotated[float, Meta(ge=1, le=100_000)] = 60
    unacknowledged_for: Annotated[float, Meta(ge=0, le=1e9)] | str = 0
    summary: bool = False  # whether it also gets the summary of each shift

    def __post_init__(self) -> None:
        try:
            self.delay_s  # noqa: B018
        except ValueError as error:
            raise ValueError(f"`unacknowledged_for`: {error}") from error

    @property
    def delay_s(self) -> float:
        """How long an alert must have gone unacknowledged before this route hears of it."""
        written = self.unacknowledged_for
        return parse_duration_s(written) if isinstance(written, str) else float(written)

    def __repr__(self) -> str:
        return f"Route(lines={self.lines!r}, ...)"  # the URL is a secret
