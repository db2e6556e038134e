"""`analyse`, on frames as people have them."""

import json
import subprocess
import sys
import tempfile
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from defectwatch import analyse
from defectwatch.errors import DefectwatchError
from defectwatch.simulation import SimulatedPlant
from tests.reading import records, run

KINDS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
BERLIN = {"plant": {"timezone": "Europe/Berlin"}}
LOTS = {"line": "a", "inspected": 100, "defective": [1, 2, 4]}


def rows(table):
    return pa.table(table).to_pylist()


def totals(found):
    return {e["line"]: (e["total_count"], e["total_size"]) for e in rows(found.estimates)}


def flat(record, prefix=""):
    found = {}
    for name, value in record.items():
        if isinstance(value, dict) and name != "defect_types":
            found |= flat(value, f"{prefix}{name}_")
        elif value is not None and name not in ("type", "defect_types"):
            is_time = name in ("ts", "since_ts")
            found[prefix + name] = datetime.fromisoformat(value) if is_time else value
    return found


def filled(row):
    return {name: value for name, value in row.items() if value is not None and value is not False}


@pytest.mark.parametrize("kind", KINDS)
def test_it_says_what_replay_and_report_say_of_the_same_rows(kind, tmp_path):
    plant = SimulatedPlant(3, seed=4)
    events = [json.loads(message) for message in next(plant.batches(3000)).messages]
    np.random.default_rng(1).shuffle(events)
    events[7] = {"line": "fill-1", "inspected": 5, "defective": 6}
    names = sorted({name for event in events for name in event})
    table = KINDS[kind]({name: [event.get(name) for event in events] for name in names})
    file, config = tmp_path / "a.csv", tmp_path / "plant.toml"
    pl.DataFrame(pa.table(table)).write_csv(file)
    config.write_text(plant.settings_toml())

    found = analyse(table, config, by=["line", "defect_type"], day=date(2026, 1, 5))

    replayed = run("replay", file, "--config", config, "--json")
    asked = ["--by", "line,defect_type", "--day", "2026-01-05", "--json"]
    reported = run("report", "--file", file, "--config", config, *asked)
    for ours, theirs in [
        (found.estimates, records(replayed, "estimate")),
        (found.alerts, records(replayed, "alert")),
        (found.report, records(reported, "row")),
    ]:
        assert type(ours) is type(table)
        assert len(theirs) >= 3
        assert list(map(filled, rows(ours))) == list(map(flat, theirs))
    (reject,) = records(replayed, "reject")
    assert [(r["row"], r["reason"]) for r in rows(found.rejects)] == [(7, reject["reason"])]


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2027-03-01 01:00", periods=3, freq="D"),
        pd.date_range("2027-03-01 01:00", periods=3, freq="D", name="when", unit="ns"),
        pd.date_range("2027-03-01 09:00", periods=3, freq="D", tz="Asia/Tokyo"),
        pd.period_range("2027-03-01 01:00", "2027-03-03 01:00", freq="h")[::24],
        pd.CategoricalIndex(pd.date_range("2027-03-01", periods=3, tz="UTC"), name="ts"),
    ],
)
def test_an_index_of_times_is_the_time(index):
    found = analyse(pd.DataFrame(LOTS, index=index).iloc[::-1], BERLIN, by="day")
    assert found.report["day"].tolist() == ["2027-03-01", "2027-03-02", "2027-03-03"]
    assert found.report["count"].tolist() == [1, 2, 4]
    assert found.estimates.ts[0] == datetime(2027, 3, 3, tzinfo=UTC)
    assert str(found.estimates.ts.dt.tz) == "Europe/Berlin"


def test_a_column_of_times_wins_over_the_index_and_a_groupby_is_read_as_it_is():
    frame = pd.DataFrame(LOTS | {"TS": "2027-05-05"}, index=pd.date_range("2027-03-01", periods=3))
    assert analyse(frame, by="day").report["day"].tolist() == ["2027-05-05"]
    grouped = frame.groupby(["line", pd.Grouper(freq="2D")])[["inspected", "defective"]].sum()
    assert analyse(grouped, by="day").report["count"].tolist() == [3, 4]


def test_each_time_of_a_mixed_column_keeps_its_own_zone():
    times = [
        date(2027, 3, 1),
        datetime.fromisoformat("2027-03-01T02:00"),
        datetime(2027, 3, 1, 4, tzinfo=timezone(timedelta(hours=2))),
        pd.Timestamp("2027-03-01T03:00Z"),
        "2027-03-01 05:00",
        np.datetime64("2027-03-01T06:00"),
    ]
    frame = pd.DataFrame({"ts": pd.Series(times, dtype=object), "result": "ok"})
    found = analyse(frame, BERLIN, line="a", every=1)
    assert found.estimates.ts.dt.hour.tolist() == [0, 2, 3, 4, 5, 6]


def test_untidy_columns():
    frame = pd.DataFrame(
        {
            "line": pd.Categorical([7, "7", 7.0, "b", None, "b", "b"]),
            "inspected": pd.array([10, 20, 30, 40, 50, None, 70], "Int64"),
            "defective": [1, "2", np.float32(3), Decimal(4), 5, np.nan, "many"],
            0: [object(), {}, [1], 1j, pd.NA, b"\xff", "\udcff"],
            "note": [{}] * 7,
            "span": pd.interval_range(0, 7),
            "phase": np.arange(7) * 1j,
            "blank": np.nan,
        },
        index=[5, 5, 3, 2, 1, 0, 9],
    )
    before = frame.copy()
    found = analyse(frame)
    assert totals(found) == {"7": (6, 60), "b": (4, 40)}
    assert found.rejects.row.tolist() == [4, 6]
    assert json.loads(found.rejects.raw[1])["defective"] == "many"
    assert "1 row was skipped: filtered out, or with no count." in found.notes
    assert frame.equals(before)


def test_a_number_among_text_keeps_its_decimals():
    frame = pd.DataFrame({"defects": 1, "exposure": [1.234, "2", "?"]})
    assert totals(analyse(frame, line="a")) == {"a": (2, 3.234)}


@pytest.mark.parametrize("kind", KINDS)
def test_nan_is_a_blank_in_every_kind(kind):
    columns = {"line": [1.0, np.nan, 1.0], "inspected": [9.0, 9.0, np.nan]}
    columns["defective"] = [1.0, 2.0, np.nan]
    found = analyse(KINDS[kind](columns), line="other")
    assert (totals(found), len(found.rejects)) == ({"1": (1, 9), "other": (2, 9)}, 0)


def test_the_types_of_polars():
    frame = pl.DataFrame(
        [
            pl.Series("line", ["a", "b"], pl.Enum(["a", "b"])),
            pl.Series("part", ["x", None], pl.Categorical),
            pl.Series("ts", [datetime(2027, 3, 1, tzinfo=UTC)] * 2).dt.convert_time_zone("Japan"),
            pl.Series("n", [{"all": 10}, {"all": 20}]),
            pl.Series("defective", [1, "2"], pl.Object),
            pl.Series("serial", [1, 2**100], pl.Int128),
        ]
    )
    found = analyse(
        frame.lazy(), {"input": {"inspected": "n.all", "product": "part"}}, by="product"
    )
    assert totals(found) == {"a": (1, 10), "b": (2, 20)}
    assert found.report["product"].to_list() == ["x", None]
    assert found.estimates["ts"][0] == datetime(2027, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("columns", [{}, {"line": [], "result": []}])
def test_an_empty_table_gives_empty_tables_with_the_usual_columns(kind, columns):
    found = analyse(KINDS[kind](columns))
    usual = analyse(KINDS[kind]({"line": ["a"], "result": ["ok"]}))
    for name in ("estimates", "alerts", "report", "rejects"):
        assert len(getattr(found, name)) == 0
        assert (
            pa.table(getattr(found, name)).column_names
            == pa.table(getattr(usual, name)).column_names
        )


def test_counters_are_settled_and_a_reading_that_was_given_up_is_a_reject():
    readings = {
        "inspected": [100, 200, 300, 9e8, 400, 500, 600],
        "defective": [0, 1, 2, 2, 3, 4, 5],
    }
    frame = pd.DataFrame(readings, index=pd.date_range("2027-03-01", periods=7, freq="min"))
    found = analyse(frame, {"input": {"cumulative": True}}, line="a")
    assert totals(found) == {"a": (5, 500)}
    assert found.report[["count", "size"]].to_numpy().tolist() == [[5, 500]]
    assert ["900000000" in raw for raw in found.rejects.raw] == [True]


def test_errors_speak_of_the_call_and_no_file_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(DefectwatchError, match=r'^the table: .* "Machine", "NG"') as raised:
        analyse(pd.DataFrame({"Machine": ["a"], "NG": [1]}))
    assert "--" not in str(raised.value)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match="there is no key"):
        analyse(pd.DataFrame(LOTS), by="colour")
    with pytest.raises(ValueError, match="every must be"):
        analyse(pd.DataFrame(LOTS), every=0)
    with pytest.raises(TypeError, match="table is needed, not Series"):
        analyse(pd.Series([1]))


def test_an_arrow_table_needs_neither_pandas_nor_polars():
    script = """if True:
        import sys
        class Absent:
            def find_spec(self, name, *_):
                if name in ("pandas", "polars"):
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, Absent())
        import pyarrow, defectwatch
        found = defectwatch.analyse(pyarrow.table({"line": ["a"], "result": ["fail"]}))
        print(found.report["count"][0])
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
