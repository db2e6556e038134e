"""The rules that raise alerts, and what some of them add to their alerts."""

from typing import Literal

from msgspec import Struct

Rule = Literal[
    "limit", "warn", "shift_up", "shift_down", "outlier", "bad_lot", "no_defects", "silent"
]

# The other rules stay open until they resolve.
ONE_OFF_RULES: frozenset[Rule] = frozenset({"shift_up", "shift_down", "outlier", "bad_lot"})

GRAVEST_FIRST: tuple[Rule, ...] = (
    "limit",
    "bad_lot",
    "no_defects",
    "silent",
    "warn",
    "shift_up",
    "outlier",
    "shift_down",
)


class Drift(Struct, frozen=True, gc=False):
    """How fast a rate is creeping up, and when it will reach the limit."""
