"""Times as plants write them, in seconds since the epoch."""

import re
from datetime import UTC, datetime
from typing import Any

import numpy as np

from defectwatch.settings.input import NUMERIC_TIME_FORMATS, InputSettings
from defectwatch.values import Unreadable, text_of

LATEST_S = 7_258_118_400.0  # 2200-01-01

_EXCEL_EPOCH_DAYS = 25_569
_PER_SECOND = {"epoch_s": 1.0, "epoch_ms": 1e3, "epoch_us": 1e6, "epoch_ns": 1e9}
# What a bare number is, by its size. Each range but the first spans about 1970 to 2200.
NUMBER_RANGES = [
    (0, _EXCEL_EPOCH_DAYS, "epoch_s"),
    (_EXCEL_EPOCH_DAYS, 109_575, "excel"),
    (109_575, 19_000_000, "epoch_s"),  # the gap after this one holds dates such as 20270102
    (22_000_000, LATEST_S, "epoch_s"),
    (1e11, LATEST_S * 1e3, "epoch_ms"),
    (1e14, LATEST_S * 1e6, "epoch_us"),
    (1e17, LATEST_S * 1e9, "epoch_ns"),
]
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}

YEAR_LAST = re.compile(r"\b(\d\d?)([-./ ])(\d\d?)\2\d{4}", re.ASCII)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_DATE_AND_TIME = re.compile(
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?P<mark>[-./ ])(?P<second>\d\d?|[a-z]{3,9})"
    r",?(?P=mark)(?P<third>\d{1,4})"
    r"(?:(?:t|,? +)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|(?P<offset>[-+]\d\d(?::?\d\d)?))?)?",
    re.ASCII | re.IGNORECASE,
)
_NAME_THE_FORMAT = 'set ts_format in [input], such as "%d/%m/%Y %H:%M" or "epoch_ms"'


def time_of(value: object, mapping: InputSettings) -> float | None:
    """One time, or None if it is absent. A time with no zone is in UTC."""
    text = text_of(value)
    if not text:
        return None
    try:
        time_s = _time_of_text(text, mapping)
    except Unreadable:
        raise
    except (ValueError, OverflowError):
        if mapping.ts_format:
            raise Unreadable(value, f'which does not fit ts_format "{mapping.ts_format}"') from None
        raise Unreadable(value, f"not a time in a known form; {_NAME_THE_FORMAT}") from None
    if not 0 <= time_s < LATEST_S:
        raise Unreadable(value, "not between the years 1970 and 2200")
    return time_s


def _time_of_text(text: str, mapping: InputSettings) -> float:
    form = mapping.ts_format
    if form and form not in NUMERIC_TIME_FORMATS:
        try:
            return _seconds(datetime.strptime(text, form))  # noqa: DTZ007
        except ValueError:
            # A workbook's date cells arrive in ISO form, whatever the format they are shown in.
            if text[10:11] != "T":
                raise
            return _seconds(datetime.fromisoformat(text))
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        unit = form or next(
            (unit for low, high, unit in NUMBER_RANGES if low <= number < high), None
        )
        if unit is None:
            raise ValueError(text)
        return float(in_seconds(np.float64(number), unit))
    try:
        return _seconds(datetime.fromisoformat(text))
    except ValueError:
        return _seconds(datetime.fromisoformat(_as_iso(text, mapping.day_first)))


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def in_seconds(numbers: Any, unit: str) -> Any:
    if unit == "excel":
        return np.round((np.clip(numbers, 0, 1e9) - _EXCEL_EPOCH_DAYS) * 86_400, 3)
    return numbers / _PER_SECOND[unit]


def _as_iso(text: str, day_first: bool | None) -> str:
    match = _DATE_AND_TIME.fullmatch(text)
    if not match:
        raise ValueError(text)
    first, second, third = match.group("first", "second", "third")
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif len(third) != 4:
        raise ValueError(text)
    else:
        if first.isalpha() or second.isalpha():
            day_first = second.isalpha()
        elif day_first is None:
            day_first = proves_day_first(text)
        if day_first is None and int(first) != int(second):
            raise Unreadable(
                text,
                "which may have the day or the month first; "
                "set day_first = true or false, or ts_format, in [input]",
            )
        year, month, day = (third, second, first) if day_first else (third, first, second)
    hour = int(match["hour"] or 0)
    if month.lower() not in _MONTHS or (match["half"] and not 1 <= hour <= 12):
        raise ValueError(text)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    clock = f"{hour:02}{match['rest'] or ''}{match['offset'] or ''}"
    return f"{year}-{_MONTHS[month.lower()]:02}-{int(day):02}T{clock}"


def proves_day_first(text: str) -> bool | None:
    """Whether a date in digits has its day first, or None if it does not show."""
    match = YEAR_LAST.match(text)
    if not match:
        return None
    if int(match[3]) > 12:
        return False
    # Nobody writes the month first with dots.
    return True if int(match[1]) > 12 or match[2] == "." else None
