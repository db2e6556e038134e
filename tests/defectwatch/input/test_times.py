from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from defectwatch.input.time_columns import usual_times
from defectwatch.input.times import time_of
from defectwatch.values import Unreadable
from tests.reading import mapping

MOMENT_S = datetime(2027, 1, 13, 15, 0, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("value", "settings"),
    [
        ("2027-01-13T15:00:00Z", {}),
        ("2027-01-13t15:00:00z", {}),
        ("2027-01-13 20:30:00+05:30", {}),
        ("2027-01-13 15:00", {}),
        ("2027/01/13 15:00:00", {}),
        ("13.01.2027 15:00", {}),
        ("1/13/2027 3:00:00 PM", {}),
        ("13 Jan 2027 15:00", {}),
        ("January 13, 2027 3:00 pm", {}),
        (1_799_852_400, {}),
        ("1799852400000", {}),
        (1_799_852_400 * 10**6, {}),
        (1_799_852_400 * 10**9, {}),
        (46_400.625, {}),
        (202701131500, {}),
        ("20270113150000", {}),
        ("20270113150000000", {}),
        ("1/13/27 15:00", {}),
        ("13.01.27 15:00", {}),
        ("13-Jan-27 15:00", {}),
        ("13/01/27 15:00", {"day_first": True}),
        (20831.625, {"ts_format": "epoch_days"}),
        ("2027-01-13 09:00", {"timezone": "America/Chicago"}),
        ("2027-01-13 15:00Z", {"timezone": "America/Chicago"}),
        (1_799_852_400, {"timezone": "America/Chicago"}),
        ("13 Jan 2027 15:00 UTC", {"timezone": "America/Chicago"}),
        ("130127 1500Z", {"timezone": "America/Chicago", "ts_format": "%d%m%y %H%MZ"}),
        (46_400.375, {"timezone": "America/Chicago"}),
        ("270113 15", {"ts_format": "%y%m%d %H"}),
        (2027011315, {"ts_format": "%Y%m%d%H"}),
    ],
)
def test_spellings_of_one_time(value, settings):
    assert time_of(value, mapping(**settings)) == MOMENT_S


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ("01/02/2027", "day_first"),
        ("01/02/27", "day_first"),
        ("14/01/27", "day_first"),
        (0, "epoch_s"),
        (86_400, "ts_format"),
        (270113, "ts_format"),
        (2701131500, "%y%m%d%H%M"),
        (2027011315, "%Y%m%d%H"),
        (270113150000, "%y%m%d%H%M%S"),
        (201201131500, "%y%m%d%H%M%S"),
        (2027011315000000, "ts_format"),
        (20831, "epoch_days"),
        ("2027-02-30", "ts_format"),
        ("13 Marble 2027", "ts_format"),
        ("1/13/2027 15:00 AM", "ts_format"),
    ],
)
def test_doubtful_times_name_the_setting(value, advice):
    with pytest.raises(Unreadable, match=advice):
        time_of(value, mapping())


def test_day_first_settles_a_date():
    assert time_of("01/02/2027", mapping(day_first=True)) == time_of("2027-02-01", mapping())
    assert time_of("01/02/2027", mapping(day_first=False)) == time_of("2027-01-02", mapping())


EAST = timezone(timedelta(hours=5, minutes=30))
FORMS = [
    ({}, lambda t: f"{t:%Y-%m-%dT%H:%M:%SZ}"),
    ({}, lambda t: f"{t:%Y-%m-%d %H:%M:%S.%f}"),
    ({}, lambda t: f"{t:%Y-%m-%dT%H:%M:%S.%f}9+01:00"),
    ({}, lambda t: f"{t:%Y-%m-%dT%H:%M:%S}+0{t.day % 3}:00"),
    ({}, lambda t: t.astimezone(EAST).isoformat(timespec="milliseconds")),
    ({}, lambda t: f"{t:%Y-%m-%d %H:%M:%S,%f}"),
    ({}, lambda t: f"{t:%Y-%m-%d %H:%M:%S}+01"),
    ({}, lambda t: f"{t:%Y-%m-%d}"),
    ({}, lambda t: f"{t:%Y/%m/%d %H:%M}"),
    ({}, lambda t: int(t.timestamp() * 1000)),
    ({}, lambda t: str(t.timestamp())),
    ({"ts_format": "excel"}, lambda t: t.timestamp() / 86400 + 25569),
    ({"day_first": True}, lambda t: f"{t:%d.%m.%Y %H:%M:%S.%f}"[:-3]),
    ({"day_first": False}, lambda t: f"{t.month}/{t.day}/{t:%Y %I:%M:%S %p}"),
    ({"ts_format": "%d/%m/%Y %H:%M:%S"}, lambda t: f"{t:%d/%m/%Y %H:%M:%S}"),
    ({"day_first": False}, lambda t: f"{t.month}/{t.day}/{t:%y %H:%M}"),
    ({"timezone": "Europe/Berlin"}, lambda t: f"{t:%Y-%m-%d %H:%M:%S}"),
    ({"timezone": "Europe/Berlin"}, lambda t: f"{t:%Y-%m-%dT%H:%M:%SZ}"),
    ({"timezone": "Australia/Lord_Howe"}, lambda t: f"{t:%Y/%m/%d %H:%M}"),
    ({"timezone": "America/Chicago"}, lambda t: t.timestamp() // 60 / 1440 + 25569),
    ({"timezone": "America/Chicago"}, lambda t: int(t.timestamp())),
]
moments = st.datetimes(datetime(1990, 1, 1), datetime(2033, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@pytest.mark.parametrize(("settings", "spell"), FORMS)
@given(first=moments, slip=st.tuples(st.integers(0, 30), st.sampled_from("0139- ")))
def test_a_column_at_once_agrees_with_one_by_one(settings, spell, first, slip):
    values = [spell(first + timedelta(seconds=100_003.25 * i)) for i in range(20)]
    settings = mapping(**settings)
    assert usual_times(values, settings).tolist() == [time_of(v, settings) for v in values]

    at, char = slip
    values[-1] = str(values[-1])[:at] + char + str(values[-1])[at + 1 :]
    times_s = usual_times(values, settings)
    if times_s is not None and not np.isnan(times_s[-1]):
        assert times_s[-1] == time_of(values[-1], settings)
