import numpy as np
import pytest

from defectwatch.analysis.laney import laney_chart


def chart_of(counts, sizes, model="beta"):
    return laney_chart([""] * len(counts), list(counts), list(sizes), model)


@pytest.mark.parametrize(
    ("model", "sigma_z", "uppers"),
    [
        ("beta", 4.53938, [0.086282, 0.094621, 0.079656, 0.108609, 0.081586, 0.075676]),
        ("gamma", 4.46528, [0.086282, 0.094621, 0.079656, 0.108609, 0.081586, 0.075676]),
    ],
)
def test_limits_are_those_of_the_papers_formulas_worked_in_awk(model, sigma_z, uppers):
    chart = chart_of([52, 31, 88, 40, 150, 47], [2000, 1500, 2600, 1000, 2400, 3100], model)
    assert (chart.centre, chart.sigma_z) == pytest.approx((408 / 12_600, sigma_z), abs=1e-5)
    assert [each.upper for each in chart.subgroups] == pytest.approx(uppers, abs=1e-6)
    assert {each.lower for each in chart.subgroups} == {0}


@pytest.mark.parametrize("model", ["beta", "gamma"])
def test_on_subgroups_of_one_size_it_is_the_individuals_chart(model):
    counts = np.random.default_rng(3).integers(400, 600, 30)
    counts[7], counts[20] = 1200, 10
    rates = counts / 10_000
    width = 2.66 * np.abs(np.diff(rates)).mean()
    chart = chart_of(counts.tolist(), [10_000] * 30, model)
    for each in chart.subgroups:
        limits = (rates.mean() - width, rates.mean() + width)
        assert (each.lower, each.upper) == pytest.approx(limits, abs=1e-5)
    assert [n for n, each in enumerate(chart.subgroups) if each.is_outside] == [7, 20]


def test_days_that_vary_are_seldom_outside_where_a_p_chart_would_have_most():
    rng = np.random.default_rng(4)
    sizes = rng.integers(80_000, 120_000, 2000)
    counts = rng.binomial(sizes, rng.normal(0.05, 0.005, 2000))
    assert np.mean(np.abs(counts - 0.05 * sizes) > 3 * np.sqrt(0.05 * 0.95 * sizes)) > 0.5
    chart = chart_of(counts.tolist(), sizes.tolist())
    assert np.mean([each.is_outside for each in chart.subgroups]) < 0.008


@pytest.mark.parametrize("counts", [[3], [0, 0], [10, 10], [12, 30]], ids=str)
def test_there_are_no_limits_where_nothing_can_vary(counts):
    chart = chart_of(counts, [10] * len(counts))
    assert (chart.sigma_z, {(s.upper, s.is_outside) for s in chart.subgroups}) == (
        None,
        {(None, False)},
    )
