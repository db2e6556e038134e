import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from defectwatch.errors import DefectwatchError
from defectwatch.input.files import input_file
from tests.reading import read_file

EVENTS = [{"line": "é}", "result": "fail", "x": [{"y": "]"}]}, {"line": "b", "result": "pass"}] * 9
EXPECTED = [("é}", 1, 1, None), ("b", 0, 1, None)] * 9
LINES = "\n".join(json.dumps(event, ensure_ascii=False) for event in EVENTS)


@pytest.mark.parametrize("chunk_bytes", [50, 2**19])
@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff\n" + LINES.replace("\n", "\r\n \r\n"),
        json.dumps(EVENTS),
        json.dumps(EVENTS, indent=2),
        "[" + LINES.replace("\n", ",\n") + "]",
        "\n".join(json.dumps(event, indent=2) for event in EVENTS),
    ],
    ids=["lines", "untidy", "array", "indented", "an item a line", "objects"],
)
def test_json_layouts(tmp_path, monkeypatch, text, chunk_bytes):
    monkeypatch.setattr(input_file, "CHUNK_BYTES", chunk_bytes)
    (tmp_path / "events").write_bytes(text.encode())
    assert read_file(tmp_path / "events") == (EXPECTED, [])


@pytest.mark.parametrize("bad", [b'{"line": "a", "res', b"[1, 2]", b"[1,", b"oops", b'"\xff"'])
def test_a_bad_first_row_of_json_lines_spoils_only_itself(tmp_path, bad):
    (tmp_path / "a.jsonl").write_bytes(b"\n" + bad + b"\n" + LINES.encode())
    events, [(number, _, raw)] = read_file(tmp_path / "a.jsonl")
    assert (events, number, raw) == (EXPECTED, 2, bad)


@pytest.mark.parametrize("cut", [-1, -9])
def test_a_json_array_cut_short_is_an_error(tmp_path, cut):
    (tmp_path / "a.json").write_text(json.dumps(EVENTS)[:cut])
    with pytest.raises(DefectwatchError, match="not valid JSON"):
        read_file(tmp_path / "a.json")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SHEET = [
    [],
    [None, "Weekly report"],
    [None, "Line", "TS", "Inspected", "Defective"],
    [None, 7, date(2027, 1, 2), 50, 2],
    [],
    [None, 7, datetime(2027, 1, 2, 8, 30), "60", 3],  # noqa: DTZ001
    [None, 7, None, 5, 6],
    [None, "Total", None, 115, 11],
]


@pytest.mark.parametrize("settings", [{}, {"ts_format": "%d/%m/%Y"}])
def test_a_workbook(tmp_path, settings):
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=SHEET)
    events, rejects = read_file(path, **settings)
    assert events == [("7", 2, 50, "2027-01-02T00:00:00Z"), ("7", 3, 60, "2027-01-02T08:30:00Z")]
    assert [number for number, *_ in rejects] == [7, 8]


def test_no_sheet_of_data_is_passed_over_in_silence(tmp_path):
    path = workbook(tmp_path / "a.xlsx", May=SHEET, June=SHEET[:4])
    with pytest.raises(DefectwatchError, match=r"'May', 'June'.*sheet = "):
        read_file(path)
    assert len(read_file(path, sheet="june")[0]) == 1
    with pytest.raises(DefectwatchError, match="no sheet 'July'"):
        read_file(path, sheet="July")


def test_parquet(tmp_path):
    table = {
        "At": pa.array([1_799_852_400 * 10**9 + 1, None, 0], pa.timestamp("ns", "Asia/Tokyo")),
        "after": [{"line": "a"}] * 3,
        "defects": [3.0, 0, float("nan")],
        "exposure": [Decimal("1.250")] * 3,
        "id": [b"\xff", b"a", b"b"],
        "units": [[{"r": "ok"}, {"r": "ng"}]] * 3,
    }
    parquet.write_table(pa.table(table), tmp_path / "a.parquet")
    events, rejects = read_file(tmp_path / "a.parquet", line="after.line", ts="at")
    assert events == [("a", 3, 1.25, "2027-01-13T15:00:00Z"), ("a", 0, 1.25, None)]
    assert [number for number, *_ in rejects] == [3]
    events, _ = read_file(tmp_path / "a.parquet", line="after.line", result="units[].r")
    assert events == [("a", 1, 2, None)] * 3


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"PAR1\x15", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"])
def test_a_damaged_or_packed_file_is_an_error(tmp_path, start):
    (tmp_path / "a").write_bytes(start + b"x" * 99)
    with pytest.raises(DefectwatchError, match="not "):
        read_file(tmp_path / "a")


@pytest.mark.parametrize("cell", ["Z1048576", "XFD9000"])
def test_a_stray_cell_far_away_is_named_before_the_sheet_is_loaded(tmp_path, cell):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", Data=SHEET, Notes=[["Read me"]]))
    book["Data"]["Y1000000"].number_format = "0.0"  # a format alone takes no room
    book["Notes"][cell] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DefectwatchError, match=f"'Notes' is nearly empty, but reaches to {cell}"):
        read_file(tmp_path / "a.xlsx")
    assert len(read_file(tmp_path / "a.xlsx", sheet="Data")[0]) == 2
