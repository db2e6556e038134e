"""Answers about a quantity measured with a known error."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from defectwatch.analysis.answer import (
    Answer,
    Curves,
    chance,
    digits_for,
    interval_phrase,
    summarise,
)
from defectwatch.inference import checks
from defectwatch.inference.normal import Normal
from defectwatch.inference.posterior import IntervalKind
from defectwatch.units import PriorSpec, format_number


def answer_measurement(
    *,
    measured: Sequence[float],
    error: float,
    level: float,
    kind: IntervalKind,
    prior: PriorSpec = "reference",
    limit: float | None = None,
) -> Answer:
    data = Normal(fmean(measured), checks.positive("--error", error) / math.sqrt(len(measured)))
    stated = _stated(prior)
    posterior = stated.update(data.mean, data.sd) if stated else data
    summary = summarise(posterior, level, kind)

    def show(value: float) -> str:
        return format_number(value, digits_for(value, posterior.sd) + 1)

    record: dict[str, Any] = {"model": "normal", "measured": measured, "error": error}
    record |= {"prior": prior, "sd": posterior.sd, **summary._asdict()}
    times = "1 measurement" if len(measured) == 1 else f"{len(measured)} measurements"
    sentences = [
        f"{times} with a mean of {show(data.mean)} and an error of {error:g}.",
        f"The true value is {interval_phrase(summary, show)}.",
        f"The most probable value is {show(posterior.mean)} ± {format_number(posterior.sd)}.",
    ]
    if limit is not None:
        record |= {"limit": limit, "p_above_limit": posterior.sf(limit)}
        sentences.append(
            f"The probability that it is above the limit of {limit:.12g} is "
            f"{chance(posterior.sf(limit))}."
        )
    landmarks = [*data.interval(), *(stated.interval() if stated else ())]
    log_prior = stated.logpdf if stated else np.zeros_like
    picture = Curves("true value", posterior, summary, log_prior, data.logpdf, limit, landmarks)
    return Answer(record, sentences, picture)


def _stated(prior: PriorSpec) -> Normal | None:
    """None for the reference prior, which for a Normal's mean is flat."""
    if prior in ("reference", "flat"):
        return None
    if isinstance(prior, str) or prior.keys() != {"mean", "sd"}:
        raise ValueError("--prior for a measurement is written like mean=20,sd=3")
    return Normal(**prior)
