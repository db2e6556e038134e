from contextlib import closing
from pathlib import Path

import click

from stream.cli import options


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--without", metavar="LINE", multiple=True, help="Leave out a line or pattern. May be repeated."
)
@options.config
@options.redis
@options.database
@options.archive
@options.deployment
def command(
    file: Path,
    without: tuple[str, ...],
    config: Path | None,
    redis: str | None,
    database: Path,
    archive: str | None,
    deployment: str | None,
) -> None:
    """Fill an empty store, and an empty archive, from a backup FILE of either kind of store."""
    from defectwatch.settings.load import load_settings
    from state.archive.opening import archive_of
    from state.backup import restore
    from state.opening import open_store

    service = load_settings(config, deployment).service
    with closing(open_store(redis, database, service.deployment)) as store:
        anew = not store.line_count()
        with closing(archive_of(archive, database, redis, service, anew=anew)) as opened:
            click.echo(f"Restored {restore(store, file, bool(redis), without, opened):,} lines.")
