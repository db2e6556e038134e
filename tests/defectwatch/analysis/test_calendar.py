from datetime import date, datetime
from itertools import pairwise

import numpy as np
import pytest

from defectwatch.analysis.calendar import ALL_TIME, Calendar
from defectwatch.errors import ReportError
from defectwatch.settings.plant import PlantSettings

SHIFTS = {"early": "06:00-14:00", "late": "14:00-22:00", "night": "22:00-06:00"}
CHICAGO = Calendar(PlantSettings(timezone="America/Chicago", shifts=SHIFTS))
WEEKDAYS = Calendar(PlantSettings(shifts=SHIFTS, days="mon-fri"))


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


def edges(period):
    return period.start_s, period.end_s


@pytest.mark.parametrize(
    ("day", "hours"), [("2027-03-13", 7), ("2027-11-06", 9), ("2027-06-01", 8)]
)
def test_a_night_is_as_long_as_the_clocks_make_it(day, hours):
    night = CHICAGO.shifts_on(date.fromisoformat(day))[2]
    assert (night.name, night.end_s - night.start_s) == ("night", hours * 3600)


def test_a_month_ends_with_the_night_that_began_in_it():
    march = CHICAGO.period(month="2027-03", now_s=0)
    assert edges(march) == (at("2027-03-01T06:00-06:00"), at("2027-04-01T06:00-05:00"))
    assert edges(march.before) == (at("2027-02-01T06:00-06:00"), march.start_s)
    # No shift begins on Sunday 28 February, and Wednesday 31 March has a night.
    march = WEEKDAYS.period(month="2027-03", now_s=0)
    assert edges(march) == (at("2027-03-01T00:00Z"), at("2027-04-01T06:00Z"))


def test_a_week_has_its_iso_year():
    week = Calendar(PlantSettings()).period(week="2026-W53", now_s=0)
    assert edges(week) == (at("2026-12-28T00:00Z"), at("2027-01-04T00:00Z"))
    assert week.before.name == "2026-W52"


@pytest.mark.parametrize(
    "zone", ["America/Chicago", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu"]
)
def test_shifts_whose_edges_the_clocks_skip_or_repeat_still_fill_the_year(zone):
    shifts = {"a": "00:30-01:30", "b": "01:30-02:15", "c": "02:15-03:00", "d": "03:00-00:30"}
    calendar = Calendar(PlantSettings(timezone=zone, shifts=shifts))
    year = calendar.shifts_between(at("2027-01-01T00:00Z"), at("2028-01-01T00:00Z"))
    assert all(a.start_s < a.end_s == b.start_s for a, b in pairwise(year))
    quarters = np.arange(year[0].start_s // 900, year[-1].end_s // 900)
    lengths = [(shift.end_s - shift.start_s) // 900 for shift in year]
    days, places = calendar.places(quarters)
    assert (days == np.repeat([shift.day.toordinal() for shift in year], lengths)).all()
    assert (places == np.repeat([" abcd".index(shift.name) for shift in year], lengths)).all()


@pytest.mark.parametrize(
    ("asked", "name", "before"),
    [
        ({"shift": "last"}, "night shift of 2027-01-01", "late shift of 2027-01-01"),
        ({"shift": "current"}, "early shift of 2027-01-04", "night shift of 2027-01-01"),
        ({"shift": "early"}, "early shift of 2027-01-01", "early shift of 2026-12-31"),
        ({"day": "last"}, "2027-01-01", "2026-12-31"),
        ({"week": "current"}, "2027-W01", "2026-W53"),
        ({"month": "last", "shift": "late"}, "2026-12, late shift", "2026-11, late shift"),
        (
            {"from_": "2027-01-01", "to": "2027-04-01"},
            "from 2027-01-01 00:00 to 2027-04-01 00:00",
            "from 2026-10-01 00:00 to 2027-01-01 00:00",
        ),
        (
            {"from_": "2027-01-04T06:00"},
            "from 2027-01-04 06:00",
            "from 2027-01-04 04:45 to 2027-01-04 06:00",
        ),
    ],
)
def test_periods_on_a_monday_morning(asked, name, before):
    period = WEEKDAYS.period(**asked, now_s=at("2027-01-04T07:05Z"))
    assert (period.name, period.before.name) == (name, before)


def test_the_last_of_an_old_file_is_that_of_its_last_row():
    times = {"now_s": at("2027-01-04T07:05Z"), "latest_s": at("2026-10-01T03:00Z")}
    assert WEEKDAYS.period(shift="last", **times).name == "night shift of 2026-09-30"
    assert WEEKDAYS.period(month="last", **times).name == "2026-09"


def test_a_plant_without_shifts_has_one_the_day():
    shift = Calendar(PlantSettings()).last_shift(at("2027-01-04T00:00Z"))
    assert shift == ("day", date(2027, 1, 3), at("2027-01-03T00:00Z"), at("2027-01-04T00:00Z"))


def test_from_and_to_are_instants_in_the_plants_zone_unless_they_have_their_own():
    period = CHICAGO.period(from_="2027-03-14", to="2027-03-15T00:00Z", now_s=0)
    assert edges(period) == (at("2027-03-14T00:00-06:00"), at("2027-03-15T00:00Z"))
    assert CHICAGO.period(now_s=0) == ALL_TIME


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"shift": "nite"}, "there are last, current, early, late, night"),
        ({"month": "March"}, "like 2027-03, or as last or current"),
        ({"month": "2027-13"}, "like 2027-03"),
        ({"month": "0001-01"}, "like 2027-03"),
        ({"week": "2027-W53"}, "like 2027-W13"),
        ({"day": "2027-W01-1"}, "like 2027-03-31"),
        ({"from_": "yesterday"}, "like 2027-03-01, 2027-03-01T06:00"),
        ({"to": "9999-12-31"}, "in a year from 1970 to 2199"),
        ({"to": "2027-03-01T06:05"}, "use 2027-03-01T06:00:00-06:00 or 2027-03-01T06:15:00-06:00"),
        ({"from_": "2027-03-01T06:00:00.5"}, "by the quarter hour"),
        ({"from_": "2027-03-01", "to": "2027-03-01"}, "must be later"),
        ({"month": "2027-03", "to": "2027-03-09"}, "only one period"),
        ({"month": "2027-03", "shift": "last"}, "only one period"),
    ],
)
def test_a_bad_period_is_told_what_it_could_be(asked, said):
    with pytest.raises(ReportError, match=said):
        CHICAGO.period(**asked, now_s=at("2027-01-04T07:05Z"))
