from pathlib import Path

import click

from stream.cli import options

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command("doctor")
@options.config
@options.kafka
@options.redis
@options.database
@options.archive
@options.deployment
@options.as_json
def command(
    config: Path | None,
    kafka: str | None,
    redis: str | None,
    database: Path,
    archive: str | None,
    deployment: str | None,
    as_json: bool,
) -> None:
    """Check the settings, servers, topics, archive and lag. Exits with 1 on a fault."""
    import json
    import logging

    from stream.cli.doctor.examine import examine
    from stream.cli.logs import start_logging

    start_logging(logging.ERROR)
    has_fault = False
    for finding in examine(config, deployment, kafka, redis, database, archive):
        has_fault |= finding.level == "fault"
        if as_json:
            click.echo(json.dumps(finding._asdict()))
            continue
        level = click.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
        click.echo(f"{level} {finding.check}: {finding.found}")
        if finding.remedy:
            click.echo(f"{'':8} {finding.remedy}")
    raise SystemExit(int(has_fault))
