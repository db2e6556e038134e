from urllib.parse import quote

import click

from stream.cli import acting, options


@click.command("ack")
@click.argument("alert")
@acting.by
@acting.why
@options.url
@options.as_json
def command(alert: str, by: str, why: str, url: str, as_json: bool) -> None:
    """Acknowledge an ALERT and its cause, by the id that `status` shows, or add a note to it."""
    acting.act(url, f"/api/alerts/{quote(alert, safe='')}/ack", by, why, as_json)
