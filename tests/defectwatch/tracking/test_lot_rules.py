"""Lots: their variation, outliers and bad lots, simulated and from published data."""

import csv

import numpy as np
import pytest
from scipy import stats

from defectwatch.events import BETA, GAMMA
from tests.defectwatch.tracking.driver import Line, noisy_lots, rules, said


def test_noisy_lots_are_quiet_and_a_real_step_is_still_found(rng):
    early, late, delays = [], [], []
    for _ in range(100):
        line = Line()
        early.append(len(line.fired(noisy_lots(rng, 30, 20_000, 0.02, 0.25), 20_000)))
        fired = line.fired(noisy_lots(rng, 200, 20_000, 0.02, 0.25), 20_000)
        late.append(len({alert.seq for alert in fired}) / 200)
        fired = line.fired(noisy_lots(rng, 30, 20_000, 0.05, 0.25), 20_000)
        delays.append(next(alert.seq for alert in fired if alert.rule == "shift_up") - 230)
    assert np.mean(early) <= 2
    assert np.mean(late) <= 0.02
    assert np.mean(np.array(delays) <= 5) >= 0.98


@pytest.mark.parametrize("model", [BETA, GAMMA])
@pytest.mark.parametrize("variation", [0.1, 0.25, 0.6])
def test_variation_is_learned_from_lots_of_any_size_and_through_a_step(rng, model, variation):
    sizes = (10 ** rng.uniform(0.5, 5, 1500)).astype(int)
    rates = np.repeat([0.01, 0.03, 0.005], 500)
    counts = rng.binomial(sizes, rates * rng.gamma(variation**-2, variation**2, 1500))
    found = Line(model).summaries(counts, sizes)[100:]
    assert np.median(found["lot_variation"]) == pytest.approx(variation, rel=0.25)
    assert np.mean((found["lower"] < rates[100:]) & (rates[100:] < found["upper"])) > 0.9


def test_lots_that_vary_only_by_chance_count_in_full(rng):
    line = Line()
    line.feed(rng.binomial(10_000, 0.02, 300), 10_000)
    assert line.now["lot_variation"] < 0.03


@pytest.mark.parametrize(("count", "size"), [(20, 20), (15, 50)])
def test_a_small_terrible_lot_stands_out_among_large_noisy_ones(rng, count, size):
    line = Line(limit=0.02)
    line.feed(noisy_lots(rng, 300, 10_000, 0.01, 0.3), 10_000)
    assert {"outlier", "bad_lot"} <= set(rules(line.fired([count], size)))


@pytest.mark.parametrize(
    ("before", "size", "count", "variation"),
    [
        (4, 1000, 200, 0),
        (60, 1000, 200, 0),
        (60, 1000, 45, 0),
        (60, 50, 20, 0),
        (60, 10**4, 3000, 0.25),
    ],
)
def test_one_terrible_lot_is_one_cause(rng, before, size, count, variation):
    single = []
    for _ in range(100):
        line = Line(limit=0.02, warn=0.015)
        line.feed(noisy_lots(rng, before, size, 0.01, variation), size)
        alerts = line.feed([count], size)
        assert {"outlier", "bad_lot"} <= set(rules(alerts))
        after = line.feed(noisy_lots(rng, 10, size, 0.01, variation), size)
        causes = {alert.cause for alert in alerts + after}
        single.append(
            len(causes) == 1 and all(a.resolved for a in after) and not line.now["firing"]
        )
    assert np.mean(single) >= 0.9  # ten good lots have a false outlier now and then


def test_good_lots_take_up_where_they_left_off():
    line = Line(limit=0.02)
    line.feed([9, 11] * 30, 1000)
    before = line.now
    alerts = line.feed([400] + [9, 11] * 20, 1000)
    assert [(a.rule, a.seq, a.resolved, a.cause) for a in alerts] == [
        ("outlier", 61, False, 61),
        ("bad_lot", 61, False, 61),
        ("limit", 61, False, 61),
        ("limit", 62, True, 61),
    ]
    assert line.now["mean"] == pytest.approx(before["mean"], rel=0.02)


def test_a_shift_waits_for_a_second_lot_that_tells_something():
    line = Line()
    line.feed([9, 11] * 30, 1000)
    assert rules(line.fired([200, 0, 0], [1000, 2, 3])) == ["outlier"]
    assert rules(line.fired([190], 1000)) == ["shift_up"]


def test_bad_lots_under_an_open_limit_share_its_cause(rng):
    fired = Line(limit=0.02).fired(rng.binomial(500, np.repeat([0.01, 0.05], 50)), 500)
    alerts = [alert for alert in fired if alert.rule in ("bad_lot", "limit")]
    assert len(alerts) > 20
    assert len({alert.cause for alert in alerts}) == 1


def test_outlier_and_bad_lot_begin_where_their_exact_tails_say():
    line = Line(limit=0.06)
    line.feed(np.full(2000, 20), 500)
    counts = np.arange(70)
    found = [rules(line.copy().fired([count], 500)) for count in counts]
    high = stats.binom.sf(counts, 500, 0.04) + stats.binom.pmf(counts, 500, 0.04) / 2
    assert ["outlier" in f for f in found] == list(np.minimum(high, 1 - high) < 0.00135)
    under_limit = stats.beta.cdf(0.06, counts + 0.5, 500.5 - counts)
    assert ["bad_lot" in f for f in found] == list(under_limit < 0.00135)


def test_two_defects_or_a_single_item_are_never_an_outlier():
    line = Line(limit=1e-4)
    line.feed([1] * 100, 10**6)
    assert {"outlier", "bad_lot"}.isdisjoint(rules(line.copy().fired([1, 1, 1, 1])))
    assert {"outlier", "bad_lot"}.isdisjoint(rules(line.copy().fired([2], 2)))
    assert {"outlier", "bad_lot"} <= set(rules(line.fired([3], 3)))


def test_panels_that_fail_whole_hardly_alert_on_the_average(rng):
    fired = [Line(limit=0.03).fired(8 * (rng.random(20_000) < 0.01), 8) for _ in range(50)]
    of_average = [a for alerts in fired for a in alerts if a.rule not in ("outlier", "bad_lot")]
    assert len(of_average) / 50 <= 0.3  # for each line of 200 failed panels


def test_panels_that_fail_more_often_do_alert(rng):
    line = Line(limit=0.03)
    line.feed(8 * (rng.random(10_000) < 0.01), 8)
    assert {"limit", "shift_up"} <= set(rules(line.fired(8 * (rng.random(400) < 0.1), 8)))


def published(path, columns):
    return np.loadtxt(path, skiprows=1, usecols=columns).T


def test_orange_juice_has_two_outliers_and_falls_after_the_adjustment(shared_data):
    first, second, fall = Line().feed(*published(shared_data / "qcc_orangejuice.txt", (1, 2)))
    assert [first[:2], second[:2]] == [("outlier", 15), ("outlier", 23)]
    assert fall.rule == "shift_down"
    assert fall.seq > 30
    assert 25 <= fall.since <= 35


def test_circuit_boards_have_two_outliers(shared_data):
    alerts = Line(GAMMA).feed(*published(shared_data / "qcc_circuit.txt", (1, 2)))
    assert [alert[:2] for alert in alerts] == [("outlier", 6), ("outlier", 20)]


@pytest.mark.parametrize("name", ["qcc_dyedcloth.txt", "qcc_pcmanufact.txt"])
def test_stable_published_data_say_nothing(shared_data, name):
    assert Line(GAMMA).feed(*published(shared_data / name, (0, 1))) == []


def test_moulding_shifts_vary_wildly_and_the_bad_one_alerts(shared_data):
    with (shared_data / "optimoldiq_monthlyReports_201811.csv").open() as file:
        rows = [
            r for r in csv.DictReader(file) if r["machineNo"] == "NO.01" and r["itemTotalQuantity"]
        ]
    sizes, good = (
        np.array([float(r[c]) for r in rows]) for c in ("itemTotalQuantity", "itemGoodQuantity")
    )
    counts = sizes - good
    bad = np.flatnonzero((counts == 747) & (sizes == 8384))[0] + 1
    fired = Line(limit=0.05).fired(counts, sizes)
    assert ("bad_lot", bad) in [alert[:2] for alert in fired]
    assert {"limit", "shift_up", "shift_down", "no_defects"}.isdisjoint(rules(fired))
    # Many shifts have no defect at all, and none of them may pass for a cure.
    of_overall = Line().summaries(counts, sizes)["mean"] / (18_277 / 703_280)
    assert (of_overall > 0.5).all()
    so_far = np.cumsum(counts) / np.cumsum(sizes) / (18_277 / 703_280)
    assert of_overall[5:] == pytest.approx(so_far[5:], rel=0.25)


def test_a_first_spike_is_one_cause_and_a_habit_of_them_is_the_average(fresh):
    line = Line(limit=0.02)
    line.feed(fresh.binomial(200, 0.004, 40), 200)
    first = line.fired([50, *fresh.binomial(200, 0.004, 11)], 200)
    assert len({alert.cause for alert in first}) == 1
    assert line.now["upper"] < 0.01
    habit = line.fired(fresh.binomial(200, np.tile([0.25] + [0.004] * 11, 20)), 200)
    assert rules(habit).count("outlier") == 1
    assert line.now["mean"] == pytest.approx(0.022, rel=0.2)


def test_lots_that_begin_to_vary_are_learned_and_the_alerts_die_down(fresh):
    late = []
    for _ in range(40):
        line = Line()
        line.feed(noisy_lots(fresh, 300, 20_000, 0.02, 0), 20_000)
        line.feed(noisy_lots(fresh, 200, 20_000, 0.02, 0.4), 20_000)
        signals = line.signals(noisy_lots(fresh, 200, 20_000, 0.02, 0.4), 20_000)
        late.append(len(set(signals["cause_seq"][~signals["for_information"]])))
    assert np.mean(late) <= 4


def test_an_unusually_good_lot_is_only_for_information_and_starts_no_cause():
    line = Line()
    line.feed([100] * 50, 1000)
    (good,) = line.signals([50], 1000)
    (bad,) = line.signals([200], 1000)
    assert (good["for_information"], bad["for_information"]) == (True, False)
    assert (good["rule"], bad["cause_seq"]) == (bad["rule"], 52)


def test_lots_that_always_differed_widely_are_no_outliers():
    assert Line().fired([400, 90, 260, 30, 520, 140, 310, 60, 450, 200], 8000) == []


def test_a_bad_lot_has_the_cause_of_the_open_limit_whatever_came_between():
    line = Line(limit=0.02)
    fired = line.fired([10] * 50 + [200] * 20 + [80] * 20, 1000)
    assert "shift_down" in rules(fired)
    assert len({alert.cause for alert in fired if alert.rule in ("limit", "bad_lot")}) == 1


def test_few_outliers_of_real_moulding_machines_come_in_their_first_lots(shared_data):
    with (shared_data / "optimoldiq_monthlyReports_201811.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if r["itemTotalQuantity"]]
    early = []
    for machine in {row["machineNo"] for row in rows}:
        sizes, good = (
            np.array([float(r[column]) for r in rows if r["machineNo"] == machine])
            for column in ("itemTotalQuantity", "itemGoodQuantity")
        )
        signals = Line().signals((sizes - good)[:10], sizes[:10])
        early += rules(said(signals[~signals["for_information"]]))
    assert early.count("outlier") <= 2


@pytest.mark.parametrize(("size", "variation"), [(400, 0.3), (8000, 0.6)])
@pytest.mark.parametrize("dead_lots", [20, 300])
def test_a_dead_camera_teaches_no_variation(fresh, size, variation, dead_lots):
    learned = []
    for _ in range(100):
        line = Line()
        line.feed(noisy_lots(fresh, 200, size, 0.015, variation), size)
        line.feed([*[0] * dead_lots, *noisy_lots(fresh, 30, size, 0.015, variation)], size)
        learned.append(line.now["lot_variation"])
    assert np.median(learned) == pytest.approx(variation, rel=0.15)
    assert max(learned) < 1 + variation


def test_a_young_line_that_jumps_has_shifted_and_does_not_merely_vary():
    line = Line(limit=0.02)
    assert (line.summaries([1, 0, 2, 1], 100)["lot_variation"] < 0.2).all()
    assert set(rules(line.fired([9, 8], 100))) >= {"outlier", "shift_up", "limit"}
    assert rules(line.fired([9, 8, 9], 100)) == ["bad_lot"] * 3


@pytest.mark.parametrize(("before", "most"), [(4, 3.0), (12, 3.0), (40, 2.5)])
def test_a_jump_in_early_small_lots_soon_opens_the_limit(fresh, before, most):
    delays = []
    for _ in range(300):
        line = Line(limit=0.02)
        line.feed(fresh.binomial(100, 0.01, before), 100)
        fired = line.fired(fresh.binomial(100, 0.08, 40), 100)
        delays.append(next((a.seq - before for a in fired if a.rule == "limit"), 40))
    assert np.mean(delays) <= most


def test_large_lots_are_not_taken_for_small_ones_because_the_first_were_clean():
    assert Line().fired([0, 0, 60], 7000) == []
