"""The embedded service, in memory, fed by a simulated plant that already has a past."""

import asyncio
import logging
import time

import click

from defectwatch import simulation
from defectwatch.controls import Ack
from defectwatch.records import Action, Alert
from defectwatch.rules import ONE_OFF_RULES
from state.sqlite_store import SqliteStore
from stream.cli.demo_plant import demo_plant, demo_settings, labelled, past_of
from stream.cli.logs import start_logging
from stream.cli.output import print_estimates, print_record
from stream.service import Service, address
from stream.web.context import Context
from stream.web.server import bind
from stream.wiring import from_http, to_store
from stream.worker import Worker

_CHUNK = 10_000
_STEP_S = 0.1


def run_demo(port: int, seed: int, as_json: bool) -> None:
    start_logging(logging.WARNING)
    listener = bind("127.0.0.1", port, None)
    is_live = False

    def announce(record: Alert | Action) -> None:
        if is_live:
            print_record(record, as_json)

    worker = Worker(demo_settings(), SqliteStore(None))
    service = Service(worker, from_http(worker), to_store(worker), announce)
    context = service.context

    async def run_plant() -> None:
        nonlocal is_live
        plant = demo_plant(seed, time.time())
        past = past_of(plant, seed)
        for start in range(0, len(past), _CHUNK):
            await context.intake.submit_events(past[start : start + _CHUNK], None)
        await _acknowledge_the_past(context)
        print_estimates([view.estimate for view in context.view.all()], as_json)
        click.echo(
            f"\nThe board is at {address(listener)}. Alerts follow; Ctrl-C stops.\n", err=True
        )
        is_live, pacer = True, simulation.Pacer(plant)
        while True:
            await context.intake.submit_events(labelled(pacer.due(time.time())), None)
            await asyncio.sleep(_STEP_S)

    service.run(listener, None, run_plant)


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
