"""A simulated plant's true totals come out, whatever happens to its data on the way.

Lots always come out exact. So do counters, or else the line has rejects, and then it lacks no
more than a rollover's worth. Run more seeds with `python -m tests.test_exact_totals N`.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import pytest

from tests.harness.clocked import DAY_S, HOUR_S, NOW_S, ClockedService, send_file
from tests.reading import records, run, totals

READINGS = 80
MOST_READINGS_LOST = 14  # one rollover, at the fastest pace
CLOCK_FAULTS_S = (365 * DAY_S, 3 * HOUR_S, -HOUR_S, -DAY_S, -20 * 365 * DAY_S)


class Line:
    """`rows` are as its source wrote them, each with the time at which it really did."""

    def __init__(self, rng, is_counter):
        self.settings = "[input]\ncumulative = true\n" if is_counter else ""
        self.is_counter, self.count, self.size, self.rows = is_counter, 0, 0, []
        pace, every_s = rng.choice([20, 300, 5000]), rng.choice([10, 600])
        modulus = rng.choice([2**16, 2**40])
        if is_counter and modulus == 2**16:
            self.settings += "rollover = 65536\n"
        shown, cleared_at = [rng.randrange(20_000, 60_000), 200], rng.choice([None, 50])
        for n in range(READINGS):
            size = rng.randint(pace * 4 // 5, pace * 6 // 5) if n or not is_counter else 0
            count = sum(rng.random() < 0.3 for _ in range(min(size, pace // 30 + 2)))
            self.count, self.size = self.count + count, self.size + size
            # A reset from less than this would look like any other reading.
            base = (0, 0) if not is_counter or (n == cleared_at and shown[0] > 4 * pace) else shown
            shown = [(base[0] + size) % modulus, base[1] + count]
            time_s = NOW_S - DAY_S + n * every_s
            row = {"line": "a", "ts": time_s, "inspected": shown[0], "defective": shown[1]}
            self.rows.append((time_s, row if is_counter else row | {"id": n}))
        self._spoil(rng)

    def _spoil(self, rng):
        rows = [row for _, row in self.rows]
        if rng.random() < 0.7:
            start, off_s = rng.randrange(35), rng.choice(CLOCK_FAULTS_S)
            for row in rows[start : start + rng.choice([1, 1, 12, READINGS])]:
                row["ts"] += off_s
        for at in (rng.randrange(38, 47), rng.randrange(54, 75)):
            if self.is_counter and rng.random() < 0.5:
                key = rng.choice(["inspected", "defective"])
                high = rows[at][key] + rng.randrange(2000, 9000)
                rows[at][key] = rng.choice(
                    [0xFFFFFFFF, 65_535, 0, high % 2**16 if "rollover" in self.settings else high]
                )

    def check(self, counted, rejects):
        if self.is_counter and rejects:
            share = 1 - MOST_READINGS_LOST / READINGS
            assert share * self.count - 3 <= counted[0] <= self.count
            assert share * self.size <= counted[1] <= self.size
        else:
            assert (*counted, rejects) == (self.count, self.size, 0)
        return counted == (self.count, self.size)


def written(rows, rng, folder, order):
    rows = [row for _, row in rows]
    cut = rng.randrange(len(rows))
    orders = {
        "as written": rows,
        "newest first": rows[::-1],
        "ring": rows[cut:] + rows[:cut],
        "shuffled": rng.sample(rows, len(rows)),
    }
    path = folder / "export.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in orders[order]))
    return path


def live(line, rng, _):
    service = ClockedService(line.settings)
    for n, (time_s, row) in enumerate(line.rows):
        service.now_s = time_s + rng.random()
        service.post(row)
        if rng.random() < 0.05:
            service.post(*[row for _, row in line.rows[rng.randint(0, n) : n + 1]])
        if rng.random() < 0.05:
            service.restart()
    return service.totals()["a"], len(service.rejects)


def replayed(line, rng, folder):
    (folder / "plant.toml").write_text(line.settings)
    order = rng.choice(["as written", "newest first", "ring", "shuffled"])
    if order == "shuffled" and line.is_counter and any(row["ts"] != t for t, row in line.rows):
        order = "ring"  # with neither the order nor the times right, nothing shows the truth
    path = written(line.rows + rng.sample(line.rows, 5), rng, folder, order)
    result = run("replay", path, "--config", folder / "plant.toml", "--json")
    return totals(records(result, "estimate"))["a"], len(records(result, "reject"))


def sent(line, rng, folder):
    service, order = ClockedService(line.settings), rng.choice(["as written", "newest first"])
    for length in (rng.randrange(1, READINGS), READINGS, READINGS):
        send_file(written(line.rows[:length], rng, folder, order), service)
    return service.totals()["a"], len(service.rejects)


def test_exports_that_overlap_and_have_no_ids(tmp_path, seeds=range(60)):
    """A row that a wrong clock puts among those already counted is rejected, as it may be one."""
    for seed in seeds:
        rng, service = random.Random(f"exports {seed}"), ClockedService()
        line, order = Line(rng, False), rng.choice(["as written", "newest first"])
        rows = [(time_s, row | {"id": None}) for time_s, row in line.rows]
        for n, start in enumerate((0, 15, 30, 30)):
            path = written(rows[start : start + 50], rng, tmp_path, order)
            send_file(path.rename(tmp_path / f"{n * (seed % 2)}.jsonl"), service)
            service.restart()
        count, size = service.totals()["a"]
        has_right_clock = all(row["ts"] == time_s for time_s, row in rows)
        assert count <= line.count and size <= line.size, seed
        assert not service.rejects if size == line.size else service.rejects, seed
        assert (count, size) == (line.count, line.size) or not has_right_clock, seed


def exact_share(way, is_counter, seeds, folder):
    exact = 0
    for seed in seeds:
        rng = random.Random(f"{way.__name__} {seed}")
        line = Line(rng, is_counter)
        try:
            exact += line.check(*way(line, rng, folder))
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    return exact / len(seeds)


@pytest.mark.parametrize("is_counter", [False, True])
@pytest.mark.parametrize("way", [live, replayed, sent])
def test_totals_are_exact_or_the_difference_is_in_the_rejects(way, is_counter, tmp_path):
    assert exact_share(way, is_counter, range(60), tmp_path) >= (0.9 if is_counter else 1)


@pytest.mark.parametrize(
    ("way", "seeds"),
    [
        (live, [211]),
        (replayed, [247, 343, 1039, 1361, 1409, 1569, 1590, 1812, 1959, 2099, 2573, 10936]),
        (sent, [130, 895]),
    ],
)
def test_counters_where_faults_fall_together(way, seeds, tmp_path):
    """Such as garbage at a rollover, or a copy of a row at the seam of a ring."""
    assert exact_share(way, True, seeds, tmp_path) > 0.5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for way in (live, replayed, sent):
            for kind, is_counter in (("lots", False), ("counters", True)):
                share = exact_share(way, is_counter, range(int(sys.argv[1])), Path(scratch))
                print(f"{way.__name__}, {kind}: {share:.1%} exact, the rest with rejects")
