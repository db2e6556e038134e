"""Load a year with `send --history`, and time reports on it: `python -m benchmarks.archive`.

Each command is timed from its start to its exit, and the totals must be exact.
"""

import json
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.csv

from tests.harness.worker import Worker, run
from tests.servers.postgres import LocalPostgres

YEAR_S, START_S = 365 * 86_400, 1_735_711_200  # from 1 January 2025
SETTINGS = """
[plant]
timezone = "Europe/Berlin"
shifts = { early = "06:00-14:00", late = "14:00-22:00", night = "22:00-06:00" }
[defaults]
limit = "2%"
cost = 2.4
[input]
product = "part"
tags = ["operator"]
"""
REPORTS = (
    "--from 2025-12-30T06:00 --to 2025-12-30T14:00 --by line",
    "--month 2025-03 --by product",
    "--by line",
    "--by line,shift",
    "--by month,product,operator",
    "--by line,defect_type",
    "--by line,day",
)


def write_year(path: Path, lines: int, lots: int) -> tuple[int, int]:
    rng, place = np.random.default_rng(0), np.arange(lots)
    line, size = place % lines, rng.integers(200, 600, lots)
    time_s = START_S + place * YEAR_S // lots
    rates = rng.uniform(0.002, 0.015, lines)[line] * rng.gamma(8, 1 / 8, lots)
    defective = rng.binomial(size, rates)

    def named(prefix: str, numbers: np.ndarray) -> np.ndarray:
        return np.array([f"{prefix}{n}" for n in range(numbers.max() + 1)])[numbers]

    columns = {
        "line": named("mould-", line),
        "ts": time_s.astype("datetime64[s]").astype(str) + "Z",
        "part": named("M", (time_s // (5 * 86_400) + line) % 60),
        "operator": named("op-", (time_s // 28_800 + line) % 40),
        "inspected": size,
        "defective": defective,
        "defect_type": named("type-", rng.integers(8, size=lots)),
    }
    pyarrow.csv.write_csv(pa.table(columns), path)
    return int(defective.sum()), int(size.sum())


def timed(worker: Worker, command: str) -> tuple[float, str]:
    started_s = time.monotonic()
    ran = run(*command.split(), "--url", worker.url, cwd=worker.folder, check=True)
    return time.monotonic() - started_s, ran.stdout


@click.command(help=__doc__)
@click.option("--lines", default=200)
@click.option("--lots", default=2_000_000)
@click.option("--postgres", is_flag=True)
def main(lines: int, lots: int, postgres: bool) -> None:
    with ExitStack() as stack:
        server = stack.enter_context(LocalPostgres()) if postgres else None
        where = ["--archive", server.url] if server else []
        worker = stack.enter_context(Worker(SETTINGS, *where))
        totals = write_year(worker.folder / "year.csv", lines, lots)
        sending_s, _ = timed(worker, "send year.csv --history --config settings.toml")
        started_s = time.monotonic()
        while (answer := worker.get("/api/report?by=")).status == 503:
            pass
        (row,) = [row for row in answer.json() if row["type"] == "row"]
        if (row["count"], row["size"]) != totals or worker.json("/api/alerts"):
            raise RuntimeError("the totals are not exact, or an alert was raised")
        click.echo(f"loaded {lots:,} lots in {sending_s + time.monotonic() - started_s:.1f} s")
        for options in REPORTS:
            seconds, printed = timed(worker, f"report {options} --json")
            rows = sum(json.loads(each)["type"] == "row" for each in printed.splitlines())
            click.echo(f"report {options}: {seconds:.2f} s, {rows:,} rows")
        worker.stop()
        size = (
            server.rows("SELECT pg_database_size(current_database())")[0][0]
            if server
            else (worker.folder / "defectwatch.archive.db").stat().st_size
        )
        click.echo(f"{size / lines:,.0f} bytes for each line and year")


if __name__ == "__main__":
    main()
