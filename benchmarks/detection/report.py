"""The tables and the plot of docs/alerts.md."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.detection.accuracy import Accuracy, Forecasts
from benchmarks.detection.compare import CUSUM, OURS, RIVER, Result
from benchmarks.detection.scenarios import JUMPS, RAMP, Scenario
from defectwatch.units import format_number

_STYLES: dict[str, dict[str, Any]] = {
    OURS: {"color": "black", "linewidth": 2.5},
    CUSUM: {"color": "grey", "linestyle": "--"},
    RIVER: {"color": "tab:red"},
}


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _round(number: float) -> str:
    return format_number(float(f"{number:.2g}"))


def _cell(result: Result, watched: str, rival: str) -> str:
    delays = result.delays[watched]
    return (
        f"{result.ratio(watched, OURS, rival):.2f} / {delays[OURS][RAMP] / delays[rival][RAMP]:.2f}"
    )


def comparison(results: Sequence[Result], watched: str = "any") -> str:
    """Our delay over each rival's: under 1, we are sooner. On the jumps, then on the ramp."""
    rivals = [name for name in results[0].delays[watched] if name != OURS]
    rows = [
        [
            result.scenario.name,
            _round(result.defects_per_false_alert["all"]),
            *(_cell(result, watched, rival) for rival in rivals),
        ]
        for result in results
    ]
    return _table(["line", "defects per false cause", *rivals], rows)


def steady_lines(found: dict[Scenario, Accuracy], later: dict[Scenario, float]) -> str:
    rows = [
        [
            s.name,
            f"{a.rate:.2f}",
            f"{a.coverage:.0%}",
            f"{a.variation:.2f}",
            f"{a.false_causes:.2f}",
            _round(later[s]),
        ]
        for s, a in found.items()
    ]
    head = ["line", "`current` ÷ truth", "interval holds it", "`lot_variation`"]
    return _table([*head, "false causes so far", "later: defects per false cause"], rows)


def drifts(found: dict[Scenario, Forecasts]) -> str:
    rows = [[s.name, *(f"{share:.0%}" for share in shares)] for s, shares in found.items()]
    head = ["line", "forecast in time", "of the way still to go", "range holds the truth"]
    return _table([*head, "doublings taken for drift"], rows)


def by_change(result: Result, watched: str) -> str:
    changes = result.scenario.changes
    rows = [
        [detector, *(_round(delays[change]) for change in changes)]
        for detector, delays in result.delays[watched].items()
    ]
    return _table(["detector", *(change.name for change in changes)], rows)


def sensitivity(results: dict[int, Result]) -> str:
    jumps = JUMPS[0], JUMPS[1], JUMPS[3]
    rows = [
        [
            f"{setting:,}",
            _round(result.defects_per_false_alert["all"]),
            *(
                " / ".join(_round(result.delays[rule][OURS][jump]) for jump in jumps)
                for rule in ("shift_up", "limit")
            ),
        ]
        for setting, result in results.items()
    ]
    sizes = " / ".join(jump.name for jump in jumps)
    head = ["setting", "defects per false cause", f"`shift_up` delay at {sizes}", "`limit` delay"]
    return _table(head, rows)


def plot(results: Sequence[Result], path: Path) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, result in zip(figure.subplots(1, len(results), sharey=True), results, strict=True):
        delays = result.delays["any"]
        jumps = [change for change in result.scenario.changes if change != RAMP]
        for name, found in delays.items():
            ratios = [found[jump] / delays[OURS][jump] for jump in jumps]
            axes.loglog([j.factor for j in jumps], ratios, label=name, **_STYLES.get(name, {}))
        axes.set_title(result.scenario.name, fontsize=10)
        axes.set_xticks([j.factor for j in JUMPS], [j.name for j in JUMPS])
        axes.set_yticks([1, 2, 4], ["1", "2", "4"])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    figure.supxlabel("jump in the defect rate")
    figure.supylabel("delay over ours")
    figure.savefig(path, dpi=100)
