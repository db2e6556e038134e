"""Sends a simulated plant's events in real time."""

import time
from collections.abc import Callable
from pathlib import Path

import click

from defectwatch.errors import DefectwatchError
from defectwatch.settings.load import load_settings
from defectwatch.simulation import Inspections, Pacer, SimulatedPlant
from stream.cli.client import Client
from stream.cli.sending.to_kafka import KafkaDestination

Send = Callable[[Inspections], None]

_PAUSE_S = 0.1


def to_service(url: str) -> Send:
    client = Client(url)

    def post(batch: Inspections) -> None:
        if rejected := client.post_events(batch.messages).rejected:
            raise DefectwatchError(f"the service rejected a simulated event: {rejected[0].reason}")

    return post


def to_kafka(bootstrap: str, config: Path | None, to_topic: bool) -> Send:
    settings = load_settings(config)
    destination = KafkaDestination(bootstrap, settings, settings.kafka.topic, to_topic)

    def produce(batch: Inspections) -> None:
        destination.send(batch.messages, batch.keys)

    return produce


def send_live(send: Send, plant: SimulatedPlant, events: int | None) -> None:
    click.echo(f"Sending {plant.events_per_s:,.0f} events a second. Ctrl-C stops.", err=True)
    pacer = Pacer(plant, events)
    while not pacer.finished:
        now_s = time.time()
        while (batch := pacer.due(now_s)).messages:
            send(batch)
        time.sleep(max(0, now_s + _PAUSE_S - time.time()))
