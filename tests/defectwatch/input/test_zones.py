from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from defectwatch.errors import SettingsError
from defectwatch.input.zones import from_local, repeated_after_s
from defectwatch.settings.load import parse_settings
from defectwatch.units import format_time
from tests.reading import read, read_file

ZONES = ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca", "UTC"]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("year", [2026, 2045])
def test_every_half_hour_of_a_year_agrees_with_zoneinfo(zone, year):
    shown = np.arange(f"{year}", f"{year + 1}", 1800, "M8[s]")
    moments = [moment.replace(tzinfo=ZoneInfo(zone)) for moment in shown.tolist()]
    first = np.array([moment.timestamp() for moment in moments])
    second = np.array([moment.replace(fold=1).timestamp() for moment in moments])
    assert from_local(shown.astype(float), zone).tolist() == first.tolist()
    assert repeated_after_s(first, zone).tolist() == np.maximum(second - first, 0).tolist()


@pytest.mark.parametrize("copies", [1, 20])
def test_only_a_local_time_of_the_repeated_hour_is_in_doubt(copies):
    def or_later_s(ts, **more):
        message = {"line": "a", "result": "ok", "ts": ts} | more
        events, _ = read([message] * copies, timezone="America/Chicago")
        assert events.dated is None
        return format_time(events.time_s[0])[11:16], (
            events.or_later_s is not None and events.or_later_s[0]
        )

    assert or_later_s("2026-11-01 01:30") == ("06:30", 3600)
    assert or_later_s("2026-11-01 02:00") == ("08:00", 0)
    assert or_later_s("2026-11-01T06:30:00Z") == or_later_s(1_793_514_600) == ("06:30", 0)
    assert or_later_s("2026-11-01 01:30", **{"$later": True}) == ("07:30", 0)


def test_the_plant_s_zone_is_that_of_each_input_that_names_none():
    topics = {"x": {}, "y": {"timezone": "UTC"}}
    mapping = parse_settings(
        {"plant": {"timezone": "Asia/Tokyo"}, "input": {"topics": topics}}
    ).input
    assert [mapping.for_topic(name).timezone for name in (None, "x", "y")] == [
        "Asia/Tokyo",
        "Asia/Tokyo",
        "UTC",
    ]


@pytest.mark.parametrize("table", ["plant", "input"])
@pytest.mark.parametrize("name", ["Berlin", "", "Europe", "../x", "+01:00"])
def test_an_unknown_zone_is_refused(table, name):
    with pytest.raises(SettingsError, match=f"{table}: timezone must be"):
        parse_settings({table: {"timezone": name}})


@pytest.mark.parametrize(
    ("day", "clock", "settings"),
    [
        ("2027-01-13", "06:00:00.000", {}),
        ("13.01.2027", "6:00", {}),
        ("1/13/27", "6:00 AM", {}),
        ("1/13/2027 12:00:00 AM", "1899-12-30 06:00:00", {}),
        (20270113, "060000", {}),
        (46_400, 0.25, {}),
        (20_831, "06:00", {"ts_format": "epoch_days"}),
        ("270113", "0600", {"ts_format": "%y%m%d %H%M"}),
    ],
)
def test_a_date_and_a_time_of_day_are_joined(day, clock, settings):
    message = {"line": "a", "result": "ok", "d": day, "t": clock}
    for odd in ([], [message | {"t": {}}]):  # which takes the column off its shortcut
        messages = [message] * 20 + odd
        events, _ = read(messages, ts=["d", "t"], timezone="Europe/Berlin", **settings)
        assert list(map(format_time, events.time_s)) == ["2027-01-13T05:00:00Z"] * 20


@pytest.mark.parametrize("clock", ["", 60000, 1, "25:00"])
def test_a_missing_or_doubtful_time_of_day_is_rejected(clock):
    messages = [{"line": "a", "result": "ok", "d": "2027-01-13", "t": clock}]
    events, [problem] = read([*messages, {"line": "a", "result": "ok"}], ts=["d", "t"])
    assert (problem.reason[:10], events.dated.tolist()) == ("`d + t` is", [False])


def test_a_workbook_s_dates_are_local(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["line", "result", "day", "clock", "both"])
    book.active.append(["a", "ok", date(2027, 7, 1), time(8, 30), datetime(2027, 7, 1, 8, 30)])  # noqa: DTZ001
    book.save(tmp_path / "a.xlsx")
    for ts in ("both", ["day", "clock"]):
        events, _ = read_file(tmp_path / "a.xlsx", ts=ts, timezone="Europe/Berlin")
        assert events[0][3] == "2027-07-01T06:30:00Z"


@pytest.mark.parametrize(
    ("ts", "expected"),
    [("zoned", "08:30"), ("local", "06:30"), (["day", "clock"], "06:30"), ("day", "22:00")],
)
def test_parquet_s_times_are_local_unless_they_have_a_zone(tmp_path, ts, expected):
    moment = datetime(2027, 7, 1, 8, 30)  # noqa: DTZ001
    table = {
        "zoned": pa.array([moment] * 20, pa.timestamp("ms", "Asia/Tokyo")),
        "local": [moment] * 20,
        "day": [moment.date()] * 20,
        "clock": [moment.time()] * 20,
        "result": ["ok"] * 20,
    }
    parquet.write_table(pa.table(table), tmp_path / "a.parquet")
    events, _ = read_file(tmp_path / "a.parquet", default_line="a", ts=ts, timezone="Europe/Berlin")
    assert {event[3][11:16] for event in events} == {expected}
