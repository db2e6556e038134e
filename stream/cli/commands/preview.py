"""`defectwatch preview`: tries a mapping, and changes nothing."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from defectwatch.errors import DefectwatchError
from stream.cli import file_options, options

if TYPE_CHECKING:
    from defectwatch.settings.input import InputSettings
    from defectwatch.settings.kafka import KafkaSettings
    from stream.cli.preview_trial import Trial

# Where a row is, its text, and what it reads as.
Row = tuple[dict[str, Any], bytes, dict[str, Any]]


@click.command()
@click.argument("file", type=file_options.FILE, required=False)
@options.config
@options.kafka
@file_options.topic
@click.option(
    "--rows", "-n", type=click.IntRange(1, 1000), default=5, show_default=True, help="How many."
)
@click.option("--latest", is_flag=True, help="Show a topic's newest messages, not its oldest.")
@file_options.line
@file_options.encoding
@options.as_json
def command(
    file: str | None,
    config: Path | None,
    kafka: str | None,
    topic: str | None,
    rows: int,
    latest: bool,
    line: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Show how the first rows of FILE, or messages of a topic, would be read.

    Nothing is counted, stored or committed. Exits with 1 if any of them would be rejected.
    """
    from defectwatch.settings.load import load_settings
    from stream.cli.preview_output import print_fields, print_row
    from stream.cli.preview_trial import Trial

    settings = load_settings(config)
    # A topic may be looked at before it has a place in the settings.
    own_mapping = topic if file or topic in settings.input.topics else None
    mapping = file_options.mapping_of(settings, own_mapping, line)
    topic = topic or settings.kafka.topic
    trial = Trial(settings, in_time_order=bool(file))
    if file:
        shown = list(_from_file(file, mapping, encoding, topic, rows, trial))
    elif kafka:
        shown = list(_from_topic(kafka, settings.kafka, mapping, topic, rows, latest, trial))
    else:
        raise click.UsageError("give a FILE, or --kafka to read a topic")

    for row in shown:
        print_row(*row, as_json)
    if not shown:
        click.echo("There is nothing to read.", err=True)
    trial.passed_over.tell()
    found = {key for _, _, outcome in shown for key in outcome}
    if not found & {"event", "events"} and not as_json:
        print_fields([raw for _, raw, _ in shown])
    if "rejected" in found:
        raise SystemExit(1)


def _from_file(
    file: str, mapping: "InputSettings", encoding: str | None, topic: str, rows: int, trial: "Trial"
) -> Iterator[Row]:
    from defectwatch.input.files.reading import open_file

    with open_file(file, mapping, encoding, topic, as_is=True) as opened:
        for block in opened.blocks:
            found = trial.outcomes(block.read(), min(rows, len(block.numbers)))
            for row, outcome in enumerate(found):
                yield {"row": block.numbers[row]}, block.raw(row), outcome
            rows -= len(block.numbers)
            if rows <= 0:
                return


def _from_topic(
    bootstrap: str,
    settings: "KafkaSettings",
    mapping: "InputSettings",
    topic: str,
    rows: int,
    latest: bool,
    trial: "Trial",
) -> Iterator[Row]:
    from stream.kafka.browse import browse
    from stream.sources.kafka.chunk import as_messages
    from stream.sources.kafka.controls import PREFIX
    from stream.sources.registry import reader_for

    # Twice as many offsets as rows, since a transaction's marker takes one too.
    found = browse(bootstrap, settings, topic, newest=2 * rows if latest else None)
    found = (message for message in found if not (message.value() or b"").startswith(PREFIX))
    if latest:
        messages = sorted(found, key=lambda message: message.timestamp()[1])[-rows:]
    else:
        messages = list(itertools.islice(found, rows))
    try:
        reading = reader_for(mapping).read(as_messages(topic, messages))
    except ConnectionError as error:
        raise DefectwatchError(str(error)) from None
    for message, outcome in zip(messages, trial.outcomes(reading, len(messages)), strict=True):
        position = {"partition": message.partition(), "offset": message.offset()}
        yield position, message.value() or b"", outcome
