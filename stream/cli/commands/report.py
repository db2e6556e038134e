"""`defectwatch report`: counts and rates for a period, from the service's archive or a file."""

from pathlib import Path

import click

from stream.cli import file_options, options


@click.command()
@click.option("--file", type=file_options.FILE, help="Report on this file, not on the service.")
@click.option("--from", "from_", metavar="TIME", help="2027-03-01 or 2027-03-01T06:00.")
@click.option("--to", metavar="TIME", help="Likewise, and itself left out.")
@click.option("--day", metavar="DAY", help="2027-03-31, last or current.")
@click.option("--week", metavar="WEEK", help="2027-W13, last or current.")
@click.option("--month", metavar="MONTH", help="2027-03, last or current.")
@click.option("--shift", metavar="NAME", help="last, current, or a shift's name.")
@click.option(
    "--by",
    metavar="KEYS",
    multiple=True,
    default=["line"],
    help="Any of line (the default), area, product, shift, day, week, month, defect_type and "
    "the tags, with commas between.",
)
@click.option("--line", metavar="LINES", multiple=True, help="Only these lines or patterns.")
@click.option("--route", metavar="LINES", help="The first-pass yield of these stations in a row.")
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write a file instead, ending in .csv, .xlsx or .html.",
)
@options.url
@options.config
@file_options.topic
@file_options.encoding
@file_options.as_is
def command(
    file: str | None,
    by: tuple[str, ...],
    line: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    output: Path | None,
    url: str,
    config: Path | None,
    topic: str | None,
    encoding: str | None,
    as_is: bool,
    **asked: str | None,
) -> None:
    """Report defects by line, shift, product or any other keys.

    The period is all time, unless one is given. Times are in the plant's zone. With --file, it
    exits with 1 if any row was rejected.
    """
    from urllib.parse import urlencode

    import msgspec

    from defectwatch.analysis.exports.formats import FORMATS
    from defectwatch.analysis.exports.spreadsheets import as_csv as csv_of
    from defectwatch.analysis.reporting.document import Report
    from defectwatch.analysis.reporting.question import Question
    from defectwatch.errors import DefectwatchError
    from stream.cli.client import Client
    from stream.cli.report_output import print_report

    file_options.check_source(file)
    if as_json + as_csv + bool(output) > 1:
        raise click.UsageError("give only one of --json, --csv and --output")
    written = _ending_of(output, file, list(FORMATS)) if output else None
    question = Question(by=",".join(by), line=",".join(line) or None, **asked)
    if file:
        from stream.cli.file_report import FileReport

        of_file = FileReport(config, question, as_json)
        of_file.read(file, topic, encoding, as_is=as_is)
        report = of_file.report()
    else:
        query = msgspec.to_builtins(question) | {"format": "full"}
        answer = Client(url).get(f"/api/report?{urlencode(query, errors='replace')}")
        report = msgspec.json.decode(answer, type=Report)

    if output and written:
        try:
            output.write_bytes(FORMATS[written].write(report))
        except OSError as error:
            raise DefectwatchError(f"cannot write {output}: {error.strerror}") from error
    elif as_json:
        click.echo(msgspec.json.Encoder().encode_lines(report.records), nl=False)
    elif as_csv:
        click.echo(csv_of(report).encode(), nl=False)
    else:
        print_report(report)
    for note in report.notes:
        click.echo(note, err=True)
    if file:
        of_file.rejects.finish()


def _ending_of(output: Path, file: str | None, endings: list[str]) -> str:
    """Checked before the report, which may take long."""
    if (ending := output.suffix.lower().removeprefix(".")) not in endings:
        raise click.UsageError(f"--output must end in one of .{', .'.join(endings)}")
    if not output.parent.is_dir():
        raise click.UsageError(f"there is no folder {output.parent}")
    if file not in (None, "-") and output.exists() and output.samefile(str(file)):
        raise click.UsageError("--output would overwrite --file")
    return ending
