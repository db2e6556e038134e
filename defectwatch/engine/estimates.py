"""Turns a line's numbers into its estimate record."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from defectwatch.engine.clocks import describe_offset
from defectwatch.engine.line_state import Notes
from defectwatch.engine.lines import Lines
from defectwatch.engine.profile import Profile
from defectwatch.events import BETA, GAMMA, MODEL_NAMES
from defectwatch.inference.beta import Beta
from defectwatch.inference.dirichlet import shares
from defectwatch.inference.false_calls import true_rate
from defectwatch.inference.gamma import Gamma
from defectwatch.inference.imperfect_inspection import true_fraction
from defectwatch.inference.posterior import Posterior
from defectwatch.inference.summaries import summarise_many
from defectwatch.limits import MAX_DEFECT_TYPES
from defectwatch.records import Current, Estimate, Interval, Status, Total, TrueRate, judged_rate
from defectwatch.rules import ONE_OFF_RULES, Rule
from defectwatch.settings.lookup import prior_parameters
from defectwatch.units import format_time

OTHER_DEFECTS = "other"


class Subject(NamedTuple):
    """The line that a summary is about, as it was at that moment."""

    name: str
    profile: Profile
    notes: Notes
    clock_off_s: float


def subject_of(lines: Lines, slot: int) -> Subject:
    return Subject(
        lines.name(slot), lines.profile(slot), lines.notes(slot), lines.clock_off_s(slot)
    )


def estimates_of(lines: Lines, slots: Sequence[int]) -> list[Estimate]:
    summaries = lines.summarise(slots)
    subjects = [subject_of(lines, slot) for slot in slots]
    return make_estimates(summaries, subjects)


def make_estimates(summaries: NDArray[np.void], subjects: Sequence[Subject]) -> list[Estimate]:
    totals = _totals(summaries, np.array([s.profile.settings.level for s in subjects]))
    fields = ("model", "seq", "time_s", "prior_a", "prior_b", "lot_variation")
    estimates = []
    for (name, profile, notes, off_s), total, current, true_current, numbers in zip(
        subjects,
        totals,
        currents(summaries),
        currents(summaries, "true_"),
        _rows(summaries, fields),
        strict=True,
    ):
        model, seq, time_s, prior_a, prior_b, lot_variation = numbers
        settings = profile.settings
        firing = [alert.rule for alert in notes.open_alerts if alert.rule not in ONE_OFF_RULES]
        true_total = true_current and _true_total(
            profile, model, (prior_a, prior_b), total.count, total.size
        )
        estimates.append(
            Estimate(
                line=name,
                model=MODEL_NAMES[model],
                seq=seq,
                ts=format_time(time_s),
                status=_status(firing, judged_rate(current, true_current), settings.limit),
                firing=firing,
                limit=settings.limit,
                warn=settings.warn,
                level=settings.level,
                current=current,
                total=total,
                lot_variation=_or_none(lot_variation),
                true_rate=TrueRate(true_current, true_total)
                if true_current and true_total
                else None,
                defect_types=(
                    shares(notes.defect_types, settings.level) if notes.defect_types else None
                ),
                clock_off_s=float(round(off_s)) or None,
                note=_note(profile, model, (prior_a, prior_b), off_s),
            )
        )
    return estimates


def currents(summaries: NDArray[np.void], prefix: str = "") -> list[Current | None]:
    fields = [prefix + name for name in Current.__struct_fields__]
    return [
        None if math.isnan(mean) else Current(mean, lower, upper, _or_none(above))
        for mean, lower, upper, above in _rows(summaries, fields)
    ]


def add_defects(counts: dict[str, int], defect_type: str, defects: int) -> None:
    """To a line's defects by type. Types past the cap are counted as "other"."""
    if defect_type not in counts and len(counts) - (OTHER_DEFECTS in counts) >= MAX_DEFECT_TYPES:
        defect_type = OTHER_DEFECTS
    counts[defect_type] = counts.get(defect_type, 0) + defects


def _rows(records: NDArray[np.void], fields: Sequence[str]) -> list[tuple[Any, ...]]:
    return list(zip(*(records[field].tolist() for field in fields), strict=True))


def _or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _totals(summaries: NDArray[np.void], levels: NDArray[np.float64]) -> list[Total]:
    is_beta = summaries["model"] == BETA
    size = summaries["size"] + summaries["size_rest"]
    good = (summaries["size"] - summaries["count"]) + (
        summaries["size_rest"] - summaries["count_rest"]
    )
    a = summaries["prior_a"] + (summaries["count"] + summaries["count_rest"])
    b = summaries["prior_b"] + np.where(is_beta, good, size)
    described = np.empty((5, len(summaries)))
    for model, chosen in ((BETA, is_beta), (GAMMA, ~is_beta)):
        if chosen.any():
            described[:, chosen] = summarise_many(
                MODEL_NAMES[model], a[chosen], b[chosen], levels[chosen]
            )
    figures = np.vstack([a, b, described])
    return [
        Total(
            int(count) + int(count_rest),
            int(size) + int(size_rest) if model == BETA else size + size_rest,
            *rest,
        )
        for (model, count, count_rest, size, size_rest), rest in zip(
            _rows(summaries, ("model", "count", "count_rest", "size", "size_rest")),
            np.where(np.isfinite(figures), figures, np.array(None)).T.tolist(),
            strict=True,
        )
    ]


@lru_cache(maxsize=4096)
def _true_total(
    profile: Profile, model: int, prior: tuple[float, float], count: int, size: float
) -> Interval | None:
    settings = profile.settings
    posterior: Posterior
    if model == BETA:
        posterior = true_fraction(
            count,
            int(size),
            false_reject_rate=settings.false_reject_rate,
            escape_rate=settings.escape_rate,
            prior=Beta(*prior),
        )
    elif settings.false_calls is None or size == 0:
        return None
    else:
        stated = settings.true_rate_prior
        posterior = true_rate(
            count,
            size,
            false_calls=Gamma(*prior_parameters(settings.false_calls, "gamma")),
            prior=stated if isinstance(stated, str) else Gamma(*prior_parameters(stated, "gamma")),
        )
    return Interval(posterior.mean, *posterior.interval(settings.level))


def _status(firing: list[Rule], judged: Current | None, limit: float | None) -> Status:
    if "limit" in firing:
        return "alert"
    if "silent" in firing:
        return "silent"
    if firing:
        return "warn"
    if limit is None or (judged is not None and judged.upper < limit):
        return "ok"
    return "uncertain"


def _note(profile: Profile, model: int, prior: tuple[float, float], off_s: float) -> str | None:
    notes = (describe_offset(off_s) if off_s else None, _note_on_settings(profile, model, prior))
    return "; ".join(filter(None, notes)) or None


def _note_on_settings(profile: Profile, model: int, prior: tuple[float, float]) -> str | None:
    """Says so where the settings now ask for a model or prior that the line did not learn under."""
    if model in profile.objections:
        return (
            f"this is a {MODEL_NAMES[model]} line, but in its settings "
            f"{profile.objections[model]}; reset the line to change its model"
        )
    if profile.priors[model] != prior:
        return "the settings give a new prior, which takes effect when the line is reset"
    return None
