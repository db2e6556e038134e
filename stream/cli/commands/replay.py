"""`defectwatch replay`: a file through the same engine as the service."""

from pathlib import Path

import click

from stream.cli import file_options, options


def _check_report(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """Before the replay, which may be long. The ending keeps a slip from overwriting data."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path} must end in .html")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


@click.command()
@click.argument("file", type=file_options.FILE)
@options.config
@options.as_json
@click.option(
    "--every",
    type=click.IntRange(1, 10**15),
    metavar="N",
    help="Print an estimate after each N events of a line.",
)
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_report,
    metavar="OUT.html",
    help="Also write each line's charts, as one file that opens offline.",
)
@file_options.line
@file_options.topic
@file_options.encoding
@file_options.as_is
def command(
    file: str,
    config: Path | None,
    as_json: bool,
    every: int | None,
    report_path: Path | None,
    line: str | None,
    topic: str | None,
    encoding: str | None,
    as_is: bool,
) -> None:
    """Print a file's alerts, and each line's last estimate.

    FILE is CSV or other delimited text, JSON, JSON Lines, Excel or Parquet; - is standard input.
    Its rows are put in time order. Exits with 1 if any row was rejected.
    """
    from defectwatch.input.files.reading import open_file
    from defectwatch.input.names import spelling_notes
    from defectwatch.settings.load import load_settings
    from stream.cli.output import print_estimates, print_record
    from stream.cli.passed_over import PassedOver
    from stream.cli.reject_output import RejectTally
    from stream.cli.replaying import outcomes_of, title_of

    settings = load_settings(config)
    mapping = file_options.mapping_of(settings, topic, line)
    rejects, passed_over = RejectTally(as_json), PassedOver()
    with open_file(file, mapping, encoding, topic or settings.kafka.topic, as_is=as_is) as opened:
        # Only now, so that a wrong column name is reported without waiting for Numba.
        from defectwatch.engine.plant import Plant
        from stream.web.board.report import Report

        report = Report(title_of(file), settings)
        plant = Plant(settings, every, report.history if report_path else None)
        for outcome in outcomes_of(opened, plant, rejects, passed_over):
            for record in outcome.records:
                print_record(record, as_json)
            if report_path:
                report.add(outcome)
    if report_path:
        report.write(report_path, plant, rejects.count)
    if estimates := plant.estimates():
        print_estimates(estimates, as_json)
    else:
        click.echo("No events were counted.", err=True)
    passed_over.tell()
    if passed_over.late and not as_is and opened.input_file.size is None:
        click.echo("A pipe is read as it comes. To have it put in order, save it first.", err=True)
    for note in spelling_notes(estimate.line for estimate in estimates):
        click.echo(note, err=True)
    rejects.finish()
