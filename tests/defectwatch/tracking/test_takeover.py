"""A track of format 1 has none of the fields that were added since, and goes on all the same."""

import numpy as np
import pytest

from defectwatch.events import BETA, GAMMA
from defectwatch.tracking import TRACK
from state.forms import format_1
from state.forms.arrays import converted
from tests.defectwatch.tracking.driver import Line, noisy_lots, rules

MODELS = pytest.mark.parametrize("model", [BETA, GAMMA])


def lots(rng, count):
    return noisy_lots(rng, count, 2000, 0.01, 0.5)


def through_format_1(line):
    old = converted(line.tracks.tobytes(), TRACK, format_1.TRACK)
    old["lots_size"] *= 30  # it was the sum of the last lots' sizes
    other = line.copy()
    other.tracks = converted(old.tobytes(), format_1.TRACK, TRACK).copy()
    return other


@MODELS
def test_varying_lots_are_no_surer_and_no_louder_than_without_the_upgrade(model, fresh):
    widths, alarms = [], np.zeros(2)
    for _ in range(200):
        line, more = Line(model), lots(fresh, 30)
        line.feed(lots(fresh, 150), 2000)
        both = through_format_1(line), line
        alarms += [len({alert.cause for alert in each.fired(more, 2000)}) for each in both]
        widths.append([each.now["upper"] - each.now["lower"] for each in both])
    upgraded, unbroken = np.median(widths, axis=0)
    assert upgraded == pytest.approx(unbroken, rel=0.1)
    assert alarms[0] <= alarms[1] + 2 * alarms[1] ** 0.5


@MODELS
def test_no_defects_stays_open_until_a_defect_comes(model, fresh):
    line = Line(model)
    line.feed(lots(fresh, 150), 2000)
    assert "no_defects" in rules(line.fired(np.zeros(20), 2000))
    line = through_format_1(line)
    assert len(line.retune()) == 0
    assert line.feed(np.zeros(20), 2000) == []
    assert [alert.rule for alert in line.feed([20], 2000) if alert.resolved] == ["no_defects"]


@MODELS
def test_a_reset_before_the_next_lot_keeps_the_variation(model, fresh):
    line = Line(model)
    line.feed(lots(fresh, 400), 2000)
    learned, line = line.now["lot_variation"], through_format_1(line)
    line.reset()
    line.feed([20, 30, 10], 2000)
    assert line.now["lot_variation"] == pytest.approx(learned, rel=0.15)
    assert line.now["lower"] < 0.01 < line.now["upper"]
