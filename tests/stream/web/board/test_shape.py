import json

import numpy as np
import pytest
from scipy import stats

from defectwatch.engine.plant import Plant
from defectwatch.events import Messages
from defectwatch.input.reader import Reader
from defectwatch.settings.load import parse_settings
from stream.web.board.series import judged
from stream.web.board.shape import shape_of

FAULT = [{"result": "pass" if n % 100 else "fail"} for n in range(3000)] + [{"result": "fail"}] * 2


def shape(events, **settings):
    """The estimate, and the edges of the shape's steps with the probability below each."""
    settings = parse_settings({"defaults": settings})
    plant = Plant(settings)
    values = [json.dumps({"line": "a", **event}).encode() for event in events]
    plant.apply(Reader(settings.input).read(Messages(values=values)).events)
    (estimate,) = plant.estimates()
    return estimate, shape_of(plant.lines, 0, estimate)


def edges(drawn):
    return np.linspace(drawn.start, drawn.end, len(drawn.probabilities) + 1)


@pytest.mark.parametrize(
    ("event", "exact"),
    [
        ({"inspected": 500, "defective": 7}, stats.beta(7.5, 493.5)),
        ({"inspected": 500, "defective": 0}, stats.beta(0.5, 500.5)),
        ({"inspected": 5, "defective": 5}, stats.beta(5.5, 0.5)),
        ({"defects": 30, "exposure": 2}, stats.gamma(30.5, scale=1 / 2)),
    ],
)
def test_without_tracking_it_is_the_conjugate_posterior(event, exact):
    _, drawn = shape([event], track_changes=False)
    assert drawn.probabilities == pytest.approx(np.diff(exact.cdf(edges(drawn))), abs=1e-5)


@pytest.mark.parametrize(
    ("events", "settings"),
    [
        (FAULT, {}),
        (FAULT, {"false_reject_rate": 0.005}),
        ([{"defects": 9, "exposure": 10}] * 20, {"false_calls": {"mean": 0.5, "sd": 0.1}}),
    ],
)
def test_the_judged_interval_holds_its_level_of_the_shape(events, settings):
    estimate, drawn = shape(events, **settings)
    _, lower, upper = judged(estimate)
    below = np.interp([lower, upper], edges(drawn), np.cumsum([0, *drawn.probabilities]))
    assert below[1] - below[0] == pytest.approx(0.95, abs=0.01)


def test_a_line_with_nothing_counted_has_no_shape():
    assert shape([{"defects": 0, "exposure": 0}])[1] is None
