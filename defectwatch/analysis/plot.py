"""Draws an answer's picture into a file."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from defectwatch.analysis.answer import Answer, Bars, Curves, percent
from defectwatch.inference.special import Floats, floats
from defectwatch.units import format_rate, printable

COLOURS = {
    "prior": "#7a7a7a",
    "likelihood": "#d98200",
    "posterior": "#0a62a9",
    "versus": "#1b8a5a",
    "limit": "#c62828",
}
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs in it stays text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 130,
}
_LONGEST_NAME = 30


def save_plot(answer: Answer, path: Path) -> None:
    """The file's extension picks the format."""
    picture = answer.picture
    with matplotlib.rc_context(STYLE):
        rows = len(picture.names) * len(picture.series) if isinstance(picture, Bars) else 0
        height = min(max(1.6 + 0.28 * rows, 2.8), 30) if rows else 4.4
        figure = Figure(figsize=(7.5, height), layout="constrained")
        axes = figure.subplots()
        if isinstance(picture, Bars):
            _draw_bars(axes, picture)
        else:
            _draw_curves(axes, picture)
        axes.set_title(answer.sentences[0].rstrip(".:"), loc="left")
        axes.set_xlabel(picture.label)
        figure.legend(loc="outside lower center", ncols=6, columnspacing=1.2)
        figure.savefig(path)


def _draw_curves(axes: Axes, picture: Curves) -> None:
    left, right = _window(picture)
    summary, posterior = picture.summary, picture.posterior
    # The quantiles add detail where a posterior is narrow. The ends may be poles, so are left out.
    shown = [posterior, picture.versus] if picture.versus else [posterior]
    detail = [each.ppf(np.linspace(0.001, 0.999, 200)) for each in shown]
    x = np.unique(np.concatenate([np.linspace(left, right, 600), *detail]))
    x = x[(x > left) & (x < right)]

    def height(log_curve: Floats) -> Floats:
        """Scaled to a peak of 1. A pole at an end is let run off the top."""
        inner = np.abs(x - (left + right) / 2) < 0.49 * (right - left)
        top = int(np.argmax(log_curve))
        peak = log_curve[inner].max() if top in (0, len(x) - 1) else log_curve[top]
        return floats(np.exp(np.minimum(log_curve - peak, 1)))

    density = height(posterior.logpdf(x))
    axes.plot(x, height(picture.log_prior(x)), ":", color=COLOURS["prior"], label="prior")
    likelihood = height(picture.log_likelihood(x))
    axes.plot(x, likelihood, "--", color=COLOURS["likelihood"], label="likelihood")
    axes.plot(x, density, color=COLOURS["posterior"], linewidth=2, label="posterior")
    inside = (x >= summary.lower) & (x <= summary.upper)
    label = f"{percent(summary.level)} interval"
    axes.fill_between(
        x[inside], density[inside], color=COLOURS["posterior"], alpha=0.15, lw=0, label=label
    )
    if picture.versus:
        axes.plot(x, height(picture.versus.logpdf(x)), color=COLOURS["versus"], label="versus")
    if picture.limit is not None:
        where = "" if left <= picture.limit <= right else " (out of view)"
        axes.axvline(picture.limit, color=COLOURS["limit"], label=f"limit{where}")
    axes.set(xlim=(left, right), ylim=(0, 1.12), yticks=[], ylabel="density, each scaled to fit")
    if posterior.is_fraction:
        axes.locator_params(axis="x", nbins=6)
        axes.xaxis.set_major_formatter(
            FuncFormatter(
                lambda value, _: format_rate(value, "beta", like=posterior.mean, digits=10)
            )
        )
    else:
        axes.ticklabel_format(axis="x", useOffset=False)


def _window(picture: Curves) -> tuple[float, float]:
    """The posterior's bulk, widened to what else matters unless that would flatten it."""
    ends = list(picture.posterior.interval(0.998))
    if picture.versus:
        ends += picture.versus.interval(0.998)
    least, most = picture.posterior.support
    left, right = min(ends), max(ends)
    reach = 4 * (right - left)
    wanted = picture.landmarks + ([] if picture.limit is None else [picture.limit])
    ends += [x for x in wanted if left - reach <= x <= right + reach]
    left, right = min(ends), max(ends)
    margin = max(0.06 * (right - left), 1e-12 * abs(right), 1e-100)
    left = least if left - least < 4 * margin else left - margin
    return left, min(right + margin, most)


def _draw_bars(axes: Axes, picture: Bars) -> None:
    rows, thickness = np.arange(len(picture.names)), 0.75 / len(picture.series)
    for index, (label, values) in enumerate(picture.series.items()):
        places = rows + (index - (len(picture.series) - 1) / 2) * thickness
        axes.barh(places, values, thickness, color=COLOURS[label], alpha=0.75, label=label)
    if picture.intervals:
        lower, upper = np.transpose(picture.intervals)
        axes.hlines(places, lower, upper, color="black", label="interval")
    names = [printable(name) for name in picture.names]
    axes.set_yticks(
        rows, [name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…" for name in names]
    )
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
