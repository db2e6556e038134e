"""`defectwatch send`: a file's rows to a running service."""

from pathlib import Path

import click

from stream.cli import file_options, options


@click.command()
@click.argument("file", type=file_options.FILE)
@options.config
@options.url
@options.kafka
@options.deployment
@file_options.topic
@file_options.line
@file_options.encoding
@click.option(
    "--skip",
    type=click.IntRange(0),
    metavar="N",
    help="Leave out the first N rows.  [default: those already sent from here]",
)
@options.as_json
def command(
    file: str,
    config: Path | None,
    url: str,
    kafka: str | None,
    deployment: str | None,
    topic: str | None,
    line: str | None,
    encoding: str | None,
    skip: int | None,
    as_json: bool,
) -> None:
    """Send a file's rows to the service, or to its Kafka topic.

    FILE is any file that `replay` reads; give --config the settings that the service has.
    Sending the same unchanged file twice counts it once. Exits with 1 if any row was rejected.
    """
    import msgspec

    from defectwatch.input.files.reading import open_file
    from defectwatch.settings.load import load_settings
    from stream.cli.file_progress import with_progress
    from stream.cli.reject_output import RejectTally
    from stream.cli.sending.opening import destination_for
    from stream.cli.sending.rows import RowSender

    settings = load_settings(config, deployment)
    mapping = file_options.mapping_of(settings, topic, line)
    rejects = RejectTally(as_json)
    with open_file(file, mapping, encoding, topic or settings.kafka.topic) as opened:
        to = destination_for(settings, url, file_options.kafka_unless_url_given(kafka), topic)
        window = settings.service.id_window
        sender = RowSender(opened, to, window, mapping.default_line, mapping.sheet)
        for reject in sender.send(with_progress(opened), skip):
            rejects.add(reject)

    totals = sender.totals
    if as_json:
        click.echo(msgspec.json.encode(totals))
    else:
        repeats = f"; {totals.repeats:,} were repeats" if totals.repeats else ""
        click.echo(f"Sent {totals.sent:,} rows to {to.name}{repeats}.")
        if totals.sent_before and skip is None:
            click.echo(f"Left out {totals.sent_before:,} sent before; --skip 0 sends them again.")
    rejects.finish()
