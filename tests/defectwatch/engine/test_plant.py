import itertools
import json
import tomllib
from collections import defaultdict

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from defectwatch import Beta, Gamma, true_fraction, true_rate
from defectwatch.controls import Ack, Reset
from defectwatch.engine import repeats
from defectwatch.engine.plant import Plant
from defectwatch.events import Tick
from defectwatch.limits import MAX_DEFECT_TYPES
from defectwatch.settings.load import parse_settings
from state.forms.lines import decode_states
from tests.harness.plant_data import LIMITS, make_events, read, stored_forms

PASS, FAIL = {"line": "a", "result": "pass"}, {"line": "a", "result": "fail"}
CLOCK = itertools.count()


def plant_with(text="", **options):
    return Plant(parse_settings(tomllib.loads(text)), **options)


def estimate_after(events, text=""):
    plant = plant_with(text)
    assert not plant.apply(read(events)).problems
    (estimate,) = plant.estimates()
    return estimate


def restarted(plant, text):
    successor = plant_with(text)
    return successor, successor.load(plant.lines.take_changed(), next(CLOCK)).records


def rules(records):
    return [(record.rule, record.state) for record in records if hasattr(record, "rule")]


@given(
    seed=st.integers(0, 1000),
    cuts=st.lists(st.integers(0, 3000), max_size=12),
    every=st.sampled_from([None, 7, 100]),
)
def test_any_split_with_a_save_and_load_between_gives_identical_records(seed, cuts, every):
    events = make_events(3000, lines=4, seed=seed, ids=True)
    for index in range(50, 3000, 37):
        events[index] = events[index - 1 - (index * seed) % 900 % index]  # repeats, near and far
    text = LIMITS + "[service]\nid_window = 100"

    def run(bounds):
        states, ids, records = {}, defaultdict(bytes), defaultdict(list)
        for start, end in zip([0, *bounds], [*bounds, len(events)], strict=True):
            plant = plant_with(text, every=every)
            assert not plant.load(decode_states(states)).records
            for line, saved in ids.items():
                plant.recent_ids.load(line, 0, saved)
            for record in plant.apply(read(events[start:end]), 0.0).records:
                records[record.line].append(record)
            states |= stored_forms(plant)
            for line, added in plant.recent_ids.take_unsaved():
                ids[line] += added
        return records, plant.estimates(), states

    whole = run([])
    assert any(rules(records) for records in whole[0].values())
    assert run(sorted(cuts)) == whole


@pytest.mark.parametrize(
    ("events", "interval"),
    [
        ([PASS] * 7, (0.000, 0.292)),
        ([PASS] * 4 + [FAIL] * 3, (0.139, 0.766)),
        ([{"line": "a", "inspected": 14, "defective": 2}], (0.031, 0.385)),
        ([PASS, FAIL] * 15, (0.328, 0.672)),
        ([FAIL] * 10, (0.783, 1.000)),
    ],
)
def test_total_matches_brown_cai_and_dasgupta(events, interval):
    total = estimate_after(events).total
    # The table rounds 0.765499 to 0.766, so a little over half its last digit is allowed.
    assert (total.lower, total.upper) == pytest.approx(interval, abs=5.1e-4)


def test_total_matches_the_r_packages():
    total = estimate_after([PASS] * 2 + [FAIL] * 18).total
    assert (total.lower, total.upper) == pytest.approx((0.716146742695748, 0.97862751197755), 1e-12)
    total = estimate_after([{"line": "a", "defects": 3, "exposure": 80}] * 5).total
    assert (total.lower, total.upper) == pytest.approx(
        (0.0219234232268444, 0.0602898619930649), 1e-12
    )


def test_the_prior_and_level_come_from_the_settings():
    text = "defaults = { prior = { a = 2, b = 98 }, level = 0.8, track_changes = false }"
    estimate = estimate_after([FAIL, PASS, PASS], text)
    assert (estimate.total.a, estimate.total.b) == (3, 100)
    for posterior in (estimate.total, estimate.current):
        assert (posterior.lower, posterior.upper) == pytest.approx(stats.beta(3, 100).interval(0.8))


def test_totals_stay_exact_past_the_range_of_a_float():
    huge = {"line": "a", "inspected": 10**12 - 1, "defective": 10**12 - 3}
    total = estimate_after([huge] * 20_001).total
    assert (total.count, total.size) == (20_001 * (10**12 - 3), 20_001 * (10**12 - 1))
    assert total.b == 40_002.5
    assert estimate_after([{"line": "a", "defects": 0, "exposure": 0.1}] * 10).total.size == 1


@pytest.mark.parametrize(
    "nothing", [{"inspected": 0, "defective": 0}, {"defects": 0, "exposure": 0}]
)
def test_a_lot_of_size_zero_is_accepted_and_says_nothing(nothing):
    estimate = estimate_after([{"line": "a", **nothing}], LIMITS)
    assert (estimate.seq, estimate.total.size, estimate.status) == (1, 0, "uncertain")
    assert msgspec.json.decode(msgspec.json.encode(estimate), type=type(estimate)) == estimate


def test_the_wrong_model_is_rejected_and_changes_nothing():
    rate = {"line": "a", "defects": 1, "exposure": 2, "id": "x"}
    plant = plant_with('lines.b.model = "beta"\nlines.c.limit = 3')
    outcome = plant.apply(
        read([PASS, rate, rate | {"line": "b"}, PASS | {"line": "c"}, FAIL | {"id": "x"}])
    )
    assert [problem.row for problem in outcome.problems] == [1, 2, 3]
    assert "`limit` is 3" in outcome.problems[2].reason
    assert plant.estimates() == [estimate_after([PASS, FAIL])]


def test_status_is_ok_only_when_the_whole_interval_is_under_the_limit():
    assert estimate_after([PASS] * 10, LIMITS).status == "uncertain"
    assert estimate_after([PASS] * 2000, LIMITS).status == "ok"
    assert estimate_after([FAIL] * 10, LIMITS).status == "alert"
    assert estimate_after([FAIL] * 10, "defaults.warn = 0.01").status == "warn"
    assert estimate_after([FAIL] * 10).status == "ok"


def test_serial_numbers_as_lines_do_not_crowd_out_known_or_named_lines():
    plant = plant_with("service.max_lines = 3\nlines.named = {}")
    serials = [PASS | {"line": f"SN{n}"} for n in range(5)]
    outcome = plant.apply(read([PASS, *serials, PASS, PASS | {"line": "named"}]))
    assert [problem.row for problem in outcome.problems] == [3, 4, 5]
    assert "max_lines" in outcome.problems[0].reason
    assert {e.line: e.seq for e in plant.estimates()} == {"SN0": 1, "SN1": 1, "a": 2, "named": 1}


@given(st.lists(st.lists(st.integers(0, 160), max_size=150), max_size=6))
def test_an_id_is_a_repeat_exactly_while_it_is_in_the_window(batches):
    plant, accepted = plant_with("service.id_window = 100"), []
    for ids in [range(120), *batches]:
        before = len(accepted)
        for id_ in ids:
            if id_ not in accepted[-100:]:
                accepted.append(id_)
        outcome = plant.apply(read([PASS | {"id": id_} for id_ in ids]))
        assert (outcome.accepted, outcome.accepted + outcome.repeats) == (
            len(accepted) - before,
            len(ids),
        )


def test_the_window_shrinks_when_all_lines_together_hold_too_many_ids(monkeypatch):
    monkeypatch.setattr(repeats, "MAX_IDS_HELD", 15_000)
    plant = plant_with()
    events = [{"line": f"l{n % 2}", "result": "pass", "id": n} for n in range(20_000)]
    plant.apply(read(events))
    assert plant.recent_ids.window == 5000
    assert plant.apply(read(events[10_000:])).repeats == 10_000


def test_defect_types_get_shares_and_those_past_the_cap_are_other():
    events = [FAIL | {"defect_type": "bridge"}] * 60 + [
        FAIL | {"defect_type": f"t{n}"} for n in range(40)
    ]
    types = estimate_after(events).defect_types
    assert len(types) == MAX_DEFECT_TYPES + 1
    assert [(name, share.count) for name, share in types.items()][:2] == [
        ("bridge", 60),
        ("other", 9),
    ]
    assert types["bridge"].lower < 0.6 < types["bridge"].upper
    assert sum(share.mean for share in types.values()) == pytest.approx(1)


def test_false_calls_are_taken_out_once_however_the_events_are_cut():
    text = "defaults = { limit = 15, false_calls = { a = 4, b = 0.4 } }"
    at_once = estimate_after([{"line": "a", "defects": 20, "exposure": 1}], text)
    in_parts = estimate_after([{"line": "a", "defects": 5, "exposure": 0.25}] * 4, text)
    assert at_once.true_rate.total == in_parts.true_rate.total
    assert (at_once.true_rate.total.mean, at_once.true_rate.total.upper) == pytest.approx(
        (11.3657, 23.353), abs=2e-3
    )
    stated = text.replace("limit = 15", "true_rate_prior = { a = 2, b = 0.5 }")
    total = estimate_after([{"line": "a", "defects": 20, "exposure": 1}], stated).true_rate.total
    assert total.mean == pytest.approx(true_rate(20, 1, Gamma(4, 0.4), Gamma(2, 0.5)).mean)


def test_rules_and_status_use_the_true_rate():
    lots = [{"line": "a", "inspected": 1000, "defective": 50}] * 30
    estimate = estimate_after(lots, LIMITS + 'false_reject_rate = "4.5%"\nescape_rate = "10%"')
    truth = true_fraction(
        1500, 30_000, false_reject_rate=0.045, escape_rate=0.1, prior=Beta(0.5, 0.5)
    )
    assert estimate.true_rate.total.mean == pytest.approx(truth.mean)
    assert (estimate.status, estimate_after(lots, LIMITS).status) == ("ok", "alert")


def test_a_reset_resolves_alerts_and_keeps_seq_and_ids():
    plant = plant_with(LIMITS)
    failing = [FAIL | {"id": n, "defect_type": "void"} for n in range(10)]
    fired = plant.apply(read(failing)).records
    action, *resolved = plant.apply(
        Reset(id="r", line="a", time_s=60, by="QA", why="fixed")
    ).records
    assert (action.action, action.seq, action.message) == ("reset", 10, "a: reset by QA: fixed")
    assert {a.episode for a in resolved} == {a.id for a in fired if a.rule in ("limit", "warn")}
    assert plant.apply(read([*failing, PASS])).repeats == 10
    (after,), fresh = plant.estimates(), estimate_after([PASS], LIMITS)
    assert (after.seq, after.firing, after.defect_types) == (11, [], None)
    assert (after.total, after.current) == (fresh.total, fresh.current)


def test_an_acknowledgement_holds_until_the_alert_resolves():
    plant = plant_with("defaults.limit = 0.2")
    (fired,) = [a for a in plant.apply(read([FAIL] * 10)).records if a.rule == "limit"]
    plant.apply(Ack(id="k", line="a", episode=fired.id, time_s=0, by="QA", why="on it"))
    plant, _ = restarted(plant, "defaults.limit = 0.2")
    records = plant.apply(read([PASS] * 300 + [FAIL] * 30)).records
    resolved, fired_again = [alert for alert in records if alert.rule == "limit"]
    assert (resolved.episode, resolved.ack.by, resolved.ack.why) == (fired.id, "QA", "on it")
    assert (fired_again.ack, fired_again.episode) == (None, fired_again.id)


def test_a_one_off_alert_stays_open_until_it_is_acknowledged():
    plant = plant_with()
    lots = [{"line": "a", "inspected": 1000, "defective": k} for k in [10] * 30 + [200] + [10] * 30]
    (outlier,) = plant.apply(read(lots)).records
    assert plant.lines.notes(0).open_alerts == (outlier,)
    plant.apply(Ack(id="k", line="a", episode=outlier.id, time_s=0, by="QA"))
    assert plant.lines.notes(0).open_alerts == ()


def test_a_changed_limit_takes_effect_at_once_and_keeps_what_was_learned():
    plant = plant_with("defaults.limit = 0.2")
    assert not plant.apply(read(([PASS] * 19 + [FAIL]) * 200)).records
    before, seen = plant.estimates()[0], []
    for text, expected in (
        ("defaults.limit = 0.01", [("limit", "firing")]),
        ("defaults = { limit = 0.01, level = 0.9 }", []),
        ("", [("limit", "resolved")]),
        ("defaults.limit = 0.01", [("limit", "firing")]),
    ):
        plant, records = restarted(plant, text)
        assert rules(records) == expected
        seen += records
    assert len({alert.id for alert in seen}) == 3
    assert (plant.estimates()[0].total, plant.estimates()[0].current.mean) == (
        before.total,
        before.current.mean,
    )


def test_a_changed_prior_or_model_waits_for_a_reset_and_says_so():
    plant = plant_with()
    plant.apply(read([FAIL, PASS]))
    plant, _ = restarted(plant, "defaults.prior = { a = 2, b = 98 }")
    (estimate,) = plant.estimates()
    assert (estimate.total.a, "new prior" in estimate.note) == (1.5, True)

    plant, _ = restarted(plant, 'defaults = { model = "gamma", prior = { a = 2, b = 98 } }')
    rate = {"line": "a", "defects": 1, "exposure": 2}
    assert "reset" in plant.estimates()[0].note
    assert "reset" in plant.apply(read([rate])).problems[0].reason
    plant.apply(Reset(id="r", line="a", time_s=0))
    plant.apply(read([rate]))
    (estimate,) = plant.estimates()
    assert (estimate.model, estimate.total.a, estimate.total.b, estimate.note) == (
        "gamma",
        3,
        100,
        None,
    )


def test_silence_as_a_timeline():
    text = 'defaults.silent_after = "10m"'
    plant, empty = plant_with(text), {"line": "a", "inspected": 0, "defective": 0}

    def tick(now_s, watching_since_s=0):
        return rules(plant.apply(Tick(now_s=now_s, watching_since_s=watching_since_s)).records)

    plant.apply(read([PASS]), 1000.0)
    plant.apply(read([empty]), 1500.0)
    assert tick(1599) == []
    assert tick(5000, watching_since_s=4500) == []
    assert tick(1601) == [("silent", "firing")]
    plant, _ = restarted(plant, text)
    assert (tick(9000), plant.estimates()[0].status) == ([], "silent")
    (resolved,) = plant.apply(read([empty, PASS, PASS]), 9000.0).records
    assert (resolved.state, resolved.seq) == ("resolved", 4)
    assert tick(9601) == [("silent", "firing")]
    assert rules(restarted(plant, "")[1]) == [("silent", "resolved")]


def test_every_nth_estimate_is_the_one_that_stopping_there_would_give():
    events = [event for event in make_events(8000, lines=4) if event["line"] == "line-2"]
    records = plant_with(LIMITS, every=250).apply(read(events)).records
    estimates = [record for record in records if hasattr(record, "total")]
    assert estimates == [
        estimate_after(events[:n], LIMITS) for n in range(250, len(events) + 1, 250)
    ]
    assert any(estimate.firing for estimate in estimates)
    assert np.all(np.diff([record.seq for record in records]) >= 0)
    assert "NaN" not in json.dumps(msgspec.to_builtins(records))
