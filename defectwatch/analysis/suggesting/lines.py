"""One line's settings, each with its reason."""

import math
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy.special import ndtr

from defectwatch.analysis.suggesting.history import LineHistory
from defectwatch.analysis.suggesting.usual import Usual, usual_of
from defectwatch.inference.priors import make_prior
from defectwatch.settings.line import LineSettings
from defectwatch.units import Model, format_number, format_rate

TIMES_USUAL = 2
TIMES_UPPER = 1.5  # of the most that the usual rate may be, where that gives more
WARN_SHARE = 0.8
PRIOR_DEFECTS = 9  # so that a line which starts on another footing soon shows it
RARE_BAD_LOTS = 0.001  # of healthy lots

_LEAST_LOTS = 5
_MOST_RATE = 1e12
_PRODUCT_RUNS = 3  # a product that was made less often may only have met a fault
_PRODUCT_DEFECTS = 30


class Setting(NamedTuple):
    key: str
    value: Any  # None where there is none to suggest
    reason: str


class LineAdvice(NamedTuple):
    history: LineHistory
    usual: Usual
    settings: list[Setting]

    def laid_over(self, present: LineSettings) -> LineSettings:
        ours = {key: value for key, value, _ in self.settings if value is not None}
        return msgspec.convert(msgspec.to_builtins(present) | ours, LineSettings)


def advise(line: LineHistory, present: LineSettings, products: list[str]) -> LineAdvice:
    usual = usual_of(line.cells, has_items=line.model == "beta")
    counted_limit, reason = _limit(line, usual, products)
    limit = counted_limit and _of_true_rate(counted_limit, line.model, present)
    if limit != counted_limit:
        reason += ", less the inspection's errors"
    limit = _rounded(limit, ROUND_CEILING) if limit and limit > 0 else None
    if limit and limit >= (1 if line.model == "beta" else _MOST_RATE):
        limit, reason = None, "the rate may be too high to leave room for one"
    settings = [Setting("limit", limit, reason)]
    if limit and present.warn:
        warn = _rounded(WARN_SHARE * limit)
        settings.append(Setting("warn", warn, f"{WARN_SHARE:.0%} of it, as the line has one now"))
    settings.append(_prior(usual, line.model))
    if limit and counted_limit and (bad := _lots_above(counted_limit, usual)) > RARE_BAD_LOTS:
        reason = f"about 1 healthy lot in {format_number(1 / bad, 1)} is above the limit"
        off = sorted(present.rules_off | {"bad_lot"})
        settings.append(Setting("rules_off", off, f"{reason}; `outlier` tells of the odd one"))
    return LineAdvice(line, usual, settings)


def _limit(line: LineHistory, usual: Usual, products: list[str]) -> tuple[float | None, str]:
    """For the rate that the inspection reports."""
    if line.cells.events.sum() < _LEAST_LOTS:
        return None, "too few events to tell"
    rate, reason = usual.rate, "twice the usual rate"
    for product, its_rate in _rates_of_products(line).items():
        if its_rate > max(rate, 1.1 * usual.rate):
            shown = format_rate(its_rate, line.model)
            rate, reason = its_rate, f"twice the {shown} of its worst product, {products[product]}"
    if TIMES_UPPER * usual.upper > TIMES_USUAL * rate:
        most = format_rate(usual.upper, line.model)
        reason = f"provisional: {TIMES_UPPER} times {most}, the most that the usual rate may be"
        return TIMES_UPPER * usual.upper, reason
    if line.model == "beta" and rate > 1 / (1 + TIMES_USUAL):
        return (1 + rate) / 2, "halfway from the usual rate to 100%"
    return TIMES_USUAL * rate, reason


def _rates_of_products(line: LineHistory) -> dict[int, float]:
    """The usual rates of those that the line makes again and again, where they are known well."""
    product = line.cells.product
    runs = np.bincount(product[np.diff(product, prepend=-1) != 0])
    usuals = {
        each: usual_of(line.cells.take(product == each), has_items=line.model == "beta")
        for each in np.flatnonzero(runs >= _PRODUCT_RUNS).tolist()
        if each
    }
    return {each: its.rate for each, its in usuals.items() if its.worth >= _PRODUCT_DEFECTS}


def _of_true_rate(rate: float, model: Model, present: LineSettings) -> float:
    if model == "gamma":
        return rate - (make_prior(present.false_calls, model).mean if present.false_calls else 0)
    gain = 1 - present.false_reject_rate - present.escape_rate
    return (rate - present.false_reject_rate) / gain


def _prior(usual: Usual, model: Model) -> Setting:
    if usual.worth < PRIOR_DEFECTS:
        return Setting("prior", None, "the history tells too little")
    if usual.rate > (0.5 if model == "beta" else _MOST_RATE):
        return Setting("prior", None, "a rate so high is soon learned")
    numbers = {"mean": _rounded(usual.rate), "sd": _rounded(usual.rate / math.sqrt(PRIOR_DEFECTS))}
    return Setting("prior", numbers, f"the usual rate, with the weight of {PRIOR_DEFECTS} defects")


def _lots_above(limit: float, usual: Usual) -> float:
    """The share of healthy lots whose own rate is, were that rate lognormal."""
    if not usual.lot_variation:
        return 0.0
    variance = math.log1p(usual.lot_variation**2)
    return float(ndtr(-(math.log(limit / usual.rate) + variance / 2) / math.sqrt(variance)))


def _rounded(value: float, rounding: str = ROUND_HALF_EVEN) -> float:
    return float(Context(prec=2, rounding=rounding).create_decimal(f"{value:.10g}"))
