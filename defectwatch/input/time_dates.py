"""A date with no time of day names a plant's day, whose midnight a night shift gives to another."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from defectwatch.input.times import moment_of
from defectwatch.settings.input import InputSettings
from defectwatch.settings.plant import PlantSettings
from defectwatch.values import Unreadable, text_of, word_of

_SERIAL = re.compile(r"\d{1,5}(?:[.,]0*)?", re.ASCII)
_HOUR_IN_FORMAT = re.compile("%[HIXc]")
_MOST_DIGITS = 8


def date_of(value: object, mapping: InputSettings, of_dates: bool | None) -> date | None:
    """The day that a value names, if it has no time of day.

    A workbook's cell or a serial number cannot say whether it is a date or a midnight. `of_dates`
    is what its column shows, where that is known.
    """
    moment = moment_of(value, mapping)
    if moment is None or moment.tzinfo or moment.time() != time():
        return None
    text = text_of(value)
    if of_dates:
        is_date = True
    elif ":" in text or _HOUR_IN_FORMAT.search(mapping.ts_format or ""):
        is_date = False
    elif _SERIAL.fullmatch(text):
        is_date = of_dates is not False
    else:
        is_date = sum(map(str.isdigit, text)) <= _MOST_DIGITS
    return moment.date() if is_date else None


def has_a_time_of_day(values: Iterable[object], mapping: InputSettings) -> bool:
    for value in values:
        with suppress(Unreadable):
            if (moment := moment_of(value, mapping)) and moment.time() != time():
                return True
    return False


def first_shift_s(day: date, plant: PlantSettings) -> float:
    midnight = datetime.combine(day, time(), ZoneInfo(plant.timezone or "UTC"))
    return (midnight + timedelta(minutes=plant.shift_hours()[0].start_min)).timestamp()


def shift_clocks(mapping: InputSettings) -> dict[str, str]:
    """When each shift begins, by its name as a word. They are only known by the plant's clocks."""
    plant = mapping.plant
    if plant is None or (plant.timezone or "UTC") != (mapping.timezone or "UTC"):
        return {}
    return {
        word_of(name): f"{start_min // 60:02}:{start_min % 60:02}"
        for start_min, _, name in plant.shift_hours()
    }
