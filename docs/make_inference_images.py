"""Draws the pictures of method.md and library.md: `python docs/make_inference_images.py`."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from defectwatch import Beta
from defectwatch.analysis.plot import COLOURS, STYLE
from stream.cli.main import main

IMAGES = Path(__file__).parent / "images"
DEFECTIVE_ITEMS = {12, 71, 160, 183, 259, 344, 378, 466}
SHOWN_AFTER = (11, 12, 100, 500)


def draw_narrowing() -> None:
    posteriors = [Beta.reference()]
    for item in range(1, SHOWN_AFTER[-1] + 1):
        posteriors.append(posteriors[-1].update(int(item in DEFECTIVE_ITEMS), inspected=1))
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    densities, timeline = figure.subplots(1, 2)
    x = np.linspace(0.0002, 0.2, 600)
    for seen, colour in zip(SHOWN_AFTER, matplotlib.color_sequences["tab10"], strict=False):
        defective = sum(item <= seen for item in DEFECTIVE_ITEMS)
        densities.plot(x, posteriors[seen].pdf(x), color=colour, label=f"{defective} of {seen}")
    densities.set(xlim=(0, 0.2), ylim=(0, 80), xlabel="defect rate", ylabel="posterior density")
    densities.locator_params(axis="x", nbins=4)
    densities.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    densities.legend()

    items, blue = np.arange(len(posteriors)), COLOURS["posterior"]
    lower, upper = np.transpose([posterior.interval(0.95) for posterior in posteriors])
    timeline.fill_between(items, lower, upper, color=blue, alpha=0.2, lw=0, label="95% interval")
    timeline.plot(items, [posterior.mean for posterior in posteriors], color=blue, label="mean")
    marks = sorted(DEFECTIVE_ITEMS), np.zeros(len(DEFECTIVE_ITEMS))
    timeline.plot(*marks, "^", color=COLOURS["limit"], clip_on=False, label="a defective item")
    timeline.set(xlim=(0, items[-1]), ylim=(0, 0.2), xlabel="items inspected", ylabel="defect rate")
    timeline.locator_params(axis="y", nbins=4)
    timeline.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    timeline.legend()
    figure.savefig(IMAGES / "narrowing.png")


if __name__ == "__main__":
    with matplotlib.rc_context(STYLE):
        draw_narrowing()
    question = "estimate --defective 3 --inspected 200 --limit 2% --prior mean=1%,sd=0.5% --plot"
    main([*question.split(), str(IMAGES / "estimate.png")])
