"""`defectwatch rejects`: what the service could not count, and a second chance for it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream.cli import file_options, options

if TYPE_CHECKING:
    from defectwatch.records import Reject
    from defectwatch.settings.load import Settings

_ALL = 1_000_000


@click.command()
@options.config
@options.url
@options.kafka
@options.deployment
@click.option("--reason", metavar="TEXT", help="Only rejects whose reason holds this text.")
@click.option("--group", is_flag=True, help="Count them by reason.")
@click.option("--send", is_flag=True, help="Send again those that --config can now read.")
@options.as_json
def command(
    config: Path | None,
    url: str,
    kafka: str | None,
    deployment: str | None,
    reason: str | None,
    group: bool,
    send: bool,
    as_json: bool,
) -> None:
    """List the service's rejects, count them by reason, or send them again.

    Give --url for the embedded service, and --kafka for one that reads Kafka. Before --send, mend
    the settings and restart the service with them. --send exits with 1 if any are still rejected.
    """
    from defectwatch.settings.load import load_settings

    if group and send:
        raise click.UsageError("give --group or --send, not both")
    settings = load_settings(config, deployment)
    kafka = file_options.kafka_unless_url_given(kafka)
    wanted = (reason or "").casefold()
    rejects = (r for r in _fetch(settings, url, kafka) if wanted in r.reason.casefold())
    if send:
        _send(rejects, settings, url, kafka, as_json)
    elif group:
        _print_groups(rejects, as_json)
    else:
        _print_each(rejects, as_json)


def _fetch(settings: "Settings", url: str, kafka: str | None) -> Iterator["Reject"]:
    import msgspec

    from defectwatch.records import Reject

    if not kafka:
        from stream.cli.client import Client

        yield from Client(url).get_each(f"/api/rejects?limit={_ALL}", Reject)
        return
    from stream.kafka.browse import browse

    decode, seen = msgspec.json.Decoder(Reject).decode, set()
    for message in browse(kafka, settings.kafka, settings.kafka.rejected_topic):
        try:
            reject = decode(message.value() or b"")
        except msgspec.DecodeError:
            continue  # someone else's record
        if reject.id not in seen:  # a record may be published twice
            seen.add(reject.id)
            yield reject


def _print_each(rejects: Iterator["Reject"], as_json: bool) -> None:
    from stream.cli.output import print_record
    from stream.cli.reject_output import describe

    reject = None
    for reject in rejects:
        if as_json:
            print_record(reject, as_json)
        else:
            click.echo(describe(reject))
    if reject is None and not as_json:
        click.echo("No rejects.")


def _print_groups(rejects: Iterator["Reject"], as_json: bool) -> None:
    import msgspec

    from stream.cli.reject_output import Groups

    groups = Groups()
    for reject in rejects:
        groups.add(reject.reason)
    if as_json:
        for count, reason in groups.largest_first():
            click.echo(msgspec.json.encode({"count": count, "reason": reason}))
    else:
        click.echo(groups.table() if groups.largest_first() else "No rejects.")


def _send(
    rejects: Iterator["Reject"], settings: "Settings", url: str, kafka: str | None, as_json: bool
) -> None:
    import msgspec

    from defectwatch.errors import DefectwatchError
    from stream.cli.sending.again import send_again
    from stream.cli.sending.opening import destination_for

    try:
        totals = send_again(rejects, settings, lambda t: destination_for(settings, url, kafka, t))
    except ConnectionError as error:
        raise DefectwatchError(str(error)) from None
    if as_json:
        click.echo(msgspec.json.encode(totals))
    else:
        parts = [
            (totals.sent_before, "had been counted already"),
            (totals.still_rejected, "are still rejected; is --config the mended settings file?"),
        ]
        click.echo(f"Sent {totals.sent:,} again.")
        click.echo("".join(f"{count:,} {what}\n" for count, what in parts if count), nl=False)
    if totals.still_rejected:
        raise SystemExit(1)
