import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from defectwatch.errors import DefectwatchError
from defectwatch.input.files import input_file
from tests.reading import read_file

CLEAN = """\
line,ts,defects,exposure
coil-3,2027-01-02,3,12.5
Zoë 4,2027-01-13,1400,1234.125
"""
EXPECTED = [
    ("coil-3", 3, 12.5, "2027-01-02T00:00:00Z"),
    ("Zoë 4", 1400, 1234.125, "2027-01-13T00:00:00Z"),
]
HEADER, *BODY = CLEAN.splitlines()
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1400", "1.400"),
    "thousands": CLEAN.replace("1400", '"1,400"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": CLEAN.replace(",", "   ").replace("Zoë 4", '"Zoë 4"').replace("\n", " \n "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "header case": CLEAN.replace(HEADER, " LINE ,Ts,Defects ,EXPOSURE"),
    "title": "sep=,\nDefects and exposure by line\nLine,3\n,,,\n" + CLEAN,
    "empty rows": "\n".join(["", HEADER, "", BODY[0], "  ", ",,,", BODY[1], ",,,", ""]),
    "header again": "\n".join([HEADER, BODY[0], "\ufeff" + HEADER, BODY[1]]),
    "more columns": "\n".join(["," + HEADER + ",", *(f",{row}," for row in BODY)]),
    "line breaks in cells": "\n".join(
        [HEADER + ',"long\nnote"', *(row + ',"a\n\n""b"""' for row in BODY)]
    ),
    "day first": CLEAN.replace("2027-01-02", "02/01/2027").replace("2027-01-13", "13/01/2027"),
    "month first": CLEAN.replace("2027-01-02", "1/2/2027").replace("2027-01-13", "1/13/2027"),
    "Excel days": CLEAN.replace("2027-01-02", "46389").replace("2027-01-13", "46400"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "rows.dat").write_bytes(text.encode(encoding))
        return tmp_path / "rows.dat"

    return save


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, how):
    assert read_file(saved(SAVED[how])) == (EXPECTED, [])


@pytest.mark.parametrize("chunk_bytes", [64, 101, 257])
def test_chunks_may_end_anywhere(saved, monkeypatch, chunk_bytes):
    rows = ['Zoë,02/01/2027,1,1.250,"a\r\nb"'] * 40 + ['x,"oops', "Zoë,13/01/2027,1,2.5,"]
    path = saved("\r\n".join([HEADER + ",note", *rows]).replace(",", ";"))
    whole = read_file(path)
    assert whole[0][0] == ("Zoë", 1, 1.25, "2027-01-02T00:00:00Z")
    assert (len(whole[0]), [number for number, *_ in whole[1]]) == (41, [82])
    monkeypatch.setattr(input_file, "CHUNK_BYTES", chunk_bytes)
    assert read_file(path) == whole


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a;01/02/2027;1;2", '`ts` is "01/02/2027".*day_first'),
        ("a;;1;1.250", '`exposure` is "1.250".*decimal'),
        ("a;;1;2;5", "has 5 cells"),
        ('"a;;1;2', "quote"),
        ("Total;;1;2", "row of totals"),
        ("a;;n/a;2", "not a number"),
    ],
)
def test_a_bad_row_is_kept_whole_with_its_number(saved, text, reason):
    events, rejects = read_file(saved(f"line;ts;defects;exposure\n\nb;;1;2\n{text}\nb;;1;2\n"))
    assert len(events) == 2
    [(number, why, raw)] = rejects
    assert (number, raw) == (4, text.encode())
    assert re.search(reason, why)


def test_a_missing_cell_between_spaces_is_not_taken_for_the_last(saved):
    _, rejects = read_file(saved("line inspected defective day\na 50 7\n"))
    assert "has 3 cells" in rejects[0][1]


def test_a_missing_last_cell_is_empty(saved):
    events, _ = read_file(saved("line,result,defect_type\na,pass\n"))
    assert events == [("a", 0, 1, None)]


def test_other_encodings_are_named(saved):
    events, rejects = read_file(saved(CLEAN, "cp1252"))
    assert (events, "--encoding" in rejects[0][1]) == (EXPECTED[:1], True)
    assert read_file(saved(CLEAN, "cp1252"), "cp1252") == (EXPECTED, [])
    with pytest.raises(DefectwatchError, match="--encoding utf-16"):
        read_file(saved(CLEAN, "utf-16"))
    assert read_file(saved(CLEAN, "utf-16"), "utf-16") == (EXPECTED, [])
    with pytest.raises(DefectwatchError, match="not a known text encoding"):
        read_file(saved(CLEAN), "hex")


def test_a_file_without_a_header(saved):
    settings = {"columns": ["result", "ts"], "pass_values": [-1], "fail_values": [1]}
    path = saved('-1 "19/07/2008 11:55:00"\n1 "19/07/2008 12:32:00"\n')
    assert read_file(path, default_line="a", **settings)[0] == [
        ("a", 0, 1, "2008-07-19T11:55:00Z"),
        ("a", 1, 1, "2008-07-19T12:32:00Z"),
    ]


def test_missing_columns_list_those_there_and_the_settings_to_add(saved):
    with pytest.raises(DefectwatchError) as error:
        read_file(saved("Report\nMachine;Made;Scrap\nm1;5;1\n"), inspected="Total")
    for part in ('"Machine", "Made", "Scrap"', 'no column "Total"', "line = ", "defective = "):
        assert part in str(error.value)


def test_columns_alike_are_told_apart_or_refused(saved):
    path = saved("ID,D,d\na,50,1\na,50,2\n")
    assert len(read_file(path, line="ID", inspected="D", defective="d")[0]) == 2
    with pytest.raises(DefectwatchError, match="columns 2 and 3 are both called `result`"):
        read_file(saved("line,result,result\na,ok,ng\n"))


def test_an_endless_row_is_refused(saved, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_ROW_CHARS", 1000)
    with pytest.raises(DefectwatchError, match="longer than the limit"):
        read_file(saved(CLEAN + "x" * 2000))


PIECES = [*(piece.encode() for piece in ',;\t "\n\n\r\0[]{}'), b"\xff", b"Total", b"1.250", b"line"]


@given(
    text=st.sampled_from([*SAVED.values(), '[{"line": "a", "result": "ok"},\n {"line": 1}]']),
    edits=st.lists(st.tuples(st.integers(0, 130), st.integers(0, 9), st.sampled_from(PIECES))),
)
def test_a_damaged_file_gives_rejects_or_an_error_but_no_crash(tmp_path_factory, text, edits):
    data = text.encode()
    for at, cut, piece in edits[:4]:
        data = data[:at] + piece + data[at + cut :]
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data)
    with suppress(DefectwatchError):
        _, rejects = read_file(path)
        for _, reason, raw in rejects:
            assert reason.encode()
            assert raw in data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


LOTS = "line;inspected;good\n"


@pytest.mark.parametrize("mark", ".,")
def test_items_are_whole_so_the_mark_is_between_thousands(saved, mark):
    text = f"{LOTS}a;3.000;2.000\na;6.200;6.143\na;800;799\n".replace(".", mark)
    events, rejects = read_file(saved(text))
    assert ([event[1:3] for event in events], rejects) == ([(1000, 3000), (57, 6200), (1, 800)], [])


@pytest.mark.parametrize("rows", ["a;3.000;2.000", "a;6.200;6.143\na;1.5;1"])
def test_counts_that_may_have_decimals_are_not_taken_for_thousands(saved, rows):
    assert read_file(saved(LOTS + rows))[0] == []


@pytest.mark.parametrize("settings", [{}, {"when_absent": {"good": 0}}])
def test_a_row_with_no_count_at_all_is_passed_over(saved, settings):
    text = "ts;line;inspected;good\n2027-01-04;a;9;8\n2027-01-05;;;\n;a; ;\n;a;;8\n"
    events, rejects = read_file(saved(text), inspected="inspected", good="good", **settings)
    assert (len(events), [number for number, *_ in rejects]) == (1, [5])


@pytest.mark.parametrize("separator", ",;\t ")
def test_only_the_first_columns_of_a_file_without_a_header_need_names(saved, separator):
    text = "a,50,2,x,y\na,60,3,x,y\na,70,4,5,x,y\na,80,1,x,y\n".replace(",", separator)
    events, rejects = read_file(saved(text), columns=["line", "inspected", "defective"])
    assert ([event[2] for event in events], [n for n, *_ in rejects]) == ([50, 60, 80], [3])


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (["2/3/27", "2/13/27"], "2027-02-03"),
        (["11/02/27", "12/02/27", "13/02/27"], "2027-02-11"),
        (["27/02/11", "27/02/12", "27/02/13"], None),
        (["25/02/01", "26/02/01", "27/02/01"], None),
        (["13/02/27"], None),
    ],
)
def test_two_digit_years(saved, dates, expected):
    events, _ = read_file(saved("line,result,ts\n" + "".join(f"a,ok,{d} 8:00\n" for d in dates)))
    assert (events[0][3][:10] if events else None) == expected


@pytest.mark.parametrize("chunk_bytes", [101, 2**18])
@pytest.mark.parametrize("between", [0, 300])
def test_a_stray_quote_does_not_swallow_the_rows_up_to_the_next(
    saved, monkeypatch, between, chunk_bytes
):
    monkeypatch.setattr(input_file, "CHUNK_BYTES", chunk_bytes)
    rows = ["line,part,result", 'a,"3 inch,ok', *["a,plain,ng"] * between, 'a,4",ok']
    events, [(number, why, _)] = read_file(saved("\n".join(rows)))
    assert (len(events), number) == (between + 1, 2)
    assert f"not closed until row {between + 3}" in why


@pytest.mark.parametrize("length", [300, 600_000])
@pytest.mark.parametrize("row", ["a,ok\n", '{"line": "a", "result": "ok"}\n'])
def test_a_run_of_nuls_costs_no_whole_row(saved, monkeypatch, row, length):
    monkeypatch.setattr(input_file, "MAX_ROW_CHARS", 300_000)
    header, nuls = "" if "{" in row else "line,result\n", "\0" * length
    text = nuls + header + row + nuls + row + row[:-1] + nuls + "\n" + row + nuls
    events, rejects = read_file(saved(text))
    assert (len(events), [number - bool(header) for number, *_ in rejects]) == (3, [3, 5])
