import pytest

from defectwatch.input.numbers import number_of
from defectwatch.values import Unreadable
from tests.reading import counts, read


def test_dotted_paths_and_keys_with_dots():
    messages = [
        {"after": {"cell": "a", "verdict": "NG"}},
        {"after.cell": "b", "after.verdict": "OK"},
        {"after": "gone"},
    ]
    events, problems = read(messages, line="after.cell", result="after.verdict")
    assert counts(events) == [("a", 1, 1), ("b", 0, 1)]
    assert "`after.verdict`" in problems[0].reason


def test_a_line_from_several_fields_the_key_and_the_topic():
    source = {"topic": "umh.north.fill", "keys": lambda: [b"k1", b"k2"]}
    messages = [{"product": 7, "result": "ok"}, {"result": "ok"}]
    events, problems = read(messages, source, line=["$topic[-1]", "$key", "product"])
    assert events.lines == ["fill/k1/7"]
    assert "no line" in problems[0].reason
    assert read(messages, source, line="$topic").events.lines == ["umh.north.fill"]


def test_the_key_is_not_the_line_once_the_line_is_mapped():
    source = {"keys": lambda: [b"primary key"]}
    assert "no line" in read([{"result": "ok"}], source, line="cell").problems[0].reason


def test_a_field_with_one_role_does_not_take_another_by_its_name():
    events, _ = read([{"id": "cell-1", "result": "ok"}], line="id")
    assert (events.lines, events.id) == (["cell-1"], None)
    message = {"line": "a", "result": "fail", "n": 9, "defects": 2, "good": "yes"}
    assert counts(read([message], inspected="n", defective="defects").events) == [("a", 2, 9)]


@pytest.mark.parametrize(
    ("settings", "results", "expected"),
    [
        ({}, ["PASS", " Ok ", "nok", "NG", "Failed", "Aborted"], [0, 0, 1, 1, 1]),
        ({"pass_values": ["0"], "fail_values": [1]}, [0, "1", 0.0, "1.0", "ok"], [0, 1, 0, 1, 0]),
        ({"pass_values": [1], "fail_values": [-1, 0]}, [1, -1, 0], [0, 1, 1]),
        ({"pass_values": [True], "fail_values": [False]}, [True, "FALSE"], [0, 1]),
        ({"pass_values": [0], "fail_values": ["*"], "skip_values": [9]}, [0, 17, 9], [0, 1]),
        ({"skip_values": ["rejected"]}, ["Rejected", "fail"], [1]),
    ],
)
def test_result_words(settings, results, expected):
    events, problems = read([{"line": "a", "result": r} for r in results], **settings)
    assert (events.count.tolist(), problems) == (expected, [])


def test_true_is_not_one():
    messages = [{"line": "a", "result": r} for r in (1, True)]
    assert [p.row for p in read(messages, pass_values=[1]).problems] == [1]


def test_units_in_one_message_are_one_lot():
    def panel(*units):
        return {"line": "a", "units": list(units)}

    bad = {"r": "fail", "found": [{"code": "x"}, {"code": "y"}, {"code": "x"}]}
    messages = [panel({"r": "pass"}, bad, {"r": "skipped"}), panel(), panel({"r": "pass"}, {})]
    events, problems = read(messages, result="units[].r", defect_type="units[].found[].code")
    assert counts(events) == [("a", 1, 2)]
    assert events.typed == [(0, "x", 2), (0, "y", 1)]
    assert [problem.row for problem in problems] == [1, 2]


def test_counts_of_units_are_added():
    message = {"line": "a", "rolls": [{"n": 2, "m": 1.5}, {"n": 1, "m": 2}]}
    events, _ = read([message], defects="rolls[].n", exposure="rolls[].m")
    assert counts(events) == [("a", 3, 3.5)]


def test_defect_type_columns():
    messages = [
        {"line": "a", "inspected": 9, "x": 1, "y": 2},
        {"line": "a", "inspected": 9, "good": 5, "y": 1},
        {"line": "a", "inspected": 9},
    ]
    settings = {"defect_types": {"Burn": "x", "Flash": "y"}}
    events, problems = read(messages, **settings)
    assert counts(events) == [("a", 3, 9), ("a", 4, 9)]
    assert events.typed == [(0, "Burn", 1), (0, "Flash", 2), (1, "Flash", 1)]
    assert "when_absent = { defective = 0 }" in problems[0].reason
    events, _ = read(messages, **settings, when_absent={"defective": 0})
    assert counts(events) == [("a", 3, 9), ("a", 4, 9), ("a", 0, 9)]


def test_a_default_does_not_override_what_the_other_counts_say():
    messages = [{"line": "a", "inspected": 9, "good": 7}, {"line": "a", "inspected": 9}]
    events, _ = read(messages, when_absent={"defective": 0})
    assert counts(events) == [("a", 2, 9), ("a", 0, 9)]


def test_filters_skip_but_a_missing_filter_field_rejects():
    messages = [
        {"op": "C", "line": "a", "result": "ok"},
        {"op": "d", "result": {"of": "another shape"}},
        {"op": "c", "line": "a", "result": "ok", "test": True},
        {"line": "a", "result": "ok"},
    ]
    events, problems = read(messages, only={"op": ["c", "r"]}, ignore={"test": True})
    assert events.row.tolist() == [0]
    assert [(p.row, "`op` is missing" in p.reason) for p in problems] == [(3, True)]


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("12,5", None, 12.5),
        ("0.125", None, 0.125),
        ("1.234,5", None, 1234.5),
        ("1,234,567", None, 1234567),
        ("1\xa0234", None, 1234),
        ("1'234.5", None, 1234.5),
        ("1.25E+3", None, 1250),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234", ",", 1234),
    ],
)
def test_numbers_as_people_write_them(text, decimal, number):
    assert number_of(text, decimal) == number


@pytest.mark.parametrize("text", ["1.234", "1,234", "1,2,3", "1_000", "nan", "12 kg", "1e999"])
def test_doubtful_numbers_are_not_guessed(text):
    with pytest.raises(Unreadable):
        number_of(text, None)
