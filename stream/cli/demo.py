"""The embedded service, in memory, fed by a simulated plant that already has a past."""

import asyncio
import logging
import time
import tomllib
from itertools import compress

import click
import numpy as np

from defectwatch import simulation
from defectwatch.controls import Ack
from defectwatch.records import Action, Alert
from defectwatch.rules import ONE_OFF_RULES
from defectwatch.settings.load import parse_settings
from state.sqlite_store import SqliteStore
from stream.cli.logs import start_logging
from stream.cli.output import print_estimates, print_record
from stream.service import Service, address
from stream.web.context import Context
from stream.web.server import bind
from stream.wiring import from_http, to_store
from stream.worker import Worker

_LINES = 12
_PAST_EVENTS = 300_000
_CHUNK = 10_000
_STEP_S = 0.1
# When lines stood still, in hours before the start: a changeover, a repair and a weekend.
_STOPS_H = {b"mould-1": (0.6, 0.4), b"weld-1": (4, 3), b"pack-1": (130, 82)}


def run_demo(port: int, seed: int, as_json: bool) -> None:
    start_logging(logging.WARNING)
    listener = bind("127.0.0.1", port, None)
    settings = parse_settings(
        tomllib.loads(simulation.SimulatedPlant(_LINES, seed).settings_toml())
    )
    is_live = False

    def announce(record: Alert | Action) -> None:
        if is_live:
            print_record(record, as_json)

    worker = Worker(settings, SqliteStore(None))
    service = Service(worker, from_http(worker), to_store(worker), announce)
    context = service.context

    async def run_plant() -> None:
        nonlocal is_live
        plant = simulation.SimulatedPlant(_LINES, seed, start_s=time.time())
        past = _past(plant)
        for start in range(0, len(past), _CHUNK):
            await context.intake.submit_events(past[start : start + _CHUNK], None)
        await _acknowledge_the_past(context)
        print_estimates([view.estimate for view in context.view.all()], as_json)
        click.echo(
            f"\nThe board is at {address(listener)}. Alerts follow; Ctrl-C stops.\n", err=True
        )
        is_live, pacer = True, simulation.Pacer(plant)
        while True:
            await context.intake.submit_events(pacer.due(time.time()).messages, None)
            await asyncio.sleep(_STEP_S)

    service.run(listener, None, run_plant)


def _past(plant: simulation.SimulatedPlant) -> list[bytes]:
    past = plant.past(_PAST_EVENTS)
    lines, age_h = np.array(past.keys), (plant.start_s - past.time_s) / 3600
    running = np.ones(len(lines), bool)
    for line, (from_h, until_h) in _STOPS_H.items():
        running &= (lines != line) | (age_h > from_h) | (age_h < until_h)
    return list(compress(past.messages, running.tolist()))


async def _acknowledge_the_past(context: Context) -> None:
    """So that the board opens calm, and the coming fault stands out."""
    for view in context.view.all():
        for alert in {a.cause: a for a in view.open_alerts if a.rule in ONE_OFF_RULES}.values():
            ack = Ack(
                id=f"ack-{alert.id}",
                line=alert.line,
                episode=alert.episode,
                time_s=time.time(),
                by="demo",
                why="before the demo began",
            )
            await context.intake.submit_control(ack, view.home)
