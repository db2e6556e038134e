"""Rates, durations and times as people write and read them."""

import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal

Model = Literal["beta", "gamma"]
PriorSpec = str | dict[str, float]  # a prior's name, or the numbers that state it

_QUANTITY = re.compile(r"\s*(\d+\.?\d*(?:e[-+]?\d{1,3})?|\.\d+)\s*([a-z%]*)\s*", re.IGNORECASE)
_RATE_UNITS = {"": Decimal(1), "%": Decimal("1e-2"), "ppm": Decimal("1e-6")}
_SECONDS = {"s": Decimal(1), "m": Decimal(60), "h": Decimal(3600), "d": Decimal(86400)}


def _parse(text: str, units: dict[str, Decimal], expected: str) -> float:
    match = _QUANTITY.fullmatch(text)
    if match and (unit := units.get(match[2].lower())):
        # In decimal, so that 0.2% is the very same float as 0.002.
        value = float(Decimal(match[1]) * unit)
        if math.isfinite(value):
            return value
    raise ValueError(f"{text!r} is not {expected}")


def parse_rate(text: str) -> float:
    return _parse(text, _RATE_UNITS, "a rate: write it like 0.002, 0.2% or 2000ppm")


def parse_duration_s(text: str) -> float:
    return _parse(text, _SECONDS, "a duration: write it like 90s, 10m, 8h or 2d")


def format_number(value: float, digits: int = 2) -> str:
    """Round to `digits` significant digits, but keep every digit before the point."""
    if value == 0:
        return "0"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def format_rate(value: float, model: Model, *, like: float | None = None, digits: int = 2) -> str:
    """A fraction in % or ppm, or a Gamma rate as a plain number.

    `like` picks the unit, so that the numbers in one sentence can share it.
    """
    if model == "gamma":
        return format_number(value, digits + 1)
    if 0 < (value if like is None else like) < 0.001:
        return f"{format_number(value * 1e6, digits)} ppm"
    return f"{format_number(value * 100, digits + (value >= 0.1))}%"


def format_duration(duration_s: float) -> str:
    for unit, length_s in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if duration_s % length_s == 0:
            return f"{duration_s / length_s:g} {unit}{'s' * (duration_s > length_s)}"
    return f"{duration_s:g} s"


def format_time(time_s: float) -> str | None:
    """RFC 3339 in UTC, or None for NaN, which stands for an event without a time."""
    if math.isnan(time_s):
        return None
    return datetime.fromtimestamp(time_s, UTC).isoformat().replace("+00:00", "Z")


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot forge a log line or move a cursor."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
