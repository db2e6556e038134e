import json
import os
import random
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from pyarrow import parquet

from defectwatch.errors import DefectwatchError
from defectwatch.input.files import input_file, sorting
from defectwatch.input.files.reading import open_file
from defectwatch.units import format_time
from tests.reading import mapping, read_file, records, run, totals

START_S = 1_799_049_600


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(input_file, "CHUNK_BYTES", 400)
    monkeypatch.setattr(sorting, "RUN_ROWS", 40)
    monkeypatch.setattr(sorting, "PAGE_ROWS", 7)


def saved(path, rows):
    if path.suffix == ".parquet":
        parquet.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        table = [rows[0], *(row.values() for row in rows)]
        path.write_text("".join(",".join(map(str, cells)) + "\n" for cells in table))
    return path


def lot(ts, inspected, defective=1, line="a"):
    return {"line": line, "ts": ts, "inspected": inspected, "defective": defective}


ORDERS = {
    "oldest first": lambda rows, rng: rows,
    "newest first": lambda rows, rng: rows[::-1],
    "ring buffer": lambda rows, rng: rows[170:] + rows[:170],
    "by line": lambda rows, rng: sorted(rows, key=lambda row: row["line"]),
    "shuffled": lambda rows, rng: rng.sample(rows, len(rows)),
}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("order", ORDERS)
def test_any_order_is_read_as_a_stable_sort(tmp_path, small_pieces, order, suffix):
    rng = random.Random(1)
    rows = [
        lot(START_S + n // 3, n + 1, 999 * (n % 50 == 7), rng.choice("abc")) for n in range(300)
    ]
    rows = ORDERS[order](rows, rng)
    path = saved(tmp_path / f"a.{suffix}", rows)
    good = [row for row in rows if not row["defective"]]

    def expected(rows):
        return [(row["line"], 0, row["inspected"], format_time(row["ts"])) for row in rows]

    events, rejects = read_file(path)
    assert events == expected(sorted(good, key=lambda row: row["ts"]))
    numbers = [n for n, row in enumerate(rows, 1 + (suffix == "csv")) if row["defective"]]
    assert sorted(number for number, *_ in rejects) == numbers
    assert read_file(path, as_is=True) == (expected(good), sorted(rejects))


def test_each_row_keeps_its_number_text_id_and_types(tmp_path, small_pieces):
    rows = [
        lot(START_S + n, n + 1) | ({"id": n, "defect_type": f"t{n}"} if n > 150 else {})
        for n in random.Random(2).sample(range(200), 100)
    ]
    path = saved(tmp_path / "a.jsonl", sorted(rows, key=lambda row: "id" in row))
    lines = path.read_bytes().splitlines()
    with open_file(str(path), mapping()) as opened:
        for block in opened.blocks:
            events = block.read().events
            for i, row in enumerate(events.row):
                assert block.raw(row) == lines[block.numbers[row] - 1]
                written = json.loads(block.raw(row))
                assert written["inspected"] == events.size[i]
                assert ("id" in written) == (events.id is not None and events.id[i] != 0)
                types = [t.defect_type for t in events.typed if t.event == i]
                assert types == [written["defect_type"]] if "id" in written else not types


def test_a_row_with_no_time_stays_behind_the_row_above(tmp_path):
    times = ["", START_S + 9, "", START_S + 1, "", ""]
    path = saved(tmp_path / "a.csv", [lot(ts, n) for n, ts in enumerate(times, 1)])
    assert [size for _, _, size, _ in read_file(path)[0]] == [1, 4, 5, 6, 2, 3]


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "CHUNK_BYTES", 2**14)
    monkeypatch.setattr(sorting, "RUN_ROWS", 2**12)
    monkeypatch.setattr(sorting, "PAGE_ROWS", 2**8)
    monkeypatch.setattr("defectwatch.input.files.spool._IN_MEMORY_BYTES", 1)
    peaks = []
    for length in (15_000, 60_000):
        path = saved(tmp_path / "a.csv", [lot(START_S - n, 5) for n in range(length)])
        tracemalloc.start()
        with open_file(str(path), mapping()) as opened:
            assert sum(len(block.read().events) for block in opened.blocks) == length
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_rows_added_meanwhile_are_left_and_a_rewritten_file_is_refused(tmp_path):
    path = saved(tmp_path / "a.csv", [lot(START_S + 1, 5), lot(START_S, 6)])
    text = path.read_text()
    with open_file(str(path), mapping()) as opened:
        path.write_text(text + "a,,7,1\n")
        [block] = opened.blocks
        assert len(block.messages()[0]) == 2
    rows = [lot(START_S + n, 5) for n in range(30_000)]
    refusal = pytest.raises(DefectwatchError, match="rewritten")
    with refusal, open_file(str(saved(path, rows)), mapping()) as opened:
        block = next(opened.blocks)
        saved(path, rows[::-1])
        block.raw(0)


@pytest.mark.parametrize("order", ["oldest first", "newest first", "ring buffer"])
@pytest.mark.parametrize("off_s", [365 * 86_400, -365 * 86_400, -150])
@pytest.mark.parametrize("wrong", [[0], [50], range(20, 40), range(120, 150)])
def test_counters_outweigh_a_wrong_clock(tmp_path, small_pieces, wrong, off_s, order):
    made = [5000 + 100 * n if n < 100 else 100 * (n - 99) for n in range(150)]
    rows = [
        lot(START_S + 60 * n + off_s * (n in wrong and line == "a"), made[n], line=line)
        for n in range(150)
        for line in "ab"
    ]
    events, _ = read_file(saved(tmp_path / "a.csv", ORDERS[order](rows, None)), cumulative=True)
    for line in "ab":
        assert [size for name, _, size, _ in events if name == line] == made


def test_exports_joined_in_the_wrong_order_go_by_their_times(tmp_path):
    days = [[lot(START_S + 86_400 * d + 60 * n, 90 * n) for n in range(20)] for d in range(3)]
    path = saved(tmp_path / "a.csv", days[0] + days[2] + days[1])
    times = [ts for *_, ts in read_file(path, cumulative=True)[0]]
    assert times == sorted(times)


@pytest.mark.parametrize("is_listed_apart", [False, True])
def test_a_long_table_of_counters_stays_in_pairs(tmp_path, is_listed_apart):
    rows = [
        {"line": "a", "ts": START_S + 60 * n - 3600 * (n >= 20 and not is_listed_apart)}
        | {"tag": tag, "value": n * step}
        for n in range(30)
        for tag, step in (("inspected", 100), ("defective", 1))
    ]
    rows = rows[::2] + rows[1::2] if is_listed_apart else rows
    pivot = {"name": "tag", "value": "value"}
    events, _ = read_file(saved(tmp_path / "a.csv", rows), cumulative=True, pivot=pivot)
    assert [e[1:3] for e in events] == [p for n in range(30) for p in ((None, 100 * n), (n, None))]


@pytest.mark.parametrize("order", ["newest first", "ring buffer", "shuffled"])
def test_counters_are_put_in_time_order(tmp_path, small_pieces, order):
    rows = [lot(START_S + 60 * n, 100 * (n % 200), n % 200) for n in range(300)]
    path = saved(tmp_path / "a.csv", ORDERS[order](rows, random.Random(3)))
    events, _ = read_file(path, cumulative=True)
    assert [size for _, _, size, _ in events] == [row["inspected"] for row in rows]


@pytest.mark.parametrize("as_is", [False, True])
@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("minutes", [1, 25, 60])
@pytest.mark.parametrize(
    ("suffix", "form"), [("csv", "%d/%m/%Y %H:%M"), ("jsonl", "%Y-%m-%d %H:%M")]
)
def test_the_hour_that_clocks_repeat(
    tmp_path, small_pieces, suffix, form, minutes, newest_first, as_is
):
    nights = [datetime(2026, 10, 24, 22, tzinfo=UTC), datetime(2027, 10, 30, 22, tzinfo=UTC)]
    moments = [night + timedelta(minutes=n) for night in nights for n in range(0, 300, minutes)]
    rows = [
        (moment, lot(moment.astimezone(ZoneInfo("Europe/Berlin")).strftime(form), 5, line=line))
        for moment in (moments[::-1] if newest_first else moments)
        for line in "ab"
    ]
    path = saved(tmp_path / f"a.{suffix}", [row for _, row in rows])
    events, _ = read_file(path, as_is=as_is, timezone="Europe/Berlin")
    expected = [format_time(moment.timestamp()) for moment, _ in rows]
    assert [ts for *_, ts in events] == (expected if as_is else sorted(expected))


@pytest.mark.parametrize("clocks", [["02:00"] * 2, ["02:00", "02:30"] * 2])
def test_a_long_table_goes_through_the_repeated_hour_for_each_count(tmp_path, clocks):
    rows = [
        {"line": "a", "ts": f"2026-10-25 {clock}", "tag": tag, "value": n}
        for tag in ("inspected", "defective")
        for n, clock in enumerate(clocks)
    ]
    pivot = {"name": "tag", "value": "value"}
    events, _ = read_file(saved(tmp_path / "a.csv", rows), timezone="Europe/Berlin", pivot=pivot)
    assert [event[1:3] for event in events] == [
        part for n in range(len(clocks)) for part in ((None, n), (n, None))
    ]


def test_a_few_seconds_of_disorder_are_not_a_change_of_clocks(tmp_path):
    rows = [lot(f"2026-10-25 02:10:{second}", 5) for second in (10, 30, 20, 40, 50)]
    events, _ = read_file(saved(tmp_path / "a.csv", rows), timezone="Europe/Berlin")
    assert {ts[11:16] for *_, ts in events} == {"00:10"}


WORSENING = [lot(START_S + 3600 * n, 400, 36 if n > 9 else 4) for n in range(15)]


def test_replay_of_a_newest_first_export_ends_on_the_latest_rate(tmp_path):
    expected = run("replay", saved(tmp_path / "a.csv", WORSENING), "--json")
    assert records(expected, "estimate")[0]["current"]["mean"] == pytest.approx(0.09, abs=0.01)
    path = saved(tmp_path / "a.csv", WORSENING[::-1])
    assert run("replay", path, "--json").stdout == expected.stdout
    assert run("replay", path, "--json", "--as-is").stdout != expected.stdout

    command = [sys.executable, "-m", "stream", "replay", "-", "--json"]
    piped = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True)
    assert piped.stdout.decode() == expected.stdout
    assert totals(records(expected, "estimate")) == {"a": (220, 6000)}


def test_a_live_pipe_is_not_held_up(monkeypatch):
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end) as stdin, os.fdopen(writing_end, "w", buffering=1) as source:
        monkeypatch.setattr(sys, "stdin", stdin)
        print(json.dumps(lot(START_S, 5)), file=source)
        with open_file("-", mapping()) as opened:
            assert next(opened.blocks).read().events.size.tolist() == [5]
            print(json.dumps(lot(START_S - 9, 6)), file=source)
            assert next(opened.blocks).read().events.size.tolist() == [6]
