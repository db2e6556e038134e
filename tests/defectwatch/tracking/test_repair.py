"""The verdict on a repair, after a reset."""

import numpy as np
import pytest

from defectwatch import tracking
from tests.defectwatch.tracking.driver import Line, noisy_lots, rules

KINDS = pytest.mark.parametrize(("size", "variation"), [(1, 0), (200, 0), (1000, 0.3)])


def run(line, rng, rate, items, size=1, variation=0):
    counts = noisy_lots(rng, items // size, size, rate, variation)
    signals = line.signals(counts, size)
    return signals[signals["after_reset"]]


def verdicts(signals):
    return [(tracking.RULES[s["rule"]], bool(s["for_information"])) for s in signals]


def after_repair(rng, rate, size, variation, fault=0.05):
    line = Line(limit=0.02)
    run(line, rng, 0.005, 60_000, size, variation)
    run(line, rng, fault, 5000, size, variation)
    line.reset()
    return run(line, rng, rate, 40_000, size, variation)


@KINDS
@pytest.mark.parametrize("fault", [0.005, 0.05])
def test_a_repair_that_leaves_the_line_worse_than_when_healthy_alerts(rng, size, variation, fault):
    found = [after_repair(rng, 0.015, size, variation, fault) for _ in range(60)]
    right = [f[0] for f in found if verdicts(f) == [("shift_up", False)]]
    assert len(right) >= 57
    assert np.median([s["rate_before"] for s in right]) == pytest.approx(0.005, rel=0.1)
    assert np.median([s["opened_seq"] - s["since_seq"] for s in right]) * size <= 3000


@KINDS
def test_a_repair_that_worked_is_told_once_and_alarms_nobody(rng, size, variation):
    found = [verdicts(after_repair(rng, 0.005, size, variation)) for _ in range(100)]
    assert found.count([("repaired", True)]) >= 90


def test_a_second_try_is_held_against_the_same_healthy_rate(rng):
    line = Line()
    run(line, rng, 0.005, 60_000)
    for items in (10, 5000, 5000):
        line.reset()
        found = run(line, rng, 0.02, items)
    assert verdicts(found) == [("shift_up", False)]
    assert found[0]["rate_before"] == pytest.approx(0.005, rel=0.2)


def test_a_line_that_was_never_healthy_is_held_against_its_limit(rng):
    line = Line(limit=0.02)
    run(line, rng, 0.06, 3000)
    line.reset()
    assert verdicts(run(line, rng, 0.06, 3000)) == []
    line.reset()
    (told,) = run(line, rng, 0.005, 3000)
    assert told["for_information"]
    assert np.isnan(told["rate_before"])


def test_a_dead_camera_is_no_sure_repair(rng):
    line = Line()
    run(line, rng, 0.01, 20_000)
    line.reset()
    assert [(a.rule, a.unconfirmed) for a in line.feed(np.zeros(5000))] == [("repaired", True)]


def test_no_verdict_is_told_where_its_rule_is_off(rng):
    for rule, rate in (("repaired", 0.005), ("shift_up", 0.03)):
        line = Line(rules_off=frozenset({rule}))
        run(line, rng, 0.005, 60_000)
        line.reset()
        assert rule not in rules(line.feed(rng.random(30_000) < rate))


@pytest.mark.parametrize("limit", [None, 0.02])
def test_one_lucky_lot_of_a_wild_line_is_no_sure_repair(fresh, limit):
    line = Line(limit=limit)
    line.feed(fresh.binomial(8000, (0.05 if limit else 0.015) * fresh.exponential(1, 200)), 8000)
    line.reset()
    assert "repaired" not in rules(line.feed([12], 8000))
    assert "repaired" in rules(line.feed([12] * 10, 8000))
