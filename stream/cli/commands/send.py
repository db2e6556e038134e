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
@file_options.as_is
@options.to_topic
@click.option("--history", is_flag=True, help="Load the past: count and learn, but alert nobody.")
@click.option("--anew", is_flag=True, help="Count the file even if its rows have been sent before.")
@click.option("--skip", type=click.IntRange(0), default=0, metavar="N", help="Leave out N rows.")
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
    as_is: bool,
    to_topic: bool,
    history: bool,
    anew: bool,
    skip: int,
    as_json: bool,
) -> None:
    """Send a file's rows to the service, over HTTP or through Kafka.

    FILE is any file that `replay` reads; give --config the settings that the service has.
    A file that is sent again counts only what it has gained. Exits with 1 if any row was rejected.
    """
    import msgspec

    from defectwatch.input.files.reading import open_file
    from defectwatch.input.names import spelling_notes
    from defectwatch.settings.load import load_settings
    from stream.cli.file_progress import with_progress
    from stream.cli.passed_over import PassedOver
    from stream.cli.reject_output import RejectTally
    from stream.cli.sending.opening import destination_for
    from stream.cli.sending.rows import RowSender

    settings = load_settings(config, deployment)
    mapping = file_options.mapping_of(settings, topic, line)
    rejects = RejectTally(as_json)
    kafka = file_options.kafka_unless_url_given(kafka)
    with open_file(file, mapping, encoding, topic or settings.kafka.topic, as_is=as_is) as opened:
        to = destination_for(settings, url, kafka, topic, to_topic)
        sender = RowSender(opened.input_file, mapping, to, settings.service.id_window)
        for reject in sender.send(with_progress(opened), skip, anew=anew, history=history):
            rejects.add(reject)

    totals = sender.totals
    if as_json:
        click.echo(msgspec.json.encode(totals))
    else:
        click.echo(f"Sent {totals.sent:,} rows to {to.name}.")
    PassedOver(totals.repeats, totals.skipped, totals.late).tell()
    for note in spelling_notes(sender.lines):
        click.echo(note, err=True)
    rejects.finish()
