"""`send --history` on a running service."""

import json

import pytest

from tests.harness import archive, plant_data
from tests.harness.deployment import Deployment
from tests.harness.worker import Worker, run
from tests.servers.process import wait_until

EVENTS = [e | {"ts": 1.76e9 + 600 * n} for n, e in enumerate(plant_data.make_events(12_000))]
BAD_LOT = {"line": "line-2", "inspected": 500, "defective": 100}


@pytest.fixture(params=["embedded", "kafka"])
def worker(request):
    if request.param == "embedded":
        with Worker(plant_data.LIMITS) as worker:
            yield worker
    else:
        with Deployment(*map(request.getfixturevalue, ("kafka", "redis_url"))) as deployment:
            yield deployment.worker()


def test_it_fills_the_archive_once_and_only_live_events_alert(worker):
    assert len(plant_data.replayed(EVENTS, plant_data.SETTINGS)) > 20
    (worker.folder / "past.jsonl").write_text("".join(json.dumps(e) + "\n" for e in EVENTS[::-1]))
    for _ in range(2):
        call = ("send", "past.jsonl", "--history", "--config", "settings.toml", "--url", worker.url)
        assert run(*call, cwd=worker.folder).returncode == 0
    wait_until(lambda: archive.held_by(worker) == archive.expected(EVENTS), "the archive")
    assert worker.json("/api/alerts") == worker.json("/api/alerts?open=true") == []

    worker.send(BAD_LOT)
    alerts = wait_until(lambda: worker.json("/api/alerts"), "an alert")
    assert {alert["line"] for alert in alerts} == {"line-2"}
    assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals([*EVENTS, BAD_LOT])
