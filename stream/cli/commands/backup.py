from contextlib import ExitStack, closing
from pathlib import Path

import click

from stream.cli import options

_WITHOUT_IT = "Nothing was saved. To save the state alone, add --no-archive."


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.config
@options.redis
@options.database
@options.archive
@options.deployment
@click.option("--no-archive", is_flag=True, help="Leave out an archive that is saved otherwise.")
def command(
    file: Path,
    config: Path | None,
    redis: str | None,
    database: Path,
    archive: str | None,
    deployment: str | None,
    no_archive: bool,
) -> None:
    """Save all state, and the archive, to a new FILE. The service may be running."""
    if file.exists():
        raise click.UsageError(f"{file} already exists: give the name of a new file")

    from defectwatch.errors import DefectwatchError
    from defectwatch.settings.load import load_settings
    from state.archive.opening import archive_of
    from state.backup import back_up
    from state.opening import open_store
    from state.sqlite_store import SqliteStore
    from state.store import StoreUnavailableError

    service = load_settings(config, deployment).service
    with ExitStack() as opened:
        kept = opened.enter_context(closing(archive_of(archive, database, redis, service)))
        snapshot = None
        with ExitStack() as same_moment:
            try:
                if not no_archive and kept.writer.exists():
                    # No entry can pass from the store to the archive between the two looks.
                    same_moment.enter_context(kept.writer.transaction(writes=True))
                    snapshot = opened.enter_context(kept.reading())
            except StoreUnavailableError as error:
                raise DefectwatchError(f"{error}\n{_WITHOUT_IT}") from error
            if archive and not (snapshot or no_archive):
                raise DefectwatchError(f"there is no archive at {kept.writer.where}\n{_WITHOUT_IT}")
            store = (
                open_store(redis, database, service.deployment)
                if redis
                else SqliteStore.snapshot(database)
            )
        with closing(store):
            lines = back_up(store, file, snapshot)
    click.echo(f"Saved {lines:,} lines to {file}.")
    if not (snapshot or no_archive):
        click.echo(f"There is no archive at {kept.writer.where}: name it with --archive.", err=True)
