import gzip
import json

import numpy as np
import pytest

from defectwatch.engine.plant import Plant
from defectwatch.input.rejects import make_reject, original_bytes, rejects_of, skipped_rows
from defectwatch.limits import MAX_MESSAGE_BYTES
from tests.reading import counts, encoded, given, read, read_file


def tags(*pairs):
    return {"line": "a", "values": [{"id": name, "v": value} for name, value in pairs]}


BY_NAME = {"inspected": "values[id=Plc.1.Made].v", "defective": "values[id=Plc.1.Bad].v"}


def test_tags_are_picked_by_name_in_any_order():
    messages = [
        tags(("Plc.1.Made", 90), ("Plc.1.Bad", 2), ("Plc.1.Heat", "warm")),
        tags(("Plc.1.Bad", 3), ("Plc.1.Made", 95)),
        tags(("Plc.1.Made", 97), ("Plc.1.Made", 99)),
        tags(("Plc.1.Heat", 40.5)),
        {"line": "a", "values": [None, 7, {"id": {}}]},
    ]
    reading = read(messages, cumulative=True, **BY_NAME)
    assert counts(reading.events) == [("a", 2, 90), ("a", 3, 95), ("a", None, 99)]
    assert (reading.problems, skipped_rows(reading, 5)) == ([], 2)


def test_a_tag_that_comes_twice_in_a_lot_is_added_up():
    message = tags(("Plc.1.Made", 10), ("Plc.1.Bad", 1), ("Plc.1.Made", 20))
    assert counts(read([message], **BY_NAME).events) == [("a", 1, 30)]


@pytest.mark.parametrize(
    "message",
    [
        {"plc": {"n": [50, 0, 2]}},
        {"plc": {"n[0]": 50, "n[-1]": 2}},
        {"plc.n[0]": 50, "plc.n[-1]": 2},
    ],
)
def test_an_item_is_picked_by_place_unless_a_key_is_spelled_so(message):
    events, _ = read([message], default_line="a", inspected="plc.n[0]", defective="plc.n[-1]")
    assert counts(events) == [("a", 2, 50)]


def test_a_pick_inside_each_unit():
    units = [{"t": [{"n": "x", "r": "ok"}, {"n": "y", "r": r}]} for r in ("ok", "ng", "ng")]
    for path in ("units[].t[n=y].r", "units[].t[1].r"):
        assert counts(read([{"line": "a", "units": units}], result=path).events) == [("a", 2, 3)]


@pytest.mark.parametrize("settings", [{"cumulative": True}, {"pivot": {"name": "n", "value": "v"}}])
def test_parts_are_handed_on_as_they_are(settings):
    parts = [("good", 98), ("defective", 2), ("heat", 7), ("good", "")]
    messages = [{"line": "a", name: value, "n": name.upper(), "v": value} for name, value in parts]
    events, problems = read(messages, **settings)
    assert (counts(events), problems) == ([("a", None, None), ("a", 2, None)], [])
    assert (given(events.good), events.in_parts) == ([98, None], "pivot" in settings)


def test_a_long_table(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Tag;At;Val;id\nMade;13.01.2027 8:00;1.204;L1\nScrap;13.01.2027 8:00;7;L1\n"
        "State;13.01.2027 8:01;running;L1\n;13.01.2027 8:02;5;L2\n"
    )
    settings = {"inspected": "Made", "defective": "Scrap", "ts": "At", "default_line": "a"}
    events, [(number, why, _)] = read_file(
        tmp_path / "a.csv", pivot={"name": "Tag", "value": "Val"}, **settings
    )
    assert [event[1:3] for event in events] == [(None, 1204), (7, None)]
    assert (number, "`Tag` is missing" in why) == (5, True)


def test_the_parts_of_a_lot_with_one_id_are_no_repeats():
    messages = [{"line": "a", "id": 1, "n": name, "v": 5} for name in ("good", "defective", "good")]
    first, second, again = read(messages, pivot={"name": "n", "value": "v"}).events.id
    assert first == again != second


@pytest.mark.parametrize(
    "value", [-32_000, 33_536, 2**32 - 32_000, 2**64 - 32_000, str(2**64 - 32_000)]
)
def test_a_signed_counter_in_any_unsigned_field(value):
    events, _ = read([{"line": "a", "inspected": value}], cumulative=True, rollover=65_536)
    assert counts(events) == [("a", None, 33_536)]


@pytest.mark.parametrize(("value", "rollover"), [(2**32 - 40_000, 65_536), (2**32 - 5, 10_000)])
def test_what_no_signed_counter_shows_is_rejected(value, rollover):
    [problem] = read([{"line": "a", "inspected": value}], cumulative=True, rollover=rollover)[1]
    assert "rollover" in problem.reason


@pytest.mark.parametrize("value", ["ASw=", "Cg==", "AYag", {"scale": 0, "value": "ASw="}])
def test_a_connect_decimal_names_the_setting(value):
    [problem] = read([{"line": "a", "inspected": value, "defective": 0}]).problems
    assert "decimal.handling.mode" in problem.reason


EACH = {"each": "b.m", "line": "b.m[].cell", "inspected": "b.m[].n", "defective": "b.m[].bad"}


def batch(*items, **more):
    return {"b": {"m": [{"cell": c, "n": n, "bad": bad} for c, n, bad in items]}} | more


def test_each_item_is_an_event():
    messages = [batch(("x", 10, 1), ("y", 20, 2), ts=1_799_049_600), batch(), batch(("x", 30, 3))]
    reading = read(messages, {"times_s": lambda: np.array([1.0, 2.0, 3.0])}, **EACH)
    events = reading.events
    assert counts(events) == [("x", 1, 10), ("y", 2, 20), ("x", 3, 30)]
    assert (events.row.tolist(), events.dated.tolist()) == ([0, 0, 2], [True, True, False])
    assert events.time_s.tolist() == [1_799_049_600, 1_799_049_600, 3]
    assert (reading.problems, skipped_rows(reading, 3)) == ([], 1)


def test_a_message_without_the_array_is_rejected_unless_filtered_out():
    messages = [{"kind": "data"}, {"kind": "data", "b": {"m": {}}}, {"kind": "ping"}, b"{", None]
    events, problems = read(messages, only={"kind": "data"}, **EACH)
    assert (len(events), [row for row, _ in problems]) == (0, [0, 1, 3])
    assert "`b.m` is missing or not an array" in problems[0].reason
    assert len(read([batch()], **EACH).events) == len(read([], **EACH).events) == 0


def test_items_may_hold_units_and_come_in_any_order():
    def item(ts, *results):
        return {"at": 1_799_049_600 + ts, "u": [{"r": result} for result in results]}

    message = {"line": "a", "m": [item(9, "ok", "ng"), item(1, "ok", "ok", "ok")]}
    events, _ = read([message], each="m", ts="m[].at", result="m[].u[].r")
    assert (counts(events), events.item.tolist()) == ([("a", 0, 3), ("a", 1, 2)], [1, 0])


@pytest.mark.parametrize("key", ["id", "$id"])
def test_a_message_s_id_gives_each_item_its_own(key):
    messages = [batch(("x", 9, 1), ("x", 9, 1), **{key: name}) for name in ("m1", "m2", "m1")]
    ids = read(messages, **EACH).events.id.tolist()
    assert (len(set(ids)), ids[:2]) == (4, ids[4:])


def test_an_item_s_own_id_is_the_same_in_any_place():
    messages = [{"line": "a", "m": [{"id": n, "r": "ok"} for n in ids]} for ids in ([1, 2], [2])]
    _, second, again = read(messages, each="m", id="m[].id", result="m[].r").events.id
    assert second == again


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_a_reject_sent_again_counts_only_the_items_that_were_bad(packed):
    plant = Plant()

    def post(raw, **settings):
        events, problems = read([raw], line="m[].cell", each="m", result="m[].r", **settings)
        outcome = plant.apply(events)
        problems += outcome.problems
        return rejects_of(
            problems, outcome.accepted_events, lambda p: make_reject(p.reason, {}, raw)
        )

    results = ["fail", "worn", "pass", "bent"]
    [reject] = post(packed(*encoded([{"m": [{"cell": "a", "r": r} for r in results]}])))
    assert reject.reason.startswith('item 1 of `m`: `m[].r` is "worn"')
    [reject] = post(original_bytes(reject), fail_values=["worn"])
    assert json.loads(reject.raw)["$counted"] == [0, 1, 2]
    assert post(original_bytes(reject), fail_values=["worn", "bent"]) == []
    [estimate] = plant.estimates()
    assert (estimate.total.count, estimate.total.size) == (3, 4)


def test_packed_messages_have_the_same_limit():
    [plain] = encoded([{"line": "a", "result": "ng"}])
    bomb = gzip.compress(plain + b" " * 5 * MAX_MESSAGE_BYTES)
    events, problems = read([gzip.compress(plain), bomb, gzip.compress(plain)[:-9]])
    assert (counts(events), [row for row, _ in problems]) == ([("a", 1, 1)], [1, 2])
    assert "above the limit" in problems[0].reason


@pytest.mark.parametrize(
    ("units", "panel", "expected"),
    [
        ([], "Failed", (1, 1)),
        (None, "Passed", (0, 1)),
        (["Passed", "Failed"], "Failed", (1, 2)),
        (["Passed", "Passed"], None, (0, 2)),
        (["Skipped"], "Failed", (1, 1)),
        (["Skipped"], "Passed", None),
        (["Passed"], "Failed", "`panel` is a failure"),
        ([], None, "nothing to count"),
    ],
)
def test_a_failed_panel_never_vanishes(units, panel, expected):
    message = {"line": "a", "units": units, "panel": panel}
    events, problems = read([message], result=["units[]", "panel"])
    if isinstance(expected, str):
        assert expected in problems[0].reason
    else:
        assert (counts(events), problems) == ([("a", *expected)] if expected else [], [])


def test_sent_is_handed_on_for_every_item():
    messages = [batch(("x", 9, 1), ("y", 9, 1), **{"$sent": "f 1"}), batch(("x", 9, 1))]
    assert read(messages, **EACH).events.sent.tolist() == ["f 1", "f 1", None]
    assert read([batch(("x", 9, 1), **{"$sent": 5})], **EACH).events.sent is None
