"""What watching the board costs a worker whose lines all keep changing: python -m benchmarks.board

The worker's CPU time is taken with no viewer, and then with several, under the same events.
"""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import click
import psutil
import urllib3

from defectwatch.engine.history import TIERS
from stream.web.board.pages import TILES_PER_PAGE
from tests.harness.worker import Worker

_LINES_PER_S = 2000


def lot(line: int) -> dict[str, str | float]:
    return {"line": f"line-{line}", "inspected": 500, "defective": 2}


def send(worker: Worker, lines: int, done: threading.Event) -> None:
    first = 0
    while not done.wait(1 - time.time() % 1):
        worker.send([lot(n % lines) for n in range(first, first + _LINES_PER_S)])
        first += _LINES_PER_S


def watch(worker: Worker, done: threading.Event) -> list[tuple[float, int]]:
    """The time and the bytes on the wire of each answer."""
    answers = []
    while not done.wait(1):
        started_s = time.perf_counter()
        answer = urllib3.request(
            "GET", f"{worker.url}/api/board", headers={"Accept-Encoding": "gzip"}, timeout=60
        )
        answers.append((time.perf_counter() - started_s, int(answer.headers["Content-Length"])))
    return answers


def measure(worker: Worker, lines: int, viewers: int, seconds: int) -> str:
    process, done = psutil.Process(worker.pid), threading.Event()
    with ThreadPoolExecutor(viewers + 1) as pool:
        process.cpu_percent()
        sender = pool.submit(send, worker, lines, done)
        watchers = [pool.submit(watch, worker, done) for _ in range(viewers)]
        time.sleep(seconds)
        text = f"{viewers:>2} viewers: {process.cpu_percent():.0f}% of a core"
        done.set()
    sender.result()
    if answers := [answer for watcher in watchers for answer in watcher.result()]:
        times_s, sizes = zip(*answers, strict=True)
        text += f"; answers of {max(sizes) / 1000:.1f} kB in {statistics.median(times_s):.3f} s"
        text += f" (median), {max(times_s):.2f} s at worst"
    return text


@click.command()
@click.option("--lines", default=10_000, show_default=True)
@click.option("--seconds", default=30, show_default=True)
def main(lines: int, seconds: int) -> None:
    with Worker('[defaults]\nlimit = "2%"') as worker:
        # The lines that sort first, and so are shown, get a full history.
        ages_s = {step_s * n for step_s, points in TIERS for n in range(points)}
        for age_s in sorted(ages_s, reverse=True):
            worker.send([lot(n) | {"ts": time.time() - age_s} for n in range(TILES_PER_PAGE)])
        worker.send([lot(n) for n in range(lines)])
        for viewers in (0, 1, 20):
            click.echo(measure(worker, lines, viewers, seconds))


if __name__ == "__main__":
    main()
