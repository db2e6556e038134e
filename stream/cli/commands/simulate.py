"""`defectwatch simulate`."""

import time
from pathlib import Path
from typing import BinaryIO, Literal

import click
from click.core import ParameterSource

from stream.cli import options

DEFAULT_EVENTS = 100_000


@click.command("simulate")
@click.option(
    "--lines", type=click.IntRange(1, 1_000_000), default=12, show_default=True, help="Plant size."
)
@click.option(
    "--kind", type=click.Choice(["item", "lot", "poisson"]), help="Only this kind of line."
)
@click.option(
    "--events",
    type=click.IntRange(min=0),
    help=f"How many events.  [default: {DEFAULT_EVENTS:,}, or without end when live]",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same events."
)
@click.option(
    "-o", "--output", type=click.File("wb"), default="-", help="Write to this file, not the screen."
)
@click.option("--faults", is_flag=True, help="Print the faults in those events instead, as JSON.")
@click.option("--settings", is_flag=True, help="Print settings with the lines' limits instead.")
@click.option("--live", is_flag=True, help="Send events as they happen, to --url or --kafka.")
@options.url
@options.kafka
@options.to_topic
@options.config
def command(
    lines: int,
    kind: Literal["item", "lot", "poisson"] | None,
    events: int | None,
    seed: int,
    output: BinaryIO,
    faults: bool,
    settings: bool,
    live: bool,
    url: str,
    kafka: str | None,
    to_topic: bool,
    config: Path | None,
) -> None:
    """Make up a plant's events, with faults at known times.

    \b
      defectwatch simulate --settings > plant.toml
      defectwatch simulate > events.jsonl
      defectwatch replay events.jsonl --config plant.toml
    """
    typed = _typed_options(live)
    import msgspec

    from defectwatch.simulation import SimulatedPlant
    from defectwatch.units import format_time

    if live:
        from stream.cli.simulator import send_live, to_kafka, to_service

        # A typed --url wins over a Kafka address in the environment.
        kafka = None if "url" in typed else kafka
        if to_topic and not kafka:
            raise click.UsageError("--to-topic needs --kafka")
        send = to_kafka(kafka, config, to_topic) if kafka else to_service(url)
        send_live(send, SimulatedPlant(lines, seed, time.time(), kind), events)
        return

    plant = SimulatedPlant(lines, seed, kind=kind)
    events = DEFAULT_EVENTS if events is None else events
    if settings:
        output.write(plant.settings_toml().encode())
    elif faults:
        for fault in plant.faults(plant.start_s, plant.start_s + events / plant.events_per_s):
            times = {"start": format_time(fault.start_s), "end": format_time(fault.end_s)}
            record = {"line": fault.line, **times, "rate": round(fault.rate, 9)}
            output.write(msgspec.json.encode(record | {"defect_type": fault.defect_type}) + b"\n")
    else:
        for batch in plant.batches(events):
            output.write(batch.json_lines())
    output.flush()  # this makes the file, even if it stays empty


def _typed_options(live: bool) -> set[str]:
    """The options on the command line. Refuses any that would be ignored."""
    context = click.get_current_context()
    typed = {
        name
        for name in context.params
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    for rivals in ({"live", "faults", "settings"}, {"live", "output"}, {"url", "kafka"}):
        if len(both := sorted(typed & rivals)) > 1:
            raise click.UsageError(f"give only one of --{' and --'.join(both)}")
    if not live and (unused := typed & {"url", "kafka", "to_topic"}):
        raise click.UsageError(
            f"--{unused.pop().replace('_', '-')} needs --live. To send events at full speed, "
            "write them to a file and use `defectwatch send`."
        )
    return typed
