"""The true rate behind an inspection that makes mistakes.

The runs follow the observed rate. On a Gamma line that is the true rate plus one unknown rate of
false calls. On a Beta line it is false_reject_rate + true * (1 - false_reject_rate - escape_rate).
"""

from defectwatch.tracking.compiling import compiled
from defectwatch.tracking.conjugate import mean_of, score_of, score_of_difference
from defectwatch.tracking.dtypes import Tuning


@compiled
def is_imperfect(beta: float, tuning: Tuning) -> bool:
    return bool((tuning.false_reject_rate + tuning.escape_rate if beta else tuning.false_a) > 0)


@compiled
def floor_and_gain(beta: float, tuning: Tuning) -> tuple[float, float]:
    """On average, the observed rate is floor + gain * the true rate."""
    if beta:
        return tuning.false_reject_rate, 1 - tuning.false_reject_rate - tuning.escape_rate
    return (tuning.false_a / tuning.false_b if tuning.false_a else 0.0), 1.0


@compiled
def true_mean_of(beta: float, tuning: Tuning, a: float, b: float) -> float:
    """The true rate that explains the observed mean, as near as a possible one can."""
    floor, gain = floor_and_gain(beta, tuning)
    rate = max(mean_of(beta, a, b) - floor, 0.0) / gain
    return min(rate, 1.0) if beta else rate


@compiled
def true_score(beta: float, tuning: Tuning, a: float, b: float, true_rate: float) -> float:
    """The normal score of a true rate, before impossible (negative) ones are ruled out."""
    if tuning.false_a and not beta:
        return score_of_difference(a, b, tuning.false_a, tuning.false_b, true_rate)
    floor, gain = floor_and_gain(beta, tuning)
    return score_of(beta, a, b, floor + gain * true_rate)
