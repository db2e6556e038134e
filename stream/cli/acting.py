"""What `reset` and `ack` share."""

import getpass

import click

by = click.option(
    "--by", default=getpass.getuser, show_default="your login", help="Who is doing this."
)
why = click.option("--why", default="", help="The reason, kept in the alert history.")


def act(url: str, path: str, by: str, why: str, as_json: bool) -> None:
    import msgspec

    from defectwatch.units import printable
    from stream.cli.client import Client

    answer = Client(url).post(path, {"by": by, "why": why})
    click.echo(answer.decode() if as_json else printable(msgspec.json.decode(answer)["message"]))
