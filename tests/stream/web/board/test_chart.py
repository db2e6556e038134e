"""A line's chart, from events through the store and the archive, against plain sums."""

import asyncio
import random
import threading
import time
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from defectwatch.analysis.calendar import Calendar
from defectwatch.controls import Reset
from defectwatch.engine.plant import Plant
from defectwatch.settings.load import parse_settings
from state.sqlite_store import SqliteStore
from state.store import StoreUnavailableError
from stream.publish.archiver import QueueArchiver
from stream.publish.sink import Sink
from stream.shift_summary import read_summary
from stream.sources.source import Batch, Parcel
from stream.update.updater import Updater
from stream.view import View
from stream.web.board import archived as archived_module
from stream.web.board.archived import ArchivedLines
from stream.web.board.live import LiveBoard
from stream.web.board.report import Report
from stream.web.board.series import Window
from stream.web.context import Context
from stream.worker import Worker
from tests.harness.parts import updater_of
from tests.harness.plant_data import read
from tests.stream.web.board.using import lot

HOUR_S, DAY_S = 3600, 86_400
ZONES = ["UTC", "America/Chicago", "Asia/Kathmandu", "Australia/Lord_Howe"]


class Board:
    def __init__(self, zone="UTC", store=None, **mapping):
        self.settings = parse_settings(
            {"plant": {"timezone": zone}, "defaults": {"limit": "2%"}, "input": mapping}
        )
        self.worker = Worker(self.settings, store or SqliteStore(None))
        QueueArchiver(self.worker)
        self._updater = Updater(self.worker, Sink(self.settings))

    def send(self, events, at_once=10**6):
        for at in range(0, len(events), at_once):
            self._commit(read(events[at : at + at_once], self.settings.input))

    def reset(self):
        self._commit(Reset(id=str(time.time_ns()), line="a", time_s=time.time(), by="", why=""))

    def _commit(self, item):
        self._updater.commit(Batch(parcels=[Parcel(item)]))

    def page(self, span="all"):
        archived = asyncio.run(ArchivedLines(self.worker).of("a"))
        context = Context(self.worker, View(self.worker.store), None, None)
        return LiveBoard(context).line("a", span, archived)

    def replayed(self, events):
        report = Report("", self.settings)
        plant = Plant(self.settings, history=report.history)
        report.add(plant.apply(read(events, self.settings.input)))
        report.add(plant.finish())
        return report.contents(plant).pages[0]


def lots(from_s, to_s, every_s, defective=5):
    return [lot("a", defective, 1000, ts=t) for t in range(int(from_s), int(to_s), every_s)]


def bars(page):
    """The start, end, count and size of each that is not empty."""
    o = page.observed
    return [
        (*span, *sums)
        for span, *sums in zip(pairwise(o.edges), o.count, o.size, strict=True)
        if any(sums)
    ]


def check_each_bar(page, sent):
    """`sent` has the time, count and size of everything. Gives what the bars add up to."""
    observed, (time_s, count, size) = page.observed, np.array(sent).T
    for (start, end), *sums in zip(
        pairwise(observed.edges), observed.count, observed.size, strict=True
    ):
        inside = (time_s >= start) & (time_s < end)
        assert sums == [count[inside].sum(), size[inside].sum()]
        # Only whole days differ, by the hour that the clocks change.
        assert abs(end - start - observed.step) <= HOUR_S * (observed.step >= DAY_S)
    assert observed.edges[0] <= page.curve.start < page.curve.end <= observed.edges[-1]
    for start, end in page.curve.gaps:  # to within the quarter hour of a late event
        assert not ((time_s > start + 900) & (time_s < end - 900)).any()
    return sum(observed.count), sum(observed.size)


def untidy_times(rng, now_s):
    """Runs of events at several paces, with pauses between, that end about now."""
    times_s = [now_s - rng.choice([5, 4000])]
    for _ in range(rng.randint(1, 5)):
        pace_s = rng.choice([1, 40, 700, 5 * HOUR_S, DAY_S])
        for _ in range(rng.randint(1, 60)):
            times_s.append(times_s[-1] - rng.randint(1, 2 * pace_s))
        times_s.append(times_s[-1] - rng.choice([60, 3 * HOUR_S, 20 * DAY_S]))
    return times_s[::-1]


@pytest.mark.parametrize("seed", range(24))
def test_the_bars_always_sum_to_what_was_sent(seed):
    rng, now_s = random.Random(seed), int(time.time())
    has_counters = seed % 3 == 0
    board = Board(rng.choice(ZONES), cumulative=has_counters)
    sent = [(t, rng.choice([0, 1, 3, 40]), rng.randint(50, 99)) for t in untidy_times(rng, now_s)]
    if has_counters:
        readings = np.cumsum([(0, 0, 0), *sent], axis=0)[:, 1:].tolist()
        times_s = [sent[0][0] - 1, *(t for t, _, _ in sent)]
        events = [lot("a", *each, ts=t) for t, each in zip(times_s, readings, strict=True)]
    else:
        backfill = rng.randrange(len(sent)) * rng.randrange(2)  # the oldest come last
        sent = sent[backfill:] + sent[:backfill]
        for _ in range(rng.randrange(4)):  # late events
            sent.insert(rng.randrange(1, len(sent) + 1), (now_s - rng.randrange(60 * DAY_S), 7, 70))
        events = [lot("a", count, size, ts=t) for t, count, size in sent]
    cuts = sorted(rng.randrange(2, len(events) + 1) for _ in range(rng.randrange(4)))
    for first, last in pairwise([0, *cuts, len(events)]):
        if first:
            board.reset()
        board.send(events[first:last], rng.choice([9, 1000]))

    whole = tuple(np.sum(sent, axis=0)[1:])
    assert check_each_bar(board.page("all"), sent) == whole
    start_s = rng.choice(sent)[0] - rng.randrange(DAY_S)
    for span in ("hour", "shift", "week", "month", Window("time_s", start_s, start_s + 3 * DAY_S)):
        check_each_bar(board.page(span), sent)
    page = board.replayed(events)
    if page.curve.axis == "time_s":
        check_each_bar(page, sent)
    assert (sum(page.observed.count), sum(page.observed.size)) == whole


def test_a_reset_erases_no_counts():
    board, now_s = Board(), time.time()
    board.send([lot("a", 1, 100, ts=now_s - 20), lot("a", 89, 100, ts=now_s - 19)])
    board.reset()
    board.send([lot("a", 1, 100, ts=now_s - 18)])
    page = board.page("hour")
    assert (sum(page.observed.count), page.estimate.total.count) == (91, 1)


def test_the_first_lot_after_a_pause_is_drawn_after_it():
    board, now_s = Board(), int(time.time())
    again_s = now_s - HOUR_S
    events = [*lots(now_s - 10 * HOUR_S, now_s - 8 * HOUR_S, 10, 0), lot("a", 50, 1000, ts=again_s)]
    board.send(events)
    for page in (board.page("shift"), board.replayed(events)):
        ((start, end, *_),) = [bar for bar in bars(page) if bar[2]]
        assert start <= again_s < end
        assert page.curve.gaps[0] == (events[-2]["ts"], again_s)


@pytest.mark.parametrize("days", [2, 3, 40])
def test_rows_with_only_dates_are_the_plants_days_and_have_no_gaps(days):
    zone = ZoneInfo("Europe/Berlin")
    dates = [datetime(2026, 10, 24, tzinfo=zone) + timedelta(n) for n in range(days)]
    events = [lot("a", 5, 1000, ts=f"{day:%Y-%m-%d}") for day in dates for _ in range(3)]
    board = Board(zone.key)
    board.send(events)
    for page in (board.page(), board.replayed(events)):
        assert page.curve.gaps == []
        assert bars(page) == [
            (day.timestamp(), (day + timedelta(1)).timestamp(), 15, 3000) for day in dates
        ]


def test_a_late_event_neither_shrinks_the_range_nor_lies_in_a_gap():
    board, now_s = Board(), int(time.time())
    board.send(lots(now_s - 3 * DAY_S, now_s - 2 * DAY_S, 600) + lots(now_s - DAY_S, now_s, 600))
    before = board.page()
    board.send([lot("a", 9, 10, ts=now_s - 1.5 * DAY_S)])
    after = board.page()
    assert (after.curve.start, after.curve.end) == (before.curve.start, before.curve.end)
    assert (len(before.curve.gaps), len(after.curve.gaps)) == (1, 2)


def test_stray_times_are_told_of_and_can_be_looked_at():
    board, now_s = Board(), int(time.time())
    strays = [lot("a", 7, 70, ts=10**9), lot("a", 8, 80, ts=now_s + 50 * DAY_S)]
    board.send(lots(now_s - HOUR_S, now_s, 60) + strays)
    observed = board.page().observed
    assert (sum(observed.count), [each.count for each in observed.strays]) == (300, [7, 8])
    old = observed.strays[0]
    assert board.page(Window("time_s", old.start, old.end)).observed.count == [7]


def test_a_backfill_draws_no_climb_to_a_short_fault():
    board, now_s = Board(), int(time.time())
    began_s, ended_s = now_s - 20 * DAY_S, now_s - 20 * DAY_S + 6 * HOUR_S
    events = lots(now_s - 76 * DAY_S, began_s, 1200) + lots(began_s, ended_s, 1200, 100)
    events += lots(ended_s, now_s, 1200)
    board.send(events[:10])  # whose points stay in the fine tiers, eight weeks before any other
    board.send(events[10:])
    within_s = DAY_S / 2
    for page in (board.page(), board.replayed(events)):
        for joined in pairwise(zip(page.curve.x, page.curve.mean, strict=True)):
            times_s, means = zip(*joined, strict=True)
            if None not in means and max(means) > 0.02:
                assert began_s - within_s < min(times_s) <= max(times_s) < ended_s + within_s
        high = [(start, end) for start, end, count, size in bars(page) if count > 0.0051 * size]
        assert began_s - within_s < high[0][0] <= began_s < high[-1][1] < ended_s + within_s


def test_an_archive_that_began_late_says_so_and_calls_the_time_before_no_gap():
    store, now_s = SqliteStore(None), int(time.time())
    earlier = Board(store=store)
    earlier.send(lots(now_s - 2 * DAY_S, now_s - 600, 600))
    earlier.page()  # its own archive takes those counts
    board = Board(store=store)
    board.send(lots(now_s - 3 * DAY_S, now_s - 2 * DAY_S, 600, 1) + lots(now_s, now_s + 1, 1))
    page = board.page()
    assert page.observed.complete_from_s == pytest.approx(now_s, abs=60)
    assert (sum(page.observed.count), page.curve.gaps) == (144 + 5, [])
    later = Window("time_s", now_s + 600, now_s + 1200)
    assert board.page(later).observed.complete_from_s is None


@pytest.mark.parametrize(("hangs", "said"), [(False, "it is down"), (True, "it is slow to answer")])
def test_without_the_archive_there_is_still_a_curve(monkeypatch, hangs, said):
    board, now_s = Board(), int(time.time())
    board.send(lots(now_s - 1800, now_s, 60))
    over = threading.Event()

    def reading():
        over.wait(60 * hangs)
        raise StoreUnavailableError("it is down")

    monkeypatch.setattr(board.worker.archive, "reading", reading)
    if hangs:
        monkeypatch.setattr(archived_module, "_PATIENCE_S", 0.01)
    page = board.page("hour")
    over.set()
    assert (page.observed.trouble, bars(page), len(page.curve.x)) == (said, [], 30)


def test_areas_are_those_of_the_worker_that_started_last():
    board = Board()
    board.send(lots(time.time() - 600, time.time(), 60))
    updater_of(board.worker.store, parse_settings({"lines": {"a": {"area": "presses"}}}))
    assert board.page().tile.area == "presses"
    shift = Calendar(board.settings.plant).last_shift(time.time() + DAY_S - 300)
    assert [row["area"] for row in read_summary(board.worker, shift, None).areas] == ["presses"]
