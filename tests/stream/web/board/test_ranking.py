import json
import time

import pytest

from defectwatch.events import Messages
from defectwatch.input.reader import Reader
from state.sqlite_store import SqliteStore
from stream.sources.source import Batch, Parcel
from stream.view import View
from stream.web.board import ranking as module
from stream.web.board.ranking import Ranking
from tests.harness.parts import updater_of
from tests.harness.plant_data import SETTINGS


@pytest.fixture
def store():
    return SqliteStore(None)


@pytest.fixture
def count(store):
    updater = updater_of(store, SETTINGS)

    def count(line, items, every):
        results = ["pass" if (n + 1) % every else "fail" for n in range(items)]
        events = [{"line": line, "result": result, "ts": time.time()} for result in results]
        messages = Messages(values=[json.dumps(event).encode() for event in events])
        parcel = Parcel(Reader(SETTINGS.input).read(messages).events)
        updater.commit(Batch(parcels=[parcel]))

    return count


def test_the_worst_come_first_and_equals_go_by_name(store, count):
    for line, items, every in [
        ("ok-10", 3000, 200),
        ("ok-9", 3000, 300),
        ("unsure", 100, 60),
        ("bad", 1000, 15),
        ("worse", 1000, 3),
    ]:
        count(line, items, every)
    ranking = Ranking(store, View(store), lambda _: None)
    ranking.refresh()
    assert ranking.worst(ranking.matching("", None), 9) == [
        "worse",
        "bad",
        "unsure",
        "ok-9",
        "ok-10",
    ]
    assert ranking.statuses() == {"alert": 2, "uncertain": 1, "ok": 2}
    assert ranking.matching("R", "alert") == ["worse"]
    assert ranking.newest_line() == "worse"


def test_an_alert_shows_without_every_line_being_read_again(store, count, monkeypatch):
    monkeypatch.setattr(module, "_REST", 10**9)
    count("a", 3000, 200)
    count("b", 3000, 200)
    view = View(store)
    ranking = Ranking(store, view, lambda _: None)
    ranking.refresh()
    monkeypatch.setattr(view, "all", pytest.fail)
    count("b", 100, 3)
    ranking.refresh()
    assert ranking.worst(["a", "b"], 1) == ["b"]
