"""Turns what people type after `estimate` into numbers."""

import math
import re

from click import BadParameter

from defectwatch.limits import MAX_COUNT
from defectwatch.units import PriorSpec, parse_rate

_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_PRIOR_NAMES = ("reference", "flat", "approximate")
# Beyond these, a posterior can be narrower than the spacing of floats.
_SMALLEST, _LARGEST = 1e-18, 1e18


def number(text: str) -> float:
    try:
        value = float(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise BadParameter(f"{text!r} is not a number: write it like 12.5, 20,000 or 2e4")
    return _within_range(value)


def size(text: str) -> float:
    if not 0 <= (value := number(text)) <= MAX_COUNT * 1000:
        raise BadParameter(f"{text} is not from 0 to {MAX_COUNT * 1000:.0e}")
    return value


def count(text: str) -> int:
    if not (value := size(text)).is_integer():
        raise BadParameter(f"{text} is not a whole number")
    return int(value)


def rate(text: str) -> float:
    """0.002, 0.2% or 2000ppm. It may be negative, as a measured quantity can be."""
    text = text.strip()
    try:
        value = -parse_rate(text[1:]) if text.startswith("-") else parse_rate(text)
    except ValueError as error:
        raise BadParameter(str(error)) from error
    return _within_range(value)


def level(text: str) -> float:
    if not 0.5 <= (value := rate(text)) <= 0.999999:
        raise BadParameter(f"{text} is not from 50% to 99.9999%: write it like 0.95 or 95%")
    return value


def prior(text: str) -> PriorSpec:
    """A prior's name, or its numbers as in the settings, with or without the braces."""
    if (name := text.strip().lower()) in _PRIOR_NAMES:
        return name
    numbers = {}
    for pair in text.strip("{} ").split(","):
        key, equals, value = (part.strip("\"' ") for part in pair.partition("="))
        if not equals:
            raise BadParameter(
                f"{text!r} is not a prior: write it like mean=1%,sd=0.5% or "
                "lower=20ppm,upper=400ppm,level=90%"
            )
        if key.lower() in numbers:
            raise BadParameter(f"{key} is given twice")
        numbers[key.lower()] = rate(value)
    return numbers


def _within_range(value: float) -> float:
    if value and not _SMALLEST <= abs(value) <= _LARGEST:
        raise BadParameter(f"the size of {value:g} is not from {_SMALLEST:g} to {_LARGEST:g}")
    return value
