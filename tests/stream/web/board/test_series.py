import math

import numpy as np
import pytest

from defectwatch.engine.history import POINT
from defectwatch.records import Alert, Current
from defectwatch.units import format_time
from stream.web.board.series import Window, curve_of, thin

HOUR = Window("time_s", 0, 3600)


def points(*rows):
    """Each row is (time_s, seq, count, size, quiet_s), at a rate of 1%."""
    return np.array([(*row, 0.01, 0.005, 0.02) for row in rows], POINT)


def steady(times_s):
    """A point each 30 s of a line that inspects an item a second, and finds a defect in 30."""
    return points(*[(t, 1 + 30 * n, n, 1 + 30 * n, 1) for n, t in enumerate(times_s)])


def test_a_pause_breaks_the_curve():
    line = steady([*range(0, 600, 30), *range(1800, 3601, 30)])
    line["quiet_s"][20] = 1210
    curve = curve_of(line, HOUR)
    assert curve.gaps == [(590, 1800)]
    assert curve.x[19:23] == [570, 590, 1195, 1800]
    assert curve.upper[19:23] == [0.02, 0.02, None, 0.02]


@pytest.mark.parametrize("old", [20, 190])
def test_a_pause_is_held_against_the_pace_of_its_own_time(old):
    hourly = points(*[(3600 * n, n, 1, 100, 3600) for n in range(-old, 0)])
    line = steady([*range(0, 600, 30), *range(1800, 3001, 30)])
    line["quiet_s"][20] = 1210
    both = np.concatenate([hourly, line])
    assert curve_of(both, Window("time_s", -30_000, 3600)).gaps == [(590, 1800), (3000, 3600)]


def test_a_line_that_has_stopped_ends_in_a_gap():
    assert curve_of(steady(range(0, 601, 30)), HOUR).gaps == [(600, 3600)]


def test_a_slow_line_has_no_gaps():
    line = points(*[(600 * n, n, 2 * n, 50 * n, 600) for n in range(1, 6)])
    assert curve_of(line, HOUR).gaps == []


def test_a_step_from_a_slow_clock_to_a_fast_one_is_no_gap():
    line = steady(range(0, 3601, 30))
    line["quiet_s"][50] = 600
    assert curve_of(line, HOUR).gaps == []


def test_the_curve_does_not_cross_events_of_which_it_has_no_points():
    line = points((0, 1, 1, 10, 60), (50_000, 900, 90, 9000, 60), (53_600, 960, 96, 9600, 60))
    curve = curve_of(line, Window("time_s", 0, 53_600))
    assert (curve.upper, curve.gaps) == ([0.02, None, 0.02, 0.02], [])


def test_there_is_no_mean_until_the_first_defect():
    assert curve_of(steady([3540, 3570, 3600]), HOUR).mean == [None, 0.01, 0.01]


def test_an_alert_between_two_points_shows_its_own_rate():
    alert = Alert(
        **dict.fromkeys(("id", "episode", "cause", "line", "message"), "a"),
        rule="limit",
        state="firing",
        seq=45,
        since_seq=40,
        ts=format_time(3585),
        since_ts=None,
        current=Current(0.3, 0.2, 0.4, 1),
        true_current=Current(0.25, 0.15, 0.35, 1),
    )
    curve = curve_of(steady([3540, 3570, 3600]), HOUR, [alert])
    assert (curve.x[2], curve.mean[2], curve.lower[2], curve.upper[2]) == (3585, 0.25, 0.15, 0.35)


def test_thinning_keeps_the_ends_a_peak_and_a_gap():
    line = steady(range(0, 300_000, 30))
    line["lower"][4321], line["quiet_s"][7777] = 0.5, 29
    thinned = thin(line, 100)
    assert len(thinned) <= 110
    assert set(line["seq"][[0, 4321, 7776, 7777, -1]]) <= set(thinned["seq"])


def test_no_points_and_points_without_a_time_draw_nothing():
    for line in (points(), points((math.nan, 1, 0, 1, math.nan))):
        assert curve_of(line, HOUR).x == []
