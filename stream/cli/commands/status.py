import click

from stream.cli import options


@click.command("status")
@click.argument("line", required=False)
@options.url
@options.as_json
def command(line: str | None, url: str, as_json: bool) -> None:
    """Show a running service's lines, or one LINE, and the open alerts."""
    from urllib.parse import urlencode

    import msgspec

    from defectwatch.records import Alert, Estimate
    from defectwatch.units import printable
    from stream.cli.client import Client, line_path
    from stream.cli.output import describe_alert, print_estimates

    client = Client(url)
    if line:
        estimates = [msgspec.json.decode(client.get(line_path(line)), type=Estimate)]
    else:
        estimates = msgspec.json.decode(client.get("/api/lines"), type=list[Estimate])
    if not estimates and not as_json:
        click.echo("No line has had an event yet. Try `defectwatch send FILE`.")
        return
    print_estimates(estimates, as_json)
    if as_json:
        return
    query = urlencode({"open": "true"} | ({"line": line} if line else {}))
    alerts = msgspec.json.decode(client.get(f"/api/alerts?{query}"), type=list[Alert])
    if alerts:
        click.echo("\nOpen alerts, by the id that `defectwatch ack` takes:")
    for alert in alerts:
        seen = f" (acknowledged by {printable(alert.ack.by)})" if alert.ack else ""
        more = f" (and {alert.repeats.count:,} more like it)" if alert.repeats else ""
        click.echo(f"{alert.id}  {describe_alert(alert)}{more}{seen}")
