"""What the engine relies on: exact totals, and results that depend on the events alone."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from defectwatch import tracking
from defectwatch.events import BETA, GAMMA
from defectwatch.settings.line import LineSettings
from defectwatch.tracking import compiling
from tests.defectwatch.tracking.driver import Line, rules, said

EVENTS = 6000


def plant(seed):
    """Items, lots and two Gamma lines, interleaved, with a bad spell and then a dead camera."""
    rng = np.random.default_rng(seed)
    tracks = np.zeros(4, tracking.TRACK)
    for slot, model in enumerate([BETA, BETA, GAMMA, GAMMA]):
        tracking.start(tracks, slot, model, 0.5, 0.5 * (model == BETA))
    extras = [
        {},
        {"escape_rate": 0.1},
        {"false_calls": {"a": 9, "b": 900}},
        {"track_changes": False},
    ]
    tunings = np.array(
        [tracking.tuning_of(LineSettings(limit=0.05, warn=0.04, **e)) for e in extras]
    )
    slots = rng.integers(0, 4, EVENTS)
    sizes = np.where(slots == 0, 1, rng.integers(0, 80, EVENTS))
    counts = rng.binomial(sizes, np.repeat([0.03, 0.2, 0], EVENTS // 3))
    return tracks, tunings, [slots, counts, sizes, np.arange(EVENTS), rng.random(EVENTS) < 0.01]


def fields(signals):
    """Signals as text, which compares NaN as equal and leaves padding out."""
    return [repr(signal) for signal in signals.tolist()]


@settings(deadline=None, max_examples=15)
@given(st.integers(0, 100), st.lists(st.integers(0, EVENTS), max_size=30))
def test_any_split_with_a_save_and_load_gives_the_same_tracks_and_signals(seed, cuts):
    whole, tunings, columns = plant(seed)
    saved = whole.tobytes()
    expected = tracking.observe(whole, tunings, *columns)
    assert len(set(expected["rule"])) >= 8  # a sample, and all but `drift` and `repaired`

    found, edges = [], [0, *sorted(cuts), EVENTS]
    for low, high in pairwise(edges):
        tracks = np.frombuffer(saved, tracking.TRACK).copy()
        signals = tracking.observe(tracks, tunings, *(column[low:high] for column in columns))
        signals["event"] += low
        found += fields(signals)
        saved = tracks.tobytes()
    assert saved == whole.tobytes()
    assert found == fields(expected)


def test_neither_other_lines_nor_being_looked_at_changes_a_line():
    together, tunings, (slots, counts, sizes, times, _) = plant(0)
    alone = together.copy()
    tracking.observe(together, tunings, slots, counts, sizes, times, np.ones(EVENTS, bool))
    tracking.summarise(together, tunings, range(4))
    for slot in range(4):
        columns = (slots, counts, sizes, times, np.zeros(EVENTS, bool))
        tracking.observe(alone, tunings, *(column[slots == slot] for column in columns))
    assert alone.tobytes() == together.tobytes()


def test_a_track_is_small_and_has_no_padding():
    assert tracking.TRACK.itemsize <= 1536
    assert tracking.TRACK.itemsize == sum(tracking.TRACK[n].itemsize for n in tracking.TRACK.names)


def test_totals_stay_exact_past_the_digits_of_a_float():
    line = Line()
    line.feed(np.full(20_001, 10**12 - 3), 10**12 - 1)
    now = line.now
    assert int(now["count"]) + int(now["count_rest"]) == 20_001 * (10**12 - 3)
    assert int(now["size"]) + int(now["size_rest"]) == 20_001 * (10**12 - 1)


def test_small_exposures_add_up_without_drift():
    line = Line(GAMMA)
    line.feed(np.zeros(10), 0.1)
    assert line.now["size"] == 1
    line.feed(np.zeros(99_990), 0.1)
    assert line.now["size"] == float(Fraction(0.1) * 100_000)


def test_an_event_of_size_zero_only_counts_as_an_event():
    line = Line(limit=0.02)
    line.feed([1, 0, 2], 100)
    before = line.now
    assert line.feed([0, 0], 0) == []
    assert line.now["seq"] == 5
    names = ["count", "size", "mean", "lower", "upper"]
    assert line.now[names] == before[names]


def test_a_reset_resolves_and_forgets_all_but_seq_and_lot_variation(rng):
    line = Line(limit=0.02, warn=0.01)
    line.feed(rng.binomial(5000, rng.gamma(10, 0.01, 100)), 5000)
    variation = line.tracks[0]["variation"]
    closed = said(tracking.close(line.tracks, line.tunings, 0))
    assert [(a.rule, a.resolved) for a in closed] == [("limit", True), ("warn", True)]

    tracking.start(line.tracks, 0, BETA, 2, 98)
    assert line.now[["seq", "firing", "count", "size", "mean"]].tolist() == (100, 0, 0, 0, 0.02)
    assert line.tracks[0]["variation"] == variation > 0.05
    assert [a.since for a in line.fired([900], 5000) if a.rule == "bad_lot"] == [101]

    tracking.start(line.tracks, 0, GAMMA, 0.5, 0)
    assert np.isnan(line.now["lot_variation"])


def test_a_changed_limit_is_judged_at_once_and_loses_nothing(rng):
    line = Line(limit=0.1)
    line.feed(rng.random(20_000) < 0.04)
    mean = line.now["mean"]
    assert len(line.retune(limit=0.1)) == 0
    for change in ({"limit": 0.1}, {}, {"limit": 0.02, "rules_off": frozenset({"limit"})}):
        (fired,) = line.retune(limit=0.02)
        (resolved,) = line.retune(**change)
        assert (fired["event"], fired["resolved"], resolved["resolved"]) == (-1, False, True)
        assert resolved["opened_seq"] == fired["opened_seq"]
    assert line.now["mean"] == mean


def test_tracking_can_be_turned_off_and_on_again(rng):
    events = rng.random(101_000) < np.repeat([0.01, 0.1], [100_000, 1000])
    off, on = Line(limit=0.02, track_changes=False), Line(limit=0.02)
    on.feed(events)
    assert {"limit", "shift_up"}.isdisjoint(rules(off.fired(events)))
    assert rules(said(off.retune(limit=0.02))) == ["limit"]
    assert off.now["mean"] == on.now["mean"]


def test_slots_and_columns_are_checked_before_compiled_code_sees_them():
    line = Line()
    with pytest.raises(IndexError):
        tracking.summarise(line.tracks, line.tunings, [1])
    with pytest.raises(ValueError, match="length"):
        tracking.observe(line.tracks, line.tunings, [0, 0], [0], [1], [0], [False])


def test_an_edit_to_any_file_of_the_package_renames_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "__file__", str(tmp_path / "compiling.py"))

    def name_with(source):
        (tmp_path / "callee.py").write_text(source)
        return compiling.entry_point(lambda: 0).__qualname__

    assert name_with("x = 1") == name_with("x = 1") != name_with("x = 2")


def test_late_events_count_in_the_totals_and_steer_nothing(rng):
    plain, tunings, (slots, counts, sizes, times, _) = plant(1)
    mixed, sample = plain.copy(), np.ones(EVENTS, bool)
    expected = tracking.observe(plain, tunings, slots, counts, sizes, times, sample)
    twice = [np.repeat(column, 2) for column in (slots, counts, sizes, times, sample)]
    late = np.arange(2 * EVENTS) % 2 == 0
    twice[1][late], twice[2][late], twice[4][late] = 40, 50, False
    found = tracking.observe(mixed, tunings, *twice, late)
    assert found["rule"].tolist() == expected["rule"].tolist()
    assert found["cause_seq"].tolist() == (2 * expected["cause_seq"]).tolist()
    for name in ("mean", "lower", "upper", "lot_variation"):
        np.testing.assert_array_equal(found["summary"][name], expected["summary"][name])
    assert (mixed["count"] - plain["count"]).tolist() == (40 * np.bincount(slots)).tolist()


def test_late_defects_just_after_a_reset_raise_neither_current_nor_an_alert():
    line = Line(prior=(2, 98), limit=0.001)
    line.feed([1], 100)
    line.reset()
    line.signals([50], 50, late=True)
    assert line.now[["count", "mean"]].tolist() == (50, 0.02)
    assert line.fired([1, 1]) == []
    assert rules(line.fired([1])) == ["limit"]
