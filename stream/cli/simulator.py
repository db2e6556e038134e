"""Sends a simulated plant's events in real time."""

import time
from collections.abc import Callable
from pathlib import Path

import click

from defectwatch.errors import DefectwatchError
from defectwatch.settings.load import load_settings
from defectwatch.simulation import Inspections, Pacer, SimulatedPlant
from stream.cli.client import Client
from stream.kafka.delivery import ConfirmingProducer
from stream.kafka.topics import create_missing

Send = Callable[[Inspections], None]

_PAUSE_S = 0.1


def to_service(url: str) -> Send:
    client = Client(url)

    def post(batch: Inspections) -> None:
        if rejected := client.post_events(batch.messages).rejected:
            raise DefectwatchError(f"the service rejected a simulated event: {rejected[0].reason}")

    return post


def to_kafka(bootstrap: str, config: Path | None) -> Send:
    settings = load_settings(config)
    create_missing(bootstrap, settings)
    producer = ConfirmingProducer(bootstrap, settings.kafka, timeout_s=30)

    def produce(batch: Inspections) -> None:
        try:
            producer.send(settings.kafka.topic, batch.messages, batch.keys)
        except ConnectionError as error:
            raise DefectwatchError(str(error)) from None

    return produce


def send_live(send: Send, plant: SimulatedPlant, events: int | None) -> None:
    click.echo(f"Sending {plant.events_per_s:,.0f} events a second. Ctrl-C stops.", err=True)
    pacer = Pacer(plant, events)
    while not pacer.finished:
        now_s = time.time()
        while (batch := pacer.due(now_s)).messages:
            send(batch)
        time.sleep(max(0, now_s + _PAUSE_S - time.time()))
