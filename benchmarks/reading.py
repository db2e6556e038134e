"""How fast the same inspections are read in each form: python -m benchmarks.reading

Each figure is the best of several runs in CPU time, beside native JSON in the same run.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import msgspec

from defectwatch.events import Messages
from defectwatch.input.files.reading import open_file
from defectwatch.input.reader import Reader
from defectwatch.settings.input import InputSettings

RUN = 10_000


class Item(NamedTuple):
    n: int
    line: int
    at: datetime
    bad: bool

    @property
    def iso(self) -> str:
        return self.at.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def ms(self) -> int:
        return int(self.at.timestamp() * 1000)


def items(count: int, lines: int) -> list[Item]:
    rng, start = random.Random(1), datetime(2027, 1, 13, tzinfo=UTC)
    return [
        Item(n, rng.randrange(lines), start + timedelta(seconds=1.013 * n), rng.random() < 0.01)
        for n in range(count)
    ]


def native(i: Item) -> dict[str, Any]:
    return {"line": f"smt-{i.line}", "ts": i.iso, "result": "fail" if i.bad else "pass"}


Form = tuple[dict[str, Any], Callable[[Item], dict[str, Any]]]
FORMS: dict[str, Form] = {
    "native": ({}, native),
    "native, with ids": ({}, lambda i: native(i) | {"id": f"u{i.n}"}),
    "native lots": (
        {},
        lambda i: {"line": f"f-{i.line}", "ts": i.iso, "inspected": 50 + i.n % 9, "defective": 1},
    ),
    "renamed, day-first times": (
        {"line": "cell", "ts": "at", "result": "ok", "ts_format": "%d/%m/%Y %H:%M:%S"},
        lambda i: {
            "cell": i.line,
            "at": f"{i.at:%d/%m/%Y %H:%M:%S}",
            "ok": "NG" if i.bad else "OK",
        },
    ),
    "station and product": (
        {"line": ["station", "product"]},
        lambda i: {"station": f"s{i.line // 5}", "product": f"p{i.line % 5}"} | native(i),
    ),
    "Debezium": (
        {"line": "after.line", "ts": "after.at", "id": "after.id", "result": "after.verdict"}
        | {"only": {"op": ["c", "r"]}, "pass_values": [0], "fail_values": ["*"]},
        lambda i: {
            "before": None,
            "after": {"id": i.n, "line": f"smt-{i.line}", "at": i.ms, "verdict": int(i.bad)},
            "op": "c",
        },
    ),
    "counters": (
        {"inspected": "tags.all", "defective": "tags.bad", "cumulative": True, "rollover": 65536},
        lambda i: {
            "line": f"plc-{i.line}",
            "ts": i.ms,
            "tags": {"all": i.n % 65536, "bad": i.n // 90},
        },
    ),
    "rows by panel": ({"panel": "panel"}, lambda i: native(i) | {"panel": f"P{i.n // 800}"}),
    "local times": (
        {"timezone": "Europe/Berlin"},
        lambda i: native(i) | {"ts": f"{i.at:%Y-%m-%d %H:%M:%S}"},
    ),
    "date and time apart": (
        {"ts": ["day", "at"]},
        lambda i: native(i) | {"day": f"{i.at:%Y-%m-%d}", "at": f"{i.at:%H:%M:%S}"},
    ),
    "tags picked by name": (
        {"inspected": "tags[id=all].v", "defective": "tags[id=bad].v", "cumulative": True},
        lambda i: {
            "line": f"plc-{i.line}",
            "ts": i.ms,
            "tags": [{"id": "all", "v": i.n}, {"id": "bad", "v": i.n // 90}],
        },
    ),
    "4 events a message": (
        {"each": "rows", "line": "rows[].line", "ts": "rows[].ts", "result": "rows[].result"},
        lambda i: {"rows": [native(i)] * 4},
    ),
    "4 units a message": (
        {"result": "units[].result"},
        lambda i: native(i) | {"units": [{"result": "fail" if i.bad else "pass"}] * 4},
    ),
}


def best_s(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.thread_time()
        work()
        times.append(time.thread_time() - start)
    return min(times)


def read_messages(reader: Reader, values: list[bytes]) -> None:
    events, problems = reader.read(Messages(values=values))
    if problems or len(events) < len(values):
        raise RuntimeError(f"not every message was read: {problems[:1]}")


def read_file(path: Path, mapping: InputSettings, rows: int) -> None:
    with open_file(str(path), mapping) as opened:
        if sum(len(block.read().events) for block in opened.blocks) != rows:
            raise RuntimeError(f"not every row of {path.name} was read")


def write(path: Path, rows: list[dict[str, Any]]) -> Path:
    if path.suffix == ".jsonl":
        path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
    elif path.suffix == ".json":
        path.write_bytes(msgspec.json.encode(rows))
    elif path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    else:
        table: list[Any] = [rows[0].keys(), *(row.values() for row in rows)]
        path.write_text("".join(",".join(map(str, cells)) + "\n" for cells in table))
    return path


def replay_s(path: Path, rows: int) -> float:
    """The CPU time of the whole command, from start to exit."""
    start = sum(os.times()[2:4])
    command = [sys.executable, "-m", "stream", "replay", str(path), "--json"]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    took_s = sum(os.times()[2:4]) - start
    records = map(json.loads, output.splitlines())
    if sum(record["seq"] for record in records if record["type"] == "estimate") != rows:
        raise RuntimeError(f"not every row of {path.name} was counted")
    return took_s


@click.command()
@click.option("--lines", default=100, show_default=True)
@click.option("--rows", default=200_000, show_default=True, help="In each file.")
@click.option("--replay-rows", default=5_000_000, show_default=True, help="0 leaves replay out.")
def main(lines: int, rows: int, replay_rows: int) -> None:
    sample = items(max(rows, RUN), lines)
    rates: dict[str, float] = {}

    def report(name: str, rate: float) -> None:
        rates[name] = rate
        click.echo(f"{name:<38}{rate:>12,.0f}/s  {rate / rates['native']:.2f} of native")

    for name, (settings, make) in FORMS.items():
        reader = Reader(msgspec.convert(settings, InputSettings))
        values = [msgspec.json.encode(make(item)) for item in sample[:RUN]]
        report(name, RUN / best_s(partial(read_messages, reader, values), 30))

    with tempfile.TemporaryDirectory() as folder:
        files = [("native", suffix) for suffix in ("jsonl", "csv", "json", "parquet")]
        for name, suffix in [*files, ("native lots", "csv"), ("renamed, day-first times", "csv")]:
            settings, make = FORMS[name]
            path = write(Path(folder, f"{name}.{suffix}"), list(map(make, sample[:rows])))
            work = partial(read_file, path, msgspec.convert(settings, InputSettings), rows)
            report(f"{suffix} file, {name}", rows / best_s(work, 3))
        events = list(map(native, sample[:rows]))
        shuffled = random.Random(2).sample(events, rows)
        for name, order in (("newest first", events[::-1]), ("shuffled", shuffled)):
            work = partial(read_file, write(Path(folder, "a.csv"), order), InputSettings(), rows)
            report(f"csv file, {name}", rows / best_s(work, 3))
        for suffix in ("jsonl", "csv") if replay_rows else ():
            path, copies = Path(folder, f"native.{suffix}"), max(1, replay_rows // rows)
            # Each row many times over, which keeps the file in time order.
            texts = path.read_bytes().splitlines(keepends=True)
            path.write_bytes(b"".join(text * copies for text in texts))
            took_s = min(replay_s(path, copies * rows) for _ in range(2))
            report(f"replay of {copies * rows:,} rows, {suffix}", copies * rows / took_s)


if __name__ == "__main__":
    main()
