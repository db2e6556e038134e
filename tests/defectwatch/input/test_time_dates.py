"""Rows with a date and no time of day, in a plant whose night shift runs over midnight."""

import json
from datetime import date, datetime, timedelta

import openpyxl
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from defectwatch.errors import SettingsError
from defectwatch.settings.load import parse_settings
from tests.harness.worker import Worker
from tests.reading import read, read_file, records, run

SHIFTS = {"1": "06:00-14:00", "2": "14:00-22:00", "Night": "22:00-06:00"}
PLANT = {"timezone": "Europe/Berlin", "shifts": SHIFTS}
SETTINGS = {"timezone": "Europe/Berlin", "plant": PLANT, "default_line": "a"}
TOML = """
[plant]
timezone = "Europe/Berlin"
shifts = { early = "06:00-14:00", late = "14:00-22:00", night = "22:00-06:00" }
"""
MIDNIGHT, FIRST_SHIFT = "2027-02-28T23:00", "2027-03-01T05:00"


def seconds(in_utc):
    return datetime.fromisoformat(f"{in_utc}Z").timestamp()


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(
    ("ts", "settings", "expected"),
    [
        *((ts, {}, FIRST_SHIFT) for ts in ("2027-03-01", "2027/03/01", "1.3.2027", "1 Mar 2027")),
        *((ts, {}, FIRST_SHIFT) for ts in (20270301, 46447, 46447.0, "46447,00")),
        ("01/03/27", {"ts_format": "%d/%m/%y"}, FIRST_SHIFT),
        (20878, {"ts_format": "epoch_days"}, FIRST_SHIFT),
        ("2027-03-01", {"timezone": "Asia/Tokyo"}, FIRST_SHIFT),  # still the plant's day
        ("2027-03-28", {}, "2027-03-28T04:00"),  # the clocks have gone forward since midnight
        ("2027-03-01", {"plant": None}, MIDNIGHT),
        *((ts, {}, MIDNIGHT) for ts in ("2027-03-01T00:00", "1.3.27 0:00", "2027-03-01T00")),
        *((ts, {}, MIDNIGHT) for ts in (202703010000, seconds(MIDNIGHT), f"{MIDNIGHT}Z")),
        ("27030100", {"ts_format": "%y%m%d%H"}, MIDNIGHT),
    ],
)
def test_a_date_is_at_its_first_shift_and_a_midnight_stays(ts, settings, expected, rows):
    events = read([{"ts": ts, "result": "ok"}] * rows, **SETTINGS | settings).events
    assert events.time_s.tolist() == [seconds(expected)] * rows


def test_a_shifts_name_stands_for_its_start():
    shifts = [1, "2", "night", "15:30", "4"]
    rows = [{"day": "2027-03-01", "shift": each, "result": "ok"} for each in shifts]
    events, problems = read(rows, ts=["day", "shift"], **SETTINGS)
    clocks = ["05:00", "13:00", "21:00", "14:30"]
    assert events.time_s.tolist() == [seconds(f"2027-03-01T{clock}") for clock in clocks]
    assert [problem.row for problem in problems] == [4]


def write(path, times):
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in [("ts", "result"), *((ts, "ok") for ts in times)]:
            workbook.active.append(row)
        workbook.save(path)
    elif path.suffix == ".parquet":
        write_table(pa.table({"ts": times, "result": ["ok"] * len(times)}), path)
    else:
        path.write_text("ts,result\n" + "".join(f"{ts},ok\n" for ts in times))
    return path


FIRST = datetime(2027, 3, 1)  # noqa: DTZ001
DAILY, HOURLY = ([FIRST, FIRST + timedelta(hours=hours)] for hours in (24, 1))


@pytest.mark.parametrize(
    ("ending", "times", "expected"),
    [
        *((ending, [date(2027, 3, 1)], FIRST_SHIFT) for ending in ("xlsx", "parquet", "csv")),
        *((ending, DAILY, FIRST_SHIFT) for ending in ("xlsx", "parquet")),
        *((ending, HOURLY, MIDNIGHT) for ending in ("xlsx", "parquet", "csv")),
        ("csv", DAILY, MIDNIGHT),  # written out
        ("csv", ["01/03/2027", "13/03/2027"], FIRST_SHIFT),
        ("csv", ["01/03/2027 0:00", "13/03/2027 0:00"], MIDNIGHT),
        *((ending, [46447, 46448], FIRST_SHIFT) for ending in ("xlsx", "csv")),
        *((ending, [46447, 46447.125], MIDNIGHT) for ending in ("xlsx", "csv")),
    ],
)
def test_a_tables_column_shows_which_it_is_also_to_a_service(tmp_path, ending, times, expected):
    events, rejects = read_file(write(tmp_path / f"a.{ending}", times), **SETTINGS)
    assert (events[0][3][:16], rejects) == (expected, [])


def test_so_does_the_date_of_a_parquet_row_that_holds_a_list(tmp_path):
    write_table(pa.table({"ts": [FIRST.date()], "units": [[{"ok": "ok"}]]}), tmp_path / "a.parquet")
    events, _ = read_file(tmp_path / "a.parquet", each="units", result="units[].ok", **SETTINGS)
    assert events[0][3][:16] == FIRST_SHIFT


def test_rows_are_reported_in_the_day_that_they_name_however_they_come(tmp_path):
    (config := tmp_path / "plant.toml").write_text(TOML)
    file = write(tmp_path / "a.xlsx", [date(2027, 2, 28), *[date(2027, 3, 1)] * 2, DAILY[1]])

    def sizes(*arguments):
        rows = records(run("report", "--by", "day", "--json", *arguments), "row")
        return {row["day"]: row["size"] for row in rows}

    with Worker(TOML) as worker:
        sending = ("--config", config, "--url", worker.url)
        for _ in range(2):
            assert run("send", file, "--line", "a", *sending).exit_code == 0
        for where in (("--url", worker.url), ("--file", file, "--config", config, "--line", "a")):
            assert sizes(*where, "--month", "2027-03") == {"2027-03-01": 2, "2027-03-02": 1}
            assert sizes(*where, "--from", "2027-03-01", "--to", "2027-03-02") == {"2027-03-01": 2}
        # Each shift's own file, with no more than a date to tell it from the others.
        for shift in ("early", "late"):
            row = {"line": "b", "ts": "2027-01-01", "inspected": 50, "defective": 0}
            (tmp_path / f"{shift}.jsonl").write_text(json.dumps(row))
            assert run("send", tmp_path / f"{shift}.jsonl", *sending).exit_code == 0
        worker.send([row])
        assert sizes("--url", worker.url, "--line", "b") == {"2027-01-01": 150}


@pytest.mark.parametrize("mapping", [{"plant": {}}, {"topics": {"a": {"plant": {}}}}])
def test_the_plant_is_no_key_of_a_mapping(mapping):
    with pytest.raises(SettingsError, match="unknown key `plant`"):
        parse_settings({"input": mapping})
