"""`defectwatch suggest`: settings that suit the service's archive, or a file."""

import time
from pathlib import Path

import click

from stream.cli import file_options, options


def _check_number(_: click.Context, __: click.Parameter, number: float) -> float:
    if not 0.001 <= number <= 1e6:  # a range would let NaN through
        raise click.BadParameter("it must be from 0.001 to 1,000,000")
    return number


@click.command()
@click.option("--file", type=file_options.FILE, help="Read this file, not the service's archive.")
@click.option(
    "--false-alerts",
    default=1.0,
    callback=_check_number,
    metavar="N",
    help="How many a week the whole plant will put up with. The default is 1.",
)
@click.option("--from", "from_", metavar="TIME", help="Leave out the history before this.")
@click.option("--to", metavar="TIME", help="Leave out the history from this on.")
@options.url
@options.config
@file_options.line
@file_options.topic
@file_options.encoding
@file_options.as_is
def command(
    file: str | None,
    false_alerts: float,
    from_: str | None,
    to: str | None,
    url: str,
    config: Path | None,
    line: str | None,
    topic: str | None,
    encoding: str | None,
    as_is: bool,
) -> None:
    """Print limits, priors and a sensitivity that suit the history.

    They come as a settings file, with the reason for each figure. With --file, it exits with 1 if
    any row was rejected.
    """
    file_options.check_source(file, "line")
    if not file:
        from urllib.parse import urlencode

        from stream.cli.client import Client

        query = {"false_alerts": false_alerts, "from": from_ or "", "to": to or ""}
        click.echo(Client(url).get(f"/api/suggest?{urlencode(query, errors='replace')}"), nl=False)
        return

    from defectwatch.analysis.calendar import Calendar
    from defectwatch.analysis.suggesting.history import history_of
    from defectwatch.input.files.reading import open_file
    from defectwatch.input.names import spelling_notes
    from defectwatch.settings.load import load_settings
    from defectwatch.tallies.in_memory import TalliesInMemory
    from stream.cli.passed_over import PassedOver
    from stream.cli.reject_output import RejectTally
    from stream.cli.replaying import outcomes_of

    settings = load_settings(config)
    period = Calendar(settings.plant).period(from_=from_, to=to, now_s=time.time())
    mapping = file_options.mapping_of(settings, topic, line)
    tallies = TalliesInMemory(settings.service.max_new_values)
    rejects, passed_over = RejectTally(as_json=False), PassedOver()
    with open_file(file, mapping, encoding, topic or settings.kafka.topic, as_is=as_is) as opened:
        # Only now, so that a wrong column name is reported without waiting for Numba.
        from defectwatch.analysis.suggest import suggest
        from defectwatch.engine.plant import Plant

        for outcome in outcomes_of(opened, Plant(settings), rejects, passed_over):
            for counted in outcome.counted:
                tallies.add(counted.events)
    history = history_of(tallies, period)
    passed_over.tell()
    for note in spelling_notes(each.name for each in history.lines):
        click.echo(note, err=True)
    click.echo(suggest(history, settings, false_alerts).encode(), nl=False)
    rejects.finish()
