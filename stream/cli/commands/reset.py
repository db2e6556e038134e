import click

from stream.cli import acting, options


@click.command("reset")
@click.argument("line")
@acting.by
@acting.why
@options.url
@options.as_json
def command(line: str, by: str, why: str, url: str, as_json: bool) -> None:
    """After a repair: start LINE from its prior again, and resolve its alerts."""
    from stream.cli.client import line_path

    acting.act(url, f"{line_path(line)}/reset", by, why, as_json)
