"""The alert history through the API, and what can be acknowledged in it."""

import pytest

from defectwatch.records import Action
from state import keys
from state.backup import restore
from state.sqlite_store import SqliteStore
from state.store import Append
from stream.publish.earlier_actions import keep_earlier_actions
from stream.view import View
from stream.web.alert_history import REPEATS_LISTED, alert_history
from tests.harness import plant_data
from tests.harness.worker import Worker
from tests.state.test_formats import SAMPLES


@pytest.fixture(scope="module")
def worker():
    with Worker(plant_data.LIMITS) as worker:
        yield worker


def lots(line, *defective):
    return [{"line": line, "inspected": 1000, "defective": k} for k in defective]


def test_the_latest_repeats_are_listed_and_earlier_ones_are_one_growing_entry(worker):
    events = lots("long", *[5] * 50, *[100] * 3000)
    worker.send(events)
    replayed = [alert["id"] for alert in plant_data.replayed(events, plant_data.SETTINGS)]
    history = worker.json("/api/alerts?line=long")
    latest = REPEATS_LISTED
    assert [alert["id"] for alert in history[-latest:]] == replayed[-latest:]
    (entry,) = [alert for alert in history[:-latest] if alert["rule"] == "bad_lot"]
    assert entry["repeats"]["count"] == 2999
    for limit in (3, latest + 2):
        for query in (f"limit={limit}", f"limit={limit}&line=long"):
            assert worker.json(f"/api/alerts?{query}") == history[-limit:]

    worker.send(lots("long", 100))
    worker.post("/api/lines/long/reset")
    (grown,) = [a for a in worker.json("/api/alerts") if a["id"] == entry["id"]]
    assert (grown["repeats"]["count"], grown["repeats"]["seq"]) == (3000, 3051)


def test_any_alert_of_a_cause_takes_a_note_open_or_not(worker):
    worker.send(lots("over", *[5] * 50, *[100] * 5))
    repeat = worker.json("/api/alerts?line=over")[-1]
    assert worker.post(f"/api/alerts/{repeat['id']}/ack", {"by": " "}).status == 400
    assert worker.post(f"/api/alerts/{repeat['id']}/ack", {"by": "QA"}).status == 200
    assert {a["ack"]["by"] for a in worker.json("/api/alerts?line=over&open=true")} == {"QA"}
    worker.post("/api/lines/over/reset")
    resolved = worker.json("/api/alerts?line=over")[-1]
    noted = worker.post(f"/api/alerts/{resolved['id']}/ack", {"by": "QA", "why": "late"}).json()
    assert (noted["episode"], noted["cause"]) == (resolved["episode"], repeat["cause"])
    assert worker.json("/api/alerts?line=over")[-1] == noted


def test_a_note_from_the_last_release_outlasts_a_flood_too():
    store = SqliteStore(None)
    restore(store, SAMPLES / "1" / "plant.backup", publishes=False)
    for _ in range(2):
        keep_earlier_actions(store)
    for log in (keys.ALERTS, keys.alerts_log("quiet")):
        (records,) = store.read_logs([log])
        store.append(Append(log, [next(r for r in records if b'"rule"' in r)], keep=1))
    for line, expected in ((None, ["", "lunch"]), ("quiet", ["lunch"])):
        history = alert_history(store, View(store), line, None)
        assert [record.why for record in history if isinstance(record, Action)] == expected
