"""The rules that raise alerts, and what some of them add to their alerts."""

from typing import Literal

from msgspec import Struct

Rule = Literal[
    "limit",
    "warn",
    "shift_up",
    "shift_down",
    "outlier",
    "bad_lot",
    "no_defects",
    "silent",
    "drift",
    "repaired",
]

# The other rules stay open until they resolve.
ONE_OFF_RULES: frozenset[Rule] = frozenset(
    {"shift_up", "shift_down", "outlier", "bad_lot", "drift", "repaired"}
)

GRAVEST_FIRST: tuple[Rule, ...] = (
    "limit",
    "bad_lot",
    "no_defects",
    "silent",
    "warn",
    "drift",
    "shift_up",
    "outlier",
    "shift_down",
    "repaired",
)


class Moment(Struct, frozen=True, gc=False):
    """A line's event number, and its time if the line's events have times."""

    seq: int
    ts: str | None


class Drift(Struct, frozen=True, gc=False):
    """How fast a rate is creeping up, and when it will reach the limit.

    `earliest` to `latest` is an 80% range. All three moments are null where there is no limit or
    the rate is already there, and `latest` also where the pace is too unsure to give one.
    """

    rate: float
    rise_per_event: float
    rise_per_day: float | None
    earliest: Moment | None = None
    likeliest: Moment | None = None
    latest: Moment | None = None
