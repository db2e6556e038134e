"""Numbers as plants write them: with either decimal mark, and marks between thousands."""

import math
import re
import unicodedata

from defectwatch.limits import MAX_COUNT
from defectwatch.values import Nested, Unreadable, text_of

MIN_EXPOSURE = 1e-12

_OTHER_MARK = {".": ",", ",": "."}
_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_GROUPED_NUMBER = re.compile(
    r"(?P<whole>[-+]?[1-9]\d{0,2}(?P<group>[., '\u2019])\d{3}(?:(?P=group)\d{3})*)"
    r"(?:(?!(?P=group))(?P<mark>[.,])(?P<fraction>\d+))?",
    re.ASCII,
)
# Padded, or else starting as the bytes of a positive number do.
_BASE64 = re.compile(r"[A-Za-z0-9+/]{2,30}==?|[A-D][A-Za-z0-9+/]{3}")
_IF_CONNECT_DECIMAL = (
    "if it is a Kafka Connect decimal, set decimal.format=NUMERIC on the JSON converter, "
    "or decimal.handling.mode=string in Debezium"
)


def doubtful_mark_of(text: str) -> str | None:
    """The mark in a number such as 1,234, which may stand for decimals or for thousands."""
    return match[1] if (match := _EITHER_MARK.fullmatch(text.strip())) else None


def decimal_mark_of(text: str) -> str | None:
    """The decimal mark that this number proves its writer to use, if it proves one."""
    text = unicodedata.normalize("NFKC", text).strip()
    if _EITHER_MARK.fullmatch(text):
        return None
    if _PLAIN_NUMBER.fullmatch(text):
        return next((mark for mark in ".," if mark in text), None)
    if match := _GROUPED_NUMBER.fullmatch(text):
        return match["mark"] or _OTHER_MARK.get(match["group"])
    return None


def number_of(value: object, decimal: str | None) -> float | None:
    """A finite number, or None if absent. `decimal` settles text such as 1,234."""
    if isinstance(value, int | float):
        if not abs(value) < 1e300:
            raise Unreadable(value, "not a finite number")
        return float(value)
    if isinstance(value, Nested) and value.json.startswith('{"scale":'):
        raise Unreadable(value, f"not a number; {_IF_CONNECT_DECIMAL}")
    text = unicodedata.normalize("NFKC", text_of(value))
    if not text:
        return None
    if either := _EITHER_MARK.fullmatch(text):
        if decimal is None:
            raise Unreadable(
                value,
                f'where "{either[1]}" may mark decimals or thousands; '
                'set decimal = "." or decimal = "," in [input]',
            )
        number = float(text.replace(either[1], "." if either[1] == decimal else ""))
    elif _PLAIN_NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
    elif match := _GROUPED_NUMBER.fullmatch(text):
        number = float(f"{match['whole'].replace(match['group'], '')}.{match['fraction'] or 0}")
    elif _BASE64.fullmatch(text):
        raise Unreadable(value, f"not a number; {_IF_CONNECT_DECIMAL}")
    else:
        raise Unreadable(value, "not a number")
    if not math.isfinite(number):
        raise Unreadable(value, "not a finite number")
    return number


def amount_of(
    value: object, decimal: str | None, *, whole: bool, rollover: int | None = None
) -> float | None:
    """A count or an exposure. The values of a message's several units are added up."""
    if isinstance(value, tuple):
        parts = [amount_of(part, decimal, whole=whole, rollover=rollover) for part in value]
        if None in parts:
            raise Unreadable(value, "with a unit's value missing")
        value = math.fsum(part or 0 for part in parts)
    number = number_of(value, decimal)
    if number is None:
        return None
    if rollover and number > rollover:
        number = _signed(value, number, rollover)
    if number < -(rollover or 0) / 2:  # a signed counter wraps round to negative numbers
        raise Unreadable(value, "which is negative")
    if number > MAX_COUNT:
        raise Unreadable(value, f"above the limit of {MAX_COUNT:,}")
    if whole and number % 1:
        raise Unreadable(value, "not a whole number")
    if 0 < number < MIN_EXPOSURE:
        raise Unreadable(value, f"below the limit of {MIN_EXPOSURE}")
    return number


def _signed(value: object, number: float, rollover: int) -> float:
    """Gateways carry a signed counter in a wider, unsigned field, where -1 shows as 2**32 - 1."""
    is_binary = rollover & rollover - 1 == 0
    text = text_of(value)
    exact = int(text) if text.isdecimal() else number  # 64 bits do not fit a float
    for span in (2**16, 2**32, 2**64):
        if is_binary and span - rollover // 2 <= exact < span:
            return float(exact - span)
    return number
