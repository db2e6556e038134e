"""A source's tick speaks only for the lines that it reads: their silence, and their panels."""

import tomllib
from typing import NamedTuple

import pytest

from defectwatch.events import Messages, Tick
from defectwatch.input.reader import Reader
from defectwatch.settings.load import parse_settings
from state.sqlite_store import SqliteStore
from stream.sources.http import HttpSource
from stream.sources.readers import Readers
from stream.sources.source import Batch, Parcel, Share
from stream.view import View
from tests.harness.parts import updater_of
from tests.reading import encoded

SETTINGS = parse_settings(tomllib.loads('defaults.silent_after = "10m"\ninput.panel = "board"'))
POSTED = HttpSource(Readers(SETTINGS), 100).poll().share
ONE, OTHER = frozenset({"t:0"}), frozenset({"t:1"})


class Home(NamedTuple):
    name: str

    def homes(self, rows):
        return self.name

    def reject(self, problem):
        raise AssertionError(problem)


class Feed(NamedTuple):
    """One source of one worker."""

    updater: object
    source: str
    share: Share

    def commit(self, *parcels):
        return self.updater.commit(Batch(parcels=parcels, source=self.source, share=self.share))

    def open_a_panel(self, line):
        rows = encoded([{"line": line, "board": "b1", "result": "pass"}] * 4)
        events = Reader(SETTINGS.input).read(Messages(values=rows)).events
        self.commit(Parcel(events, Home(min(self.share.own))))

    def tick(self, now_s):
        """The lines that it calls silent."""
        records = self.commit(Parcel(Tick(now_s=now_s, watching_since_s=0))).records
        return [record.line for record in records if record.rule == "silent"]


def counted(store):
    return {view.estimate.line for view in View(store).all() if view.estimate.seq}


def worker_on(store):
    return updater_of(store, SETTINGS, clock=lambda: 0.0)


@pytest.mark.parametrize("arrangement", ["two sources", "two workers"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_tick_closes_the_panels_and_notes_the_silence_of_its_own_lines(arrangement, first):
    store = SqliteStore(None)
    worker = worker_on(store)
    feeds = [Feed(worker, "kafka", Share(ONE, OTHER)), Feed(worker, "http", POSTED)]
    if arrangement == "two workers":
        feeds[1] = Feed(worker_on(store), "kafka", Share(OTHER, ONE, takes_the_rest=False))
    early, late = feeds[first], feeds[1 - first]
    early.open_a_panel("early")
    late.open_a_panel("late")
    early.tick(60)
    assert counted(store) == {"early"}
    late.tick(60)
    assert counted(store) == {"early", "late"}
    assert (early.tick(3600), late.tick(3600)) == (["early"], ["late"])


def test_a_line_from_a_source_that_is_gone_is_looked_after_by_one_worker():
    store = SqliteStore(None)
    Feed(worker_on(store), "http", POSTED).open_a_panel("restored")
    first = Feed(worker_on(store), "kafka", Share(ONE, OTHER))
    second = Feed(worker_on(store), "kafka", Share(OTHER, ONE, takes_the_rest=False))
    assert (second.tick(3600), counted(store)) == ([], set())
    assert (first.tick(3600), counted(store)) == (["restored"], {"restored"})
