"""Options that several commands share."""

from pathlib import Path

import click

DEFAULT_PORT = 8047

config = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="DEFECTWATCH_CONFIG",
    help="Settings file (TOML).",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
url = click.option(
    "--url",
    default=f"http://127.0.0.1:{DEFAULT_PORT}",
    envvar="DEFECTWATCH_URL",
    show_default=True,
    help="Address of the running service.",
)
kafka = click.option(
    "--kafka", metavar="HOST:PORT", envvar="DEFECTWATCH_KAFKA", help="Kafka bootstrap servers."
)
to_topic = click.option(
    "--to-topic",
    is_flag=True,
    help="With --kafka: write JSON into the input topic itself, where its other readers see it.",
)
redis = click.option(
    "--redis", metavar="URL", envvar="DEFECTWATCH_REDIS", help="Redis, as redis://HOST:PORT."
)
database = click.option(
    "--db",
    "database",
    type=click.Path(dir_okay=False, path_type=Path),
    default="defectwatch.db",
    envvar="DEFECTWATCH_DB",
    show_default=True,
    help="SQLite file of the embedded service.",
)
archive = click.option(
    "--archive",
    metavar="URL",
    envvar="DEFECTWATCH_ARCHIVE",
    help="The archive, as postgresql://USER:PASSWORD@HOST/DATABASE or a file. [default: a file "
    "beside --db]",
)
port = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    envvar="DEFECTWATCH_PORT",
    show_default=True,
    help="Port for the board, the API and metrics.",
)
deployment = click.option(
    "--deployment",
    metavar="NAME",
    help="Keeps this plant's Redis keys, consumer group and output topics apart from others.",
)
