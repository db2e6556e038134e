"""Prints records for people, or as JSON Lines for programs."""

import sys
from collections.abc import Sequence

import click
import msgspec
from rich.cells import cell_len
from rich.console import Console
from rich.progress import Progress

from defectwatch.records import Action, Alert, Estimate, Reject
from defectwatch.units import format_number, format_rate, printable

_COLOURS = {"ok": "green", "warn": "yellow", "alert": "red", "silent": "magenta"}
_HEADINGS = ("LINE", "STATUS", "RATE NOW", "LIMIT", "DEFECTS", "OUT OF", "EVENTS", "FIRING")
_encoder = msgspec.json.Encoder()


def print_record(record: Alert | Action | Estimate | Reject, as_json: bool) -> None:
    if as_json:
        click.echo(_encoder.encode(record).decode())
    elif isinstance(record, Estimate):
        rate = describe_rate(record)
        click.echo(
            f"{printable(record.line)}, event {record.seq:,}: {rate}, {describe_status(record)}"
        )
    elif isinstance(record, Reject):
        where = ", ".join(f"{name} {value}" for name, value in record.position.items())
        click.echo(printable(f"rejected {where}: {record.reason}"), err=True)
    else:
        click.echo(describe_alert(record))


def describe_alert(record: Alert | Action) -> str:
    if isinstance(record, Action):
        label = click.style(record.action.upper(), fg="cyan")
    elif record.for_information:
        label = click.style(f"NOTE {record.rule}", fg="cyan")
    elif record.state == "firing":
        label = click.style(f"ALERT {record.rule}", fg="red", bold=True)
    else:
        label = click.style(f"RESOLVED {record.rule}", fg="green")
    when = f"{record.ts[:19]}Z " if record.ts else ""
    return f"{when}{label} at event {record.seq:,}: {printable(record.message)}"


def describe_status(estimate: Estimate) -> str:
    """With nothing to hold it against, no rate is "ok"."""
    return "no limit" if estimate.status == "ok" and estimate.limit is None else estimate.status


def describe_rate(estimate: Estimate) -> str:
    now = estimate.judged
    if now is None or estimate.total.size == 0:
        return "no data"
    if estimate.total.count == 0:
        return f"below {format_rate(now.upper, estimate.model)}"
    mean, lower, upper = (
        format_rate(value, estimate.model, like=now.mean)
        for value in (now.mean, now.lower, now.upper)
    )
    return f"{mean} ({lower} to {upper})"


def print_estimates(estimates: Sequence[Estimate], as_json: bool) -> None:
    """A table whose cells are never cut or wrapped, so that it can be searched and piped."""
    if as_json:
        click.echo(_encoder.encode_lines(estimates).decode(), nl=False)
        return
    rows = [_HEADINGS, *map(_cells, estimates)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    text = []
    for row in rows:
        cells = [
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ]
        if row[1] in _COLOURS:
            cells[1] = click.style(cells[1], fg=_COLOURS[row[1]])
        text.append("  ".join(cells).rstrip())
    text += [printable(f"{e.line}: {e.note}") for e in estimates if e.note]
    click.echo("\n".join(text))


def _cells(estimate: Estimate) -> tuple[str, ...]:
    limit = estimate.limit
    return (
        printable(estimate.line),
        describe_status(estimate),
        describe_rate(estimate),
        "-" if limit is None else format_rate(limit, estimate.model, digits=4),
        f"{estimate.total.count:,}",
        format_number(estimate.total.size, 6),
        f"{estimate.seq:,}",
        ", ".join(estimate.firing),
    )


def progress() -> Progress:
    """A progress bar on standard error, shown only on a terminal and gone when it is done."""
    return Progress(
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    )
