from contextlib import closing
from pathlib import Path

import click

from stream.cli import options


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.config
@options.redis
@options.database
@options.deployment
def command(
    file: Path, config: Path | None, redis: str | None, database: Path, deployment: str | None
) -> None:
    """Save all state to a new FILE. The service may be running."""
    if file.exists():
        raise click.UsageError(f"{file} already exists: give the name of a new file")

    from defectwatch.settings.load import load_settings
    from state.backup import back_up
    from state.opening import open_store
    from state.sqlite_store import SqliteStore

    name = load_settings(config, deployment).service.deployment
    store = open_store(redis, database, name) if redis else SqliteStore.snapshot(database)
    with closing(store):
        click.echo(f"Saved {back_up(store, file):,} lines to {file}.")
