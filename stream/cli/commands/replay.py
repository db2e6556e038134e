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
def command(
    file: str,
    config: Path | None,
    as_json: bool,
    every: int | None,
    report_path: Path | None,
    line: str | None,
    topic: str | None,
    encoding: str | None,
) -> None:
    """Print a file's alerts, and each line's last estimate.

    FILE is CSV or other delimited text, JSON, JSON Lines, Excel or Parquet; - is standard input.
    Exits with 1 if any row was rejected.
    """
    from defectwatch.input.files.reading import open_file
    from defectwatch.settings.load import load_settings
    from stream.cli.file_progress import with_progress
    from stream.cli.output import print_estimates, print_record
    from stream.cli.reject_output import RejectTally

    settings = load_settings(config)
    mapping = file_options.mapping_of(settings, topic, line)
    rejects = RejectTally(as_json)
    with open_file(file, mapping, encoding, topic or settings.kafka.topic) as opened:
        # Only now, so that a wrong column name is reported without waiting for Numba.
        from defectwatch.engine.plant import Outcome, Plant
        from stream.web.board.report import Report

        report = Report("standard input" if file == "-" else click.format_filename(file, True))
        plant = Plant(settings, every, report.history if report_path else None)

        def tell(outcome: Outcome) -> None:
            for record in outcome.records:
                print_record(record, as_json)
            if report_path:
                report.add(outcome.records)

        for block in with_progress(opened):
            events, problems = block.read()
            outcome = plant.apply(events)
            tell(outcome)
            for problem in sorted(problems + outcome.problems):
                rejects.add(opened.reject(block, problem))
    tell(plant.finish())
    if report_path:
        report.write(report_path, plant, rejects.count)
    if estimates := plant.estimates():
        print_estimates(estimates, as_json)
    else:
        click.echo("No events were counted.", err=True)
    rejects.finish()
