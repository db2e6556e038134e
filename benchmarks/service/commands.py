"""The commands from start to exit, and the library on a line that has run for a long time."""

import csv
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.service.events import LIMIT, Workload, totals_in
from defectwatch import InputSettings, Messages, Plant, Reader, parse_settings
from tests.harness.plant_data import stored_forms
from tests.harness.worker import Worker, run

ROWS = 5_000_000
SENT_ROWS = 500_000


def _seconds(*arguments: object, cwd: Path, totals: object = None) -> float:
    started_s = time.monotonic()
    printed = run(*arguments, cwd=cwd, check=True).stdout
    duration_s = time.monotonic() - started_s
    if totals:
        records = map(json.loads, printed.splitlines())
        if totals_in([record for record in records if record["type"] == "estimate"]) != totals:
            raise RuntimeError("the totals are not exact")
    return duration_s


def _write(folder: Path, name: str, rows: int) -> object:
    workload = Workload()
    with (folder / f"{name}.jsonl").open("wb") as lines, (folder / f"{name}.csv").open("w") as file:
        table = csv.writer(file)
        table.writerow(["line", "ts", "result"])
        for _, messages in workload.blocks(rows):
            lines.write(b"\n".join([*messages, b""]))
            table.writerows(json.loads(message).values() for message in messages)
    return workload.totals


def measure(_: object) -> Iterator[tuple[str, ...]]:
    yield ("command, median of 3", "start to exit")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "limit.toml").write_text(LIMIT)
        sizes = {"small": 100, "sent": SENT_ROWS, "large": ROWS}
        totals = {name: _write(folder, name, rows) for name, rows in sizes.items()}
        for command in ("--help", "--version", "estimate --defective 3 --inspected 200"):
            seconds = median(_seconds(*command.split(), cwd=folder) for _ in range(3))
            yield (f"`{command}`", f"{seconds:.2f} s")
        for file in ("small.csv", "large.csv", "large.jsonl"):
            stem, call = Path(file).stem, ("replay", file, "--config", "limit.toml", "--json")
            seconds = median(_seconds(*call, cwd=folder, totals=totals[stem]) for _ in range(3))
            speed = f", {sizes[stem] / seconds:,.0f} rows/s" if stem == "large" else ""
            yield (f"`replay {file}`, {sizes[stem]:,} rows", f"{seconds:.1f} s{speed}")
        with Worker(LIMIT) as worker:
            seconds = _seconds("send", "sent.csv", "--url", worker.url, cwd=folder)
            if totals_in(worker.json("/api/lines")) != totals["sent"]:
                raise RuntimeError("the totals are not exact")
            yield (f"`send`, {SENT_ROWS:,} rows, once", f"{SENT_ROWS / seconds:,.0f} rows/s")


def age(_: object) -> Iterator[tuple[str, ...]]:
    """One line is given the same million items a thousand times."""
    yield ("items so far", "ns for each further item", "stored bytes")
    values = [message for _, block in Workload(lines=1).blocks(10**6) for message in block]
    events = Reader(InputSettings()).read(Messages(values=values)).events
    plant = Plant(parse_settings({"defaults": {"limit": 0.02}}))
    costs_ns = []
    for million in range(1, 1001):
        started_s = time.process_time()
        plant.apply(events)
        costs_ns.append(1000 * (time.process_time() - started_s))
        if million in (10, 1000):
            (state,) = stored_forms(plant).values()
            yield (f"{million:,} million", f"{median(costs_ns[-9:]):.0f}", f"{len(state):,}")
