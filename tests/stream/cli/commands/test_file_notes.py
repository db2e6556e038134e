"""What `replay` and `preview` say besides their records."""

import json
import os
import subprocess
import sys

import pytest

from tests.reading import records, run, totals

ROWS = """\
id,line,ts,inspected,defective
1,Oven 2,2027-01-04 08:00,50,1
1,Oven 2,2027-01-04 08:00,50,1
2,Oven 2,2027-01-04 09:00,,
3,Oven 2,2027-01-04 10:00,,
4,OVEN  2,2027-01-04 11:00,50,2
"""


@pytest.mark.parametrize("command", ["replay", "preview"])
def test_repeats_and_skipped_rows_are_told_on_standard_error(tmp_path, command):
    (tmp_path / "a.csv").write_text(ROWS)
    result = run(command, tmp_path / "a.csv", "--json")
    assert result.exit_code == 0
    assert "1 event was a repeat" in result.stderr
    assert "2 rows were skipped" in result.stderr
    assert len(list(map(json.loads, result.stdout.splitlines()))) == (
        2 if command == "replay" else 5
    )


def test_two_spellings_of_a_line_are_named(tmp_path):
    (tmp_path / "a.csv").write_text(ROWS)
    assert '"OVEN  2" and "Oven 2" differ only' in run("replay", tmp_path / "a.csv").stderr


def test_each_item_is_shown_and_a_bad_one_spoils_only_itself(tmp_path):
    items = [{"cell": "a", "r": "ng"}, {"cell": "b", "r": "?"}, {"cell": "c", "r": "ok"}]
    (tmp_path / "a.json").write_text(json.dumps({"m": items}))
    (tmp_path / "a.toml").write_text('input = { each = "m", line = "m[].cell", result = "m[].r" }')
    arguments = [tmp_path / "a.json", "--config", tmp_path / "a.toml"]
    shown = run("preview", *arguments).stdout
    assert all(part in shown for part in ("line a, 1 defective", "line c, 0", "rejected: item 1"))
    result = run("replay", *arguments, "--json")
    assert totals(records(result, "estimate")) == {"a": (1, 1), "c": (0, 1)}
    [reject] = records(result, "reject")
    assert json.loads(reject["raw"]) == {"m": items, "$counted": [0, 2]}


def test_preview_shows_a_reading_that_has_one_counter(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"line": "a", "good": 1200}\n')
    (tmp_path / "a.toml").write_text("input = { cumulative = true }")
    shown = run("preview", tmp_path / "a.jsonl", "--config", tmp_path / "a.toml").stdout
    assert "line a, good 1,200, no time, as counter readings" in shown


def test_redirected_output_is_utf_8_under_a_code_page(tmp_path):
    (tmp_path / "a.csv").write_text("line,result\n焊接-1,ok\n", encoding="utf-8")
    command = [sys.executable, "-m", "stream", "preview", tmp_path / "a.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert "line 焊接-1" in output.decode()


def test_late_events_are_told_where_the_order_is_kept(tmp_path):
    (tmp_path / "a.csv").write_text("line,ts,result\na,2027-01-09,ok\na,2027-01-04,ng\n")
    assert "1 event was late" in run("replay", tmp_path / "a.csv", "--as-is").stderr
    assert "late" not in run("replay", tmp_path / "a.csv").stderr


@pytest.mark.parametrize("last", [["400"], []])
def test_a_reading_that_the_engine_gives_up_is_a_reject(tmp_path, last):
    readings = ["100", "200", "300", "4294967295", *last]
    (tmp_path / "a.csv").write_text("line,defective,inspected\na,0," + "\na,0,".join(readings))
    (tmp_path / "a.toml").write_text("input = { cumulative = true }")
    result = run("replay", tmp_path / "a.csv", "--config", tmp_path / "a.toml", "--json")
    assert (result.exit_code, len(records(result, "reject"))) == (1, 1)
    assert totals(records(result, "estimate")) == {"a": (0, 300 if last else 200)}
