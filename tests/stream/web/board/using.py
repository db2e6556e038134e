"""Events for the board to show, and the things that a person does on it."""

import threading
import time
import tomllib
from contextlib import contextmanager
from urllib.parse import urlencode

from defectwatch.settings.load import parse_settings
from stream.sources.source import Batch, Parcel
from tests.harness.parts import updater_of
from tests.harness.plant_data import read

SETTINGS = """
[defaults]
limit = "2%"
[lines."coil*"]
limit = 0.5
[lines.camera]
false_reject_rate = "5%"
"""
LOST = "No connection to the service."


def items(line, count, every, **more):
    """One in `every` fails."""
    return [
        {"line": line, "result": "pass" if (n + 1) % every else "fail", **more}
        for n in range(count)
    ]


def lot(line, defective, inspected, **more):
    return {"line": line, "inspected": inspected, "defective": defective, **more}


def fault(line, **more):
    return items(line, 2000, 200, **more) + items(line, 200, 4, **more)


def fault_in_lots(line):
    return [lot(line, 5, 1000)] * 50 + [lot(line, 100, 1000)] * 5


def count_long_ago(store, events, age_s):
    """As a service did whose clock then read so much earlier."""
    settings = parse_settings(tomllib.loads(SETTINGS))
    updater = updater_of(store, settings, clock=lambda: time.time() - age_s)
    updater.commit(Batch(parcels=[Parcel(read(events))]))


@contextmanager
def arriving(send):
    """Calls `send` ten times a second."""
    stopping = threading.Event()

    def keep_sending():
        while not stopping.wait(0.1):
            send()

    thread = threading.Thread(target=keep_sending)
    thread.start()
    try:
        yield
        assert thread.is_alive()
    finally:
        stopping.set()
        thread.join()


def visit(page, worker, **place):
    page.goto(f"{worker.url}/#{urlencode(place)}")


def tile(page, name):
    return page.locator(".tile").filter(has=page.get_by_role("heading", name=name, exact=True))


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def confirm(page, **fields):
    for name, value in fields.items():
        page.locator(f"dialog [name={name}]").fill(value)
    page.locator("#confirm").click()


def actions(worker, line):
    records = worker.json(f"/api/alerts?{urlencode({'line': line})}")
    return [(r["action"], r["by"], r["why"]) for r in records if r["type"] == "action"]
