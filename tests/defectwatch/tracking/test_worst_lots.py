"""Where bad lots are habitual and alike, a worse one is an outlier."""

import numpy as np
import pytest

from tests.defectwatch.tracking.driver import Line, rules


def spiky_line(rng, lots, sizes=200, heights=0.25):
    line = Line()
    line.feed(rng.binomial(sizes, np.where(rng.random(lots) < 1 / 12, heights, 0.004)), sizes)
    return line


def share_called_outlier(lines, count, size):
    return np.mean(["outlier" in rules(line.copy().fired([count], size)) for line in lines])


@pytest.mark.parametrize("size", [200, 1000])
def test_a_taller_spike_is_an_outlier_and_a_usual_one_is_not(fresh, size):
    lines = [spiky_line(fresh, 1000, fresh.integers(150, 400, 1000)) for _ in range(60)]
    assert share_called_outlier(lines, 0.45 * size, size) >= 0.9
    assert share_called_outlier(lines, 0.25 * size, size) <= 0.05


def test_it_is_no_outlier_where_spikes_have_always_differed(fresh):
    lines = [spiky_line(fresh, 1000, heights=fresh.uniform(0.05, 0.5, 1000)) for _ in range(60)]
    assert share_called_outlier(lines, 90, 200) <= 0.05


def test_a_freak_among_the_worst_lots_is_forgotten(fresh):
    lines = [spiky_line(fresh, 500) for _ in range(30)]
    for line in lines:
        line.feed([200], 200)
        line.feed(fresh.binomial(200, np.where(fresh.random(7000) < 1 / 12, 0.25, 0.004)), 200)
    assert share_called_outlier(lines, 80, 200) >= 0.9
