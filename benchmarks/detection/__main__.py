"""How soon each detector finds a rise, at equal false alerts: `python -m benchmarks.detection`."""

from pathlib import Path

import click
import numpy as np

from benchmarks.detection import accuracy, compare, report
from benchmarks.detection.ours import WATCHED, SteadyLine
from benchmarks.detection.scenarios import ITEMS, LOTS, ON_ITEMS, ON_LOTS, SKEWED, STEADY, VARYING

SETTINGS = (100, 500, 5000, 50_000)


@click.command()
@click.option("--seed", default=150, show_default=True)
@click.option("--quick", is_flag=True, help="A tenth of the simulation, for a rough look.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="A PNG to write.")
def main(seed: int, quick: bool, plot: Path | None) -> None:
    """Print the tables of docs/alerts.md. Delays are in expected defects at the base rate."""
    effort = compare.Effort(2e5, 100) if quick else compare.Effort(2e6, 1000)
    rng = np.random.default_rng(seed)
    young = {s: accuracy.accuracy(s, rng, effort.trials) for s in STEADY}
    later = {s: SteadyLine(s, rng).run(2.5 * effort.steady_defects)["all"] for s in STEADY}
    click.echo(f"After {accuracy.YOUNG_LOTS} lots\n\n{report.steady_lines(young, later)}")
    drifts = {
        s: accuracy.forecasts(s, rng, effort.trials // 2) for s in (ITEMS, LOTS, VARYING, SKEWED)
    }
    click.echo(f"\ndrift\n\n{report.drifts(drifts)}")

    results = {}
    for index, scenario in enumerate(ON_ITEMS + ON_LOTS):
        click.echo(f"{scenario.name}...", err=True)
        rng = np.random.default_rng([seed, index])
        results[scenario] = result = compare.run_ours(scenario, rng, effort)
        compare.add_charts(result, rng, effort)
        compare.add_river(result, rng, effort)
    click.echo(f"\n{ITEMS.name}\n\n{report.by_change(results[ITEMS], 'any')}")
    for group in (ON_ITEMS, ON_LOTS):
        table = report.comparison([results[scenario] for scenario in group])
        click.echo(f"\nOur delay over the rival's: jumps / ramp\n\n{table}")

    by_setting = {
        setting: compare.run_ours(
            ITEMS,
            np.random.default_rng([seed, setting]),
            effort,
            WATCHED,
            defects_per_false_alert=setting,
        )
        for setting in SETTINGS
    }
    click.echo(f"\ndefects_per_false_alert: {ITEMS.name}\n\n{report.sensitivity(by_setting)}")
    if plot:
        report.plot([results[scenario] for scenario in (ITEMS, LOTS, VARYING)], plot)


if __name__ == "__main__":
    main()
