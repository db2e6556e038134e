"""Reports' intervals, against independent values and by simulation."""

import math

import numpy as np
import pytest
from scipy import stats

from defectwatch.analysis.calendar import ALL_TIME, Period
from defectwatch.analysis.report import Question, make_report, report_rows
from defectwatch.analysis.reporting.intervals import interval
from defectwatch.settings.load import parse_settings
from tests.harness.tallied import Simulated, tallied

SETTINGS = parse_settings({"input": {"product": "part", "tags": ["cavity"]}})
START = 2_000_000  # a quarter
LINES = 1000  # so a coverage of 95% is measured to within 0.7 points

# What a lot's rate is multiplied by, with a mean of 1.
VARIATIONS = {
    "none": lambda rng, shape: np.ones(shape),
    "moderate": lambda rng, shape: rng.gamma(4, 1 / 4, shape),
    "spiky": lambda rng, shape: np.where(rng.random(shape) < 0.05, 10, 1) / 1.45,
}


def simulated_rows(variation, earlier, lots, model="beta", rate=0.02, size=500):
    rng, shape = np.random.default_rng([7, earlier, lots]), (earlier + lots, LINES)
    sizes, rates = (
        rng.integers(size // 2, size * 3 // 2, shape),
        rate * VARIATIONS[variation](rng, shape),
    )
    defects = rng.binomial(sizes, rates) if model == "beta" else rng.poisson(sizes * rates)
    source = Simulated(START + 4 * np.arange(-earlier, lots), defects, sizes, model)
    return report_rows(source, SETTINGS, Period(START * 900, None, ""), ["line"])


def coverage(rows, rate):
    return np.mean([row["lower"] <= rate <= row["upper"] for row in rows])


def test_with_no_variation_it_is_the_reference_posteriors():
    count, size = np.array([[0, 1, 29, 30, 156, 90, 1e6], [50, 9, 99, 70, 2917, 90, 1e9]], float)
    ones, tails = np.ones(len(count)), np.array([[0.025], [0.975]])
    of_items = stats.beta.ppf(tails, count + 0.5, size - count + 0.5)
    of_exposure = stats.gamma.ppf(tails, count + 0.5) / size
    of_items[0, 0], of_exposure[0, 0], of_items[1, 5] = 0, 0, 1  # to hold the plain rate
    assert interval(count, size, ones, ones > 0) == pytest.approx(of_items, rel=1e-4)
    assert interval(count, size, ones, ones < 0) == pytest.approx(of_exposure, rel=1e-9)


@pytest.mark.parametrize("variation", VARIATIONS)
@pytest.mark.parametrize(
    ("earlier", "lots"),
    [(84, 1), (672, 8), (84, 90), (0, 720)],
    ids=["a shift of one lot", "a shift", "a month of shifts", "a first month of hours"],
)
def test_coverage_at_about_the_width_that_the_true_variance_gives(variation, earlier, lots):
    rows = simulated_rows(variation, earlier, lots)
    assert coverage(rows, 0.02) >= 0.925
    spread = VARIATIONS[variation](np.random.default_rng(0), 10**5).var()
    size = 500 + 500 / 12  # of the lot that an item is in, on average
    widths = np.sqrt([row["dispersion"] / (1 + spread * size * 0.02 / 0.98) for row in rows])
    assert 0.9 < np.median(widths) < 1.15


@pytest.mark.parametrize("variation", ["none", "moderate"])
@pytest.mark.parametrize("lots", [3, 8])
def test_coverage_on_a_lines_first_few_lots(variation, lots):
    assert coverage(simulated_rows(variation, 0, lots), 0.02) >= 0.91


@pytest.mark.parametrize("variation", VARIATIONS)
@pytest.mark.parametrize(("model", "rate"), [("gamma", 3), ("beta", 0.0005)])
def test_coverage_of_exposures_and_of_rare_defects(variation, model, rate):
    assert 0.925 <= coverage(simulated_rows(variation, 84, 90, model, rate), rate) <= 0.975


def test_the_dispersion_is_that_of_the_beta_binomial():
    rng, size, a, b = np.random.default_rng(1), 400, 3, 97
    defects = rng.binomial(size, rng.beta(a, b, (20_000, 1)))
    source = Simulated(START + np.arange(len(defects)), defects, size)
    (row,) = report_rows(source, SETTINGS, ALL_TIME, [])
    assert row["dispersion"] == pytest.approx(1 + (size - 1) / (a + b + 1), rel=0.04)


def rows_of_lots(lots, by):
    """Each is its hour, its defectives of 1,000, and its labels."""
    events = [
        {"line": "a", "ts": 1_800_000_000 + 3600 * hour, "defective": int(bad), "inspected": 1000}
        | labels
        for hour, bad, labels in lots
    ]
    return report_rows(tallied(events, SETTINGS), SETTINGS, ALL_TIME, by)


def test_neither_a_lasting_change_nor_products_that_take_turns_are_taken_for_variation():
    rng = np.random.default_rng(2)
    rates = np.tile([0.01, 0.08], 1000) * np.repeat([1, 2], 1000)
    lots = [(h, rng.binomial(1000, p), {"part": "ab"[h % 2]}) for h, p in enumerate(rates)]
    assert all(row["dispersion"] < 1.25 for row in rows_of_lots(lots, ["product"]))


def test_cavities_that_share_a_lot_vary_together():
    rng = np.random.default_rng(3)
    rates = 0.02 * rng.gamma(4, 1 / 4, 1500)
    lots = [(h, rng.binomial(1000, p), {"cavity": c}) for h, p in enumerate(rates) for c in "1234"]
    for by, items in (([], 4000), (["cavity"], 1000)):
        expected = 1 + 0.02 * items / 4 / 0.98
        assert rows_of_lots(lots, by)[0]["dispersion"] == pytest.approx(expected, rel=0.15)


def test_a_line_that_makes_each_product_once_still_learns_how_its_lots_vary():
    rng = np.random.default_rng(4)
    defects = rng.binomial(1000, 0.02 * rng.gamma(4, 1 / 4, 1500))
    (row,) = rows_of_lots([(h, bad, {"part": f"job {h}"}) for h, bad in enumerate(defects)], [])
    assert row["dispersion"] == pytest.approx(defects.var() / (20 * 0.98), rel=0.15)


def test_coverage_of_a_routes_yield():
    rng, rates, held = np.random.default_rng(5), np.array([0.002, 0.03, 0.01]), []
    for _ in range(300):
        defects = rng.binomial(500, rates * VARIATIONS["moderate"](rng, (40, 3)))
        source = Simulated(START + np.arange(40), defects, 500)
        found = make_report(source, SETTINGS, Question(route="0,1,2"), 0, with_summary=False).route
        held.append(found.lower <= math.prod(1 - rates) <= found.upper)
    assert 0.92 <= np.mean(held) <= 0.985
