"""A line's settings as the numbers that the loop uses."""

import math

import numpy as np

from defectwatch.inference.gamma import Gamma
from defectwatch.inference.priors import make_prior
from defectwatch.settings.line import LineSettings
from defectwatch.tracking.dtypes import RULES, TUNING


def tuning_of(settings: LineSettings) -> np.void:
    """Work out the thresholds. benchmarks/detection measures what they give."""
    tuning: np.void = np.zeros(1, TUNING)[0]
    tuning["limit"] = settings.limit or math.nan
    tuning["warn"] = settings.warn or math.nan
    tuning["tail"] = (1 - settings.level) / 2
    tuning["track_changes"] = settings.track_changes
    off = settings.rules_off | (
        set() if settings.track_changes else {"shift_up", "shift_down", "drift", "repaired"}
    )
    tuning["rules_on"] = sum(1 << code for code, rule in enumerate(RULES) if rule not in off)

    defects = settings.defects_per_false_alert
    eagerness = 5000 / defects  # 1 by default
    tuning["hazard"] = min(eagerness / 270, 1 / 25)  # any higher, and `current` would be noise
    tuning["max_hazard"] = min(0.05 * eagerness, 0.2)
    # When eager, more false rises leave a baseline that is too high, and then a false fall.
    defects *= min(max(eagerness, 1), 10) ** 0.1
    # The rules share the false alerts out. Rises get most of them, as they are the most urgent.
    tuning["rise_threshold"] = 0.9 * defects
    tuning["fall_threshold"] = 8 * defects
    tuning["clean_log_probability"] = -math.log(12 * defects)
    tuning["tail_per_defect"] = 0.45 / defects
    tuning["lot_tail"] = min(0.00135 * eagerness, 0.02)

    if settings.false_calls is not None:
        false_calls = make_prior(settings.false_calls, "gamma")
        assert isinstance(false_calls, Gamma)
        tuning["false_a"], tuning["false_b"] = false_calls.shape, false_calls.rate
    tuning["false_reject_rate"] = settings.false_reject_rate
    tuning["escape_rate"] = settings.escape_rate
    return tuning
