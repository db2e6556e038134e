"""A whole column of times at once, where it is all in one usual form.

These are shortcuts: `times.time_of` says what a value means, and takes what they leave.
"""

import operator
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from defectwatch.input.columns import Floats, plain_numbers
from defectwatch.input.time_numbers import LOCAL_UNITS, in_seconds, sure_ranges
from defectwatch.input.times import joined_time
from defectwatch.input.zones import LATEST_S, from_local
from defectwatch.settings.input import NUMERIC_TIME_FORMATS, InputSettings
from defectwatch.values import Unreadable

_FEW = 16  # values, which are quicker one by one than importing and calling Arrow
_ZONE_AT_END = re.compile(r":\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d(?::?\d\d)?)$")
_PLAIN_CLOCKS = re.compile(r"(?:\d\d?:[\d:.,]++(?: [AP]M)?+\|)++", re.ASCII)
_SEPARATED_FORMAT = re.compile(r"(?:%[YymdHIMSfp](?:[-./:, T]+|$))+")
_PLAIN_DATE = re.compile(
    r"(?:(?P<year>\d{4})|\d\d?)(?P<mark>[-./])\d\d?(?P=mark)(?(year)\d\d?|(?:\d{4}|(?P<short>\d\d)))"
    r"(?P<clock> \d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?(?P<half> [AP]M)?)?"
)
# Arrow's `strptime` takes more than Python's does, such as a minute of one digit.
_PATTERNS = {"Y": r"\d{4}", "y": r"\d\d", "M": r"\d\d", "S": r"[0-5]\d", "p": "[AP]M"}


def usual_times(values: Sequence[Any], mapping: InputSettings) -> Floats | None:
    """See `Columns.floats`."""
    form, zone, first = mapping.ts_format, mapping.timezone, values[0]
    if form and form not in NUMERIC_TIME_FORMATS:
        times_s = _formatted_times(values, form, zone)
    elif isinstance(first, str) and first[4:5] == "-":
        times_s = _iso_times(values, zone)
    elif isinstance(first, str) and (plain := _PLAIN_DATE.fullmatch(first)):
        form = _format_of(plain, mapping.day_first)
        times_s = _formatted_times(values, form, zone) if form else None
    else:
        times_s = _numeric_times(values, form, zone)
    if times_s is not None:
        times_s[(times_s < 0) | (times_s >= LATEST_S)] = np.nan
    return times_s


def usual_joined(dates: Sequence[Any], clocks: Sequence[Any]) -> list[str] | None:
    """`times.joined_time` of each pair, where all the times of day are plain text."""
    try:
        if not _PLAIN_CLOCKS.fullmatch("|".join(clocks) + "|"):
            return None
        starts = {date: str(joined_time([date, "0:0"]))[:-3] for date in set(dates)}
    except (TypeError, Unreadable):
        return None
    if not all(isinstance(date, str) for date in starts):
        return None
    return list(map(operator.add, map(starts.__getitem__, dates), clocks))


def _as_arrow(values: Sequence[Any]) -> Any:
    """None if they are few, or not all text."""
    if len(values) < _FEW:
        return None
    import pyarrow as pa

    try:
        return pa.array(values, pa.string(), from_pandas=False)
    except (TypeError, ValueError):
        return None


def _in_microseconds(times: Any) -> Any:
    """Since the epoch. A null becomes the most negative number, and so is out of range."""
    return times.to_numpy(zero_copy_only=False).astype("M8[us]").view(np.int64)


def _iso_times(values: Sequence[str], zone: str | None) -> Floats | None:
    if (texts := _as_arrow(values)) is None:
        return None
    import pyarrow as pa

    if "," in values[0]:
        import pyarrow.compute as pc

        texts = pc.replace_substring(texts, ",", ".")
    has_own_zone = _ZONE_AT_END.search(values[0])
    try:
        times = texts.cast(pa.timestamp("ns", "UTC" if has_own_zone else None))
    except pa.ArrowInvalid:
        return None
    return from_local(_in_microseconds(times) / 1e6, None if has_own_zone else zone)


def _numeric_times(values: Sequence[Any], unit: str | None, zone: str | None) -> Floats | None:
    numbers = plain_numbers(values, marks=".")
    if numbers is None:
        return None
    for unit_of_range, (low, high) in sure_ranges().items():
        if unit is None and low <= numbers[0] < high:
            numbers[(numbers < low) | (numbers >= high)] = np.nan
            unit = unit_of_range
    if unit is None:
        return None
    return from_local(in_seconds(numbers, unit), zone if unit in LOCAL_UNITS else None)


def _format_of(plain: re.Match[str], day_first: bool | None) -> str | None:
    if plain["year"]:
        order = "Ymd"
    elif day_first is None:
        return None
    else:
        order = "dmY" if day_first else "mdY"
    form = plain["mark"].join(f"%{letter}" for letter in order)
    if plain["short"]:
        form = form.replace("%Y", "%y")
    if plain["clock"]:
        form += " %I:%M" if plain["half"] else " %H:%M"
    extras = {"seconds": ":%S", "fraction": ".%f", "half": " %p"}
    return form + "".join(text for group, text in extras.items() if plain[group])


def _formatted_times(values: Sequence[Any], form: str, zone: str | None) -> Floats | None:
    """Some twenty times as fast as `strptime`, for a format of separated numbers."""
    letters = re.findall("%(.)", form)
    if not _SEPARATED_FORMAT.fullmatch(form) or ("I" in letters) != ("p" in letters):
        return None
    if {"H", "I"} <= set(letters) or (texts := _as_arrow(values)) is None:
        return None
    import pyarrow.compute as pc

    def pattern(part: str) -> str:
        return re.sub("%(.)", lambda match: _PATTERNS.get(match[1], r"\d\d?"), re.escape(part))

    before, has_fraction, after = form.partition("%f")
    microseconds = 0
    if has_fraction:  # which Arrow does not read
        whole = rf"^(?P<a>{pattern(before)})(?P<f>\d{{1,6}})(?P<b>{pattern(after)})$"
        start, fraction, end = pc.extract_regex(texts, whole).flatten()
        texts = pc.binary_join_element_wise(start, end, "")
        microseconds = pc.utf8_rpad(fraction.fill_null(""), 6, "0").cast("int64").to_numpy()
    else:
        texts = pc.if_else(pc.match_substring_regex(texts, f"^{pattern(form)}$"), texts, None)
    times = pc.strptime(texts, before + after, "us", error_is_null=True)
    return from_local((_in_microseconds(times) + microseconds) / 1e6, zone)
