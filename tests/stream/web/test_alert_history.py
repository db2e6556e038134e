"""The alert history through the API, and what can be acknowledged in it."""

import pytest

from state import keys
from tests.harness import plant_data
from tests.harness.worker import Worker


@pytest.fixture(scope="module")
def worker():
    with Worker(plant_data.LIMITS) as worker:
        yield worker


def lots(line, *defective):
    return [{"line": line, "inspected": 1000, "defective": k} for k in defective]


def test_the_latest_records_are_all_there_and_earlier_repeats_are_one_growing_entry(worker):
    events = lots("long", *[5] * 50, *[100] * 3000)
    worker.send(events)
    replayed = [alert["id"] for alert in plant_data.replayed(events, plant_data.SETTINGS)]
    history = worker.json("/api/alerts?line=long")
    latest = keys.LATEST_RECORDS_KEPT
    assert [alert["id"] for alert in history[-latest:]] == replayed[-latest:]
    (entry,) = [alert for alert in history[:-latest] if alert["rule"] == "bad_lot"]
    assert entry["repeats"]["count"] == 2999
    for limit in (3, latest + 2):
        assert worker.json(f"/api/alerts?line=long&limit={limit}") == history[-limit:]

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
