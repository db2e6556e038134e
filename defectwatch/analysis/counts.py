"""Answers about a defective fraction or a defect rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import special

from defectwatch.analysis.answer import Answer, Curves, LogCurve, Summary, summarise
from defectwatch.analysis.count_wording import describe
from defectwatch.inference.beta import Beta
from defectwatch.inference.clean_run import CountPosterior, clean_run_needed
from defectwatch.inference.comparison import probability_worse
from defectwatch.inference.false_calls import TrueRatePosterior, true_rate
from defectwatch.inference.gamma import Gamma
from defectwatch.inference.imperfect_inspection import TrueFractionPosterior, true_fraction
from defectwatch.inference.posterior import IntervalKind
from defectwatch.inference.predictive import predict
from defectwatch.inference.priors import make_prior
from defectwatch.units import Model, PriorSpec

_T = TypeVar("_T")


@dataclass(frozen=True, kw_only=True)
class Question:
    """The command's options. `prior` is always about the true rate."""

    model: Model
    count: int
    size: float
    level: float
    kind: IntervalKind
    prior: PriorSpec = "reference"
    limit: float | None = None
    next_size: float | None = None
    versus: tuple[int, float] | None = None
    false_calls: PriorSpec | None = None
    false_reject_rate: float = 0.0
    escape_rate: float = 0.0


def answer_counts(question: Question) -> Answer:
    start = _before_data(question)
    posterior = start.update(question.count, question.size)
    summary = summarise(posterior, question.level, question.kind)
    record = _about_the_rate(question, posterior, summary)
    if question.limit is not None:
        record |= _about_the_limit(question, posterior, question.limit)
    if question.next_size is not None:
        record["next"] = _about_the_future(question, posterior, question.next_size)
    other = None
    if question.versus is not None:
        count, size = question.versus
        other = _named("--versus", start.update, count, size)
        record["versus"] = {
            "count": count,
            "size": size,
            **summarise(other, question.level, question.kind)._asdict(),
            "p_worse": probability_worse(posterior, other),
        }
    landmarks = [question.count / question.size] if question.size else []
    if isinstance(start, Beta | Gamma) and not isinstance(question.prior, str) and start.is_proper:
        landmarks += start.interval(0.95)
    label = "true defect rate" if "observed" in record else "defect rate"
    if question.model == "gamma":
        label += ", per unit of exposure"
    curves = _prior_and_likelihood(question, start, posterior)
    picture = Curves(label, posterior, summary, *curves, question.limit, landmarks, other)
    return Answer(record, describe(record, summary), picture)


def _before_data(question: Question) -> CountPosterior:
    spec = question.prior
    if spec == "approximate" and question.false_calls is None:
        raise ValueError("--prior approximate goes only with --false-calls")
    if question.false_calls is not None:
        false_calls = _named("--false-calls", make_prior, question.false_calls, "gamma")
        assert isinstance(false_calls, Gamma)
        if not false_calls.is_proper:
            raise ValueError("--false-calls needs numbers, such as mean=0.5,sd=0.1")
        if spec == "reference" or spec == "approximate":
            return true_rate(
                0, 0, false_calls, "reference" if spec == "reference" else "approximate"
            )
        stated = _named("--prior", make_prior, spec, "gamma")
        assert isinstance(stated, Gamma)
        return true_rate(0, 0, false_calls, stated)
    prior = _named("--prior", make_prior, spec, question.model)
    if isinstance(prior, Beta) and (question.false_reject_rate or question.escape_rate):
        errors = question.false_reject_rate, question.escape_rate
        return true_fraction(0, 0, *errors, prior, "observed" if spec == "reference" else "true")
    return prior


def _about_the_rate(
    question: Question, posterior: CountPosterior, summary: Summary
) -> dict[str, Any]:
    count, size = question.count, question.size
    record = {"model": question.model, "count": count, "size": size, "prior": question.prior}
    if isinstance(posterior, Beta):
        record |= {"a": posterior.a, "b": posterior.b}
    elif isinstance(posterior, Gamma):
        record |= {"a": posterior.shape, "b": posterior.rate}
    elif size:
        observed = make_prior("reference", question.model).update(count, size)
        record["observed"] = summarise(observed, question.level, question.kind)._asdict()
        record["fewer_than_false_alone"] = _chance_of_so_few(posterior, observed) < 0.001
    usual = None
    if size:
        good_share = 1 - count / size if question.model == "beta" else 1
        usual = {"value": count / size, "error": math.sqrt(count * good_share) / size}
    return record | summary._asdict() | {"usual": usual}


def _chance_of_so_few(
    posterior: TrueRatePosterior | TrueFractionPosterior, observed: Beta | Gamma
) -> float:
    """The probability that the observed rate reaches what false calls alone would give."""
    if isinstance(posterior, TrueRatePosterior):
        return probability_worse(observed, posterior.false_calls)
    return observed.sf(posterior.false_reject_rate)


def _about_the_limit(question: Question, posterior: CountPosterior, limit: float) -> dict[str, Any]:
    return {
        "limit": limit,
        "p_above_limit": posterior.sf(limit),
        "clean_run_needed": clean_run_needed(posterior, limit, question.level, question.kind),
    }


def _about_the_future(question: Question, posterior: CountPosterior, size: float) -> dict[str, Any]:
    prediction = _named("--next", predict, posterior, size)
    lower, upper = prediction.interval(question.level)
    return {
        "size": size,
        "mean": prediction.mean,
        "lower": lower,
        "upper": upper,
        "p_none": prediction.cdf(0),
    }


def _prior_and_likelihood(
    question: Question, start: CountPosterior, posterior: CountPosterior
) -> tuple[LogCurve, LogCurve]:
    count, size = question.count, question.size
    if isinstance(posterior, TrueRatePosterior | TrueFractionPosterior):
        return posterior.log_prior, posterior.log_likelihood
    if isinstance(start, Gamma):
        shape, rate = start.shape, start.rate
        return (
            lambda x: np.asarray(special.xlogy(shape - 1, x)) - rate * x,
            Gamma(count + 1, size).logpdf if size else np.zeros_like,
        )
    return start.logpdf, Beta.flat().update(count, size).logpdf


def _named(option: str, function: Callable[..., _T], *arguments: object) -> _T:
    """Calls `function`, saying which option is at fault if it refuses."""
    try:
        return function(*arguments)
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from error
