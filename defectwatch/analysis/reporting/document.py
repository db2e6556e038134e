"""A finished report: all that its outputs are written from. Light to import, for the command."""

from typing import Any, Literal

from msgspec import Struct

Row = dict[str, Any]  # "type", the keys that were asked for, and then these
FIGURES = (
    *("model", "count", "size", "rate", "lower", "upper", "ppm", "dispersion"),
    *("previous_rate", "change", "usual", "excess", "cost", "share"),
)


def field_of(key: str) -> str:
    """Where a row has this key's value. A tag such as `size` must not take a figure's place."""
    bare = key
    while bare.startswith("tag_"):
        bare = bare.removeprefix("tag_")
    return f"tag_{key}" if bare in ("type", *FIGURES) else key


class Station(Struct, frozen=True):
    name: str
    failed: int
    inspected: int
    first_pass_yield: float | None
    rolled_yield: float | None  # of this station and all before it


class RouteYield(Struct, frozen=True, kw_only=True):
    """The share of items that pass every station the first time. Null if one has no counts."""

    type: Literal["yield"] = "yield"
    first_pass_yield: float | None
    lower: float | None
    upper: float | None
    stations: list[Station]


class Report(Struct, kw_only=True):
    source: str  # a file's name, or the deployment's
    made: str
    version: str
    timezone: str
    period: str
    start: str | None  # for all time, that of the first count
    end: str | None
    compared_with: str | None
    complete_from: str | None  # unless the archive has all of the period
    by: list[str]
    lines: list[str] | None
    rows: list[Row]
    totals: list[Row]  # one for items, and one for exposure
    worst: list[Row]
    pareto: list[Row]
    route: RouteYield | None
    notes: list[str]

    @property
    def records(self) -> list[Row | RouteYield]:
        """What programs get."""
        return [*self.rows, *filter(None, [self.route])]
