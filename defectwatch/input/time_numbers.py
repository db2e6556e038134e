"""What a bare number in a time field stands for."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from defectwatch.input.zones import DAY_S
from defectwatch.values import Unreadable

LOCAL_UNITS = ("excel", "epoch_days")  # days on the calendar; the others count from a moment

_YEARS = range(1990, 2060)  # what a number may stand for without `ts_format`
_FIRST_S, _LAST_S = 631_152_000, 2_840_140_800
_EXCEL_EPOCH_DAYS = 25_569
_PER_SECOND = {"epoch_s": 1.0, "epoch_ms": 1e3, "epoch_us": 1e6, "epoch_ns": 1e9}
_RANGES = {unit: (_FIRST_S * per, _LAST_S * per) for unit, per in _PER_SECOND.items()}
_RANGES["excel"] = (_FIRST_S / DAY_S + _EXCEL_EPOCH_DAYS, _LAST_S / DAY_S + _EXCEL_EPOCH_DAYS)

# Dates run together, by their number of digits.
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 17: "%Y%m%d%H%M%S%f"}
# These are never chosen, but put another reading in doubt. Only from 2020, which leaves every
# epoch time up to 2033 beyond doubt.
_RIVALS = {
    10: ["%y%m%d%H%M", "%Y%m%d%H"],
    12: ["%y%m%d%H%M%S"],
    16: ["%Y%m%d%H%M%S%f"],
}
_RIVAL_YEARS = range(2020, _YEARS.stop)
_RIVALS_FROM_S = 2e9


def in_seconds(numbers: Any, unit: str) -> Any:
    """Since the epoch; for `LOCAL_UNITS`, as the local clock shows them."""
    if unit in LOCAL_UNITS:
        days = np.clip(numbers, -1, 1e9) - (_EXCEL_EPOCH_DAYS if unit == "excel" else 0)
        return np.round(days * DAY_S, 3)
    fraction, whole = np.modf(np.clip(numbers / _PER_SECOND[unit], -1, 1e11))
    return (whole * 1e6 + np.rint(fraction * 1e6)) / 1e6  # to the microsecond, as a `datetime` is


def sure_ranges() -> dict[str, tuple[float, float]]:
    """For each unit, the numbers that `meaning_of` takes for it whatever their digits."""
    return {
        unit: (low, _RIVALS_FROM_S * _PER_SECOND[unit] if unit in ("epoch_s", "epoch_us") else high)
        for unit, (low, high) in _RANGES.items()
    }


def meaning_of(text: str, number: float) -> str | datetime:
    """The number's unit, or the date that its digits spell, if just one of them is plausible."""
    digits = text.replace(",", ".").partition(".")[0]
    found: list[str | datetime] = [u for u, (low, high) in _RANGES.items() if low <= number < high]
    if text == digits and (date := _spelled(digits, _COMPACT.get(len(digits), ""), _YEARS)):
        found.append(date)
    rivals = [
        form
        for form in _RIVALS.get(len(digits), [])
        if text == digits and _spelled(digits, form, _RIVAL_YEARS)
    ]
    if len(found) == 1 and not rivals:
        return found[0]
    if _FIRST_S <= number * DAY_S < _LAST_S:
        advice = 'if it is days since 1970, set ts_format = "epoch_days" in [input]'
    else:
        likely = [*rivals, *(unit for unit in found if isinstance(unit, str))]
        examples = " or ".join(f'"{form}"' for form in likely or ["epoch_s", "%y%m%d"])
        advice = f"set ts_format in [input], such as {examples}"
    shown = int(text) if text.isdigit() and len(text) < 30 else number
    raise Unreadable(shown, f"a number that is not plainly a time; {advice}")


def _spelled(digits: str, form: str, years: range) -> datetime | None:
    with suppress(ValueError):
        date = datetime.strptime(digits, form)  # noqa: DTZ007
        # `strptime` also takes a month or an hour of one digit.
        if date.year in years and date.strftime(form).startswith(digits):
            return date
    return None
