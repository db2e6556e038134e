"""Times as plants write them, in seconds since the epoch."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from defectwatch.input.time_numbers import LOCAL_UNITS, in_seconds, meaning_of
from defectwatch.input.zones import DAY_S, LATEST_S
from defectwatch.settings.input import NUMERIC_TIME_FORMATS, InputSettings
from defectwatch.values import Unreadable, text_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}

YEAR_LAST = re.compile(r"(\d\d?)([-./ ])(\d\d?)\2(\d{4}|\d\d)(?![\d:])", re.ASCII)
_DAY_AND_CLOCK = re.compile(r"(\d{5})(?:[.,]0*)? (\d\d?:.*)", re.ASCII)
_SHARE_OF_DAY = re.compile(r"0(?:[.,]\d+)?|\d[.,]\d+e-\d+", re.ASCII | re.IGNORECASE)
_MIDNIGHT = re.compile(r"[T ](?:0?0:00(?::00(?:\.0+)?)?|12:00:00 AM)$")
_DATE_BEFORE_CLOCK = re.compile(r"^\d{4}-\d\d-\d\d[T ](?=\d\d:)", re.ASCII)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_DATE_AND_TIME = re.compile(
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?P<mark>[-./ ])(?P<second>\d\d?|[a-z]{3,9})"
    r",?(?P=mark)(?P<third>\d{1,4})"
    r"(?:(?:t|,? +)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|(?P<offset>[-+]\d\d(?::?\d\d)?))?)?",
    re.ASCII | re.IGNORECASE,
)
_OUT_OF_RANGE = "not between the years 1970 and 2200"
_NAME_THE_FORMAT = 'set ts_format in [input], such as "%d/%m/%Y %H:%M" or "epoch_ms"'


def time_of(value: object, mapping: InputSettings) -> float | None:
    """One time, or None if it is absent. In an hour that clocks repeat, it is the earlier one."""
    moment = moment_of(value, mapping)
    if moment is None:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(mapping.timezone) if mapping.timezone else UTC)
    if not 0 <= (time_s := moment.timestamp()) < LATEST_S:
        raise Unreadable(value, _OUT_OF_RANGE)
    return time_s


def moment_of(value: object, mapping: InputSettings) -> datetime | None:
    """One time as it is written: with no zone, if it is what a local clock showed."""
    text = text_of(value)
    if not text:
        return None
    try:
        moment = _moment_of_text(text, mapping)
    except Unreadable:
        raise
    except OverflowError:
        raise Unreadable(value, _OUT_OF_RANGE) from None
    except ValueError:
        if mapping.ts_format:
            raise Unreadable(value, f'which does not fit ts_format "{mapping.ts_format}"') from None
        raise Unreadable(value, f"not a time in a known form; {_NAME_THE_FORMAT}") from None
    if moment.tzinfo is None and text.upper().endswith(("Z", "UTC", "GMT")):
        return moment.replace(tzinfo=UTC)
    return moment


def joined_time(parts: Sequence[object]) -> str | None:
    """A date and a time of day as one text, also where each is a workbook's or database's own."""
    date, *rest = texts = list(map(text_of, parts))
    if not any(texts):
        return None
    if not all(texts):
        raise Unreadable(" ".join(texts).strip(), "with a part missing")
    clock = _DATE_BEFORE_CLOCK.sub("", " ".join(rest))
    if _SHARE_OF_DAY.fullmatch(clock):
        since_midnight = timedelta(seconds=round(float(clock.replace(",", ".")) * DAY_S, 3))
        clock = (_EPOCH + since_midnight).time().isoformat()
    return _MIDNIGHT.sub("", date) + ("T" if date[10:11] == "T" else " ") + clock


def _moment_of_text(text: str, mapping: InputSettings) -> datetime:
    form = mapping.ts_format
    if form and form not in NUMERIC_TIME_FORMATS:
        try:
            return datetime.strptime(text, form)  # noqa: DTZ007
        except ValueError:
            # A workbook's date cells arrive in ISO form, whatever the format they are shown in.
            if text[10:11] != "T":
                raise
            return datetime.fromisoformat(text)
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        unit = form or meaning_of(text, number)
        if isinstance(unit, datetime):
            return unit
        moment = _EPOCH + timedelta(seconds=float(in_seconds(np.float64(number), unit)))
        return moment.replace(tzinfo=None) if unit in LOCAL_UNITS else moment
    if match := _DAY_AND_CLOCK.fullmatch(text):
        text = f"{_moment_of_text(match[1], mapping).date()} {match[2]}"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return datetime.fromisoformat(_as_iso(text, mapping.day_first))


def _as_iso(text: str, day_first: bool | None) -> str:
    match = _DATE_AND_TIME.fullmatch(text)
    if not match:
        raise ValueError(text)
    first, second, third = match.group("first", "second", "third")
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif len(third) not in (2, 4):
        raise ValueError(text)
    else:
        if first.isalpha() or second.isalpha():
            day_first = second.isalpha()
        elif day_first is None:
            day_first = next(iter(day_first_proofs([text])), None)
        if day_first is None and (int(first) != int(second) or len(third) == 2):
            raise Unreadable(
                text,
                f"which may have the day{', the year' * (len(third) == 2)} or the month first; "
                "set day_first = true or false, or ts_format, in [input]",
            )
        year, month, day = (third, second, first) if day_first else (third, first, second)
        if len(year) == 2:
            year = ("19" if year >= "69" else "20") + year  # as `strptime` has it
    hour = int(match["hour"] or 0)
    if month.lower() not in _MONTHS or (match["half"] and not 1 <= hour <= 12):
        raise ValueError(text)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    clock = f"{hour:02}{match['rest'] or ''}{match['offset'] or ''}"
    return f"{year}-{_MONTHS[month.lower()]:02}-{int(day):02}T{clock}"


def day_first_proofs(texts: Collection[str]) -> set[bool]:
    """What these dates in digits show: that the day is first, that it is not, both or neither."""
    dates = [match.groups() for match in map(YEAR_LAST.match, texts) if match]
    # 14/01/27 may start with its year, unless that changes more often than its end does.
    # An end of 01 may be the first of each month.
    starts_with_day = len({date[0] for date in dates}) > len({date[3] for date in dates}) + 1
    proofs = set()
    # Nobody writes the month first with dots.
    for first, mark, second, year in dates:
        if int(second) > 12:
            proofs.add(False)
        elif mark == "." or (
            int(first) > 12 and (len(year) == 4 or (starts_with_day and year != "01"))
        ):
            proofs.add(True)
    return proofs
