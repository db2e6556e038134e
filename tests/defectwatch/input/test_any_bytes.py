"""The reader never raises, and reads each message as it would read it alone."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from defectwatch.limits import MAX_COUNT
from tests.reading import counts, outcomes, read

WORDS = ["a", " a", "b", "", "ok", "NG", "skip", "1", "1.5", "1,234", "2027-01-02T08:00:00Z"]
WORDS += ["2027-01-02", "20270102", "01/02/2027", "13.01.2027 08:00", "\ud800", "é", "\0"]
scalars = st.sampled_from([*WORDS, 0, 1, 1.0, 2, 50, 2.5, -1, True, False, None, 1.8e12, 10**30])
anything = st.recursive(
    scalars | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=4,
)
KEYS = ["line", "ts", "id", "result", "inspected", "defective", "good", "defects", "exposure"]
KEYS += ["defect_type", "x", "y"]
SOUND = [
    {"line": "a", "result": "fail"},
    {"line": "b", "inspected": 50, "defective": 2, "ts": "2027-01-02T08:00:00Z"},
    {"line": "c", "defects": 1, "exposure": 2.5, "ts": 1.8e9, "id": 4},
    {"x": {"x": "a", "y": [{"x": "ok"}, {"x": "NG", "y": ["b"]}]}, "y": 1},
]
objects = st.builds(
    lambda sound, changes: json.dumps(sound | changes).encode(),
    st.sampled_from(SOUND),
    st.dictionaries(st.sampled_from(KEYS), scalars | anything, max_size=3),
)
damaged = st.builds(
    lambda text, at, patch: text[:at] + patch + text[at + 1 :],
    objects,
    st.integers(0, 60),
    st.binary(max_size=2),
)
MAPPINGS = [
    {},
    {"line": ["line", "x"], "id": ["id", "y"], "panel": "y", "pass_values": [1], "decimal": "."},
    {"line": "x.x", "result": "x.y[].x", "defect_type": "x.y[].y[]", "id": "x", "only": {"y": 1}},
    {"defect_types": ["x", "y"], "when_absent": {"defective": 0}, "ts_format": "%Y%m%d"},
    {"defects": "x[]", "exposure": "y", "default_line": "d", "ignore": {"good": 1}},
    {"cumulative": True, "rollover": 100},
    {"line": "x.y[x=NG].y[0]", "result": ["x.y[-1].x", "result"], "ts": ["ts", "y"]},
    {"pivot": {"name": "line", "value": "inspected"}, "good": "b", "timezone": "Asia/Tehran"},
]


@pytest.mark.parametrize("settings", MAPPINGS)
@given(st.lists(objects | objects | damaged | st.binary(max_size=8) | st.none(), max_size=8))
def test_neighbours_change_nothing(settings, messages):
    alone = [outcomes(read([message], **settings), 1)[0] for message in messages]
    reading = read(messages * 3, **settings)
    assert outcomes(reading, 3 * len(messages)) == alone * 3

    events = reading.events
    is_part = events.cumulative or events.in_parts
    assert sorted(events.lines) == sorted({o[0] for o in alone if isinstance(o, tuple)})
    for count, size, model in zip(events.count, events.size, events.model, strict=True):
        if is_part:  # it may lack either
            count, size = np.nan_to_num([count, size])
        assert 0 <= count <= MAX_COUNT and count == math.floor(count)
        assert 0 <= size <= MAX_COUNT
        assert is_part or (count <= size if model == 1 else size or not count)
    # Names and reasons are published, so they must be valid text.
    "".join([*events.lines, *(problem.reason for problem in reading.problems)]).encode()


@given(st.lists(objects | damaged | st.none(), max_size=6))
def test_neighbours_change_nothing_among_items(messages):
    def found(messages):
        events, problems = read(messages, each="x.y", line="x.x", result="x.y[].x", id="y")
        return [*zip(events.row.tolist(), counts(events), strict=True)], problems

    alone = [found([message]) for message in messages]
    assert found(messages) == tuple(
        [(row, what) for row, own in enumerate(alone) for _, what in own[kind]] for kind in (0, 1)
    )
