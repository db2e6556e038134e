"""Options of the commands that read a file."""

from typing import TYPE_CHECKING

import click

from defectwatch.errors import DefectwatchError

if TYPE_CHECKING:
    from defectwatch.settings.input import InputSettings
    from defectwatch.settings.load import Settings

FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)

line = click.option("--line", metavar="NAME", help="The line of rows that name none.")
encoding = click.option(
    "--encoding", metavar="NAME", help="A text file's encoding, if not UTF-8: cp1252, utf-16, ..."
)
as_is = click.option(
    "--as-is", is_flag=True, help="Keep the file's order, whatever the rows' times."
)
topic = click.option("--topic", metavar="NAME", help="Use this topic and its mapping.")


def mapping_of(settings: "Settings", topic: str | None, line: str | None) -> "InputSettings":
    """The mapping that --topic and --line ask for."""
    from msgspec.structs import replace

    known = [settings.kafka.topic, *settings.input.topics]
    if topic is not None and topic not in known:
        raise DefectwatchError(f"--topic {topic} is not in the settings, which have {known}")
    mapping = settings.input.for_topic(topic or settings.kafka.topic)
    if line is None:
        return mapping
    try:
        return replace(mapping, default_line=line)
    except ValueError as error:
        raise DefectwatchError(str(error).replace("default_line", "--line", 1)) from None


def check_source(file: str | None, *also_for_files: str) -> None:
    """For the commands that ask the service, unless they are given --file."""
    source = click.get_current_context().get_parameter_source
    typed = click.core.ParameterSource.COMMANDLINE
    if file and source("url") is typed:
        raise click.UsageError("give --url or --file, not both")
    for name in () if file else ("topic", "encoding", "as_is", *also_for_files):
        if source(name) is typed:
            raise click.UsageError(f"--{name.replace('_', '-')} is only for --file")
    if not file and source("config") is typed:
        click.echo("Without --file, the service's own settings apply, not --config.", err=True)


def kafka_unless_url_given(kafka: str | None) -> str | None:
    """--url on the command line wins over a Kafka address from the environment."""
    source = click.get_current_context().get_parameter_source
    if source("url") is not click.core.ParameterSource.COMMANDLINE:
        return kafka
    if source("kafka") is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError("give --url or --kafka, not both")
    return None
