"""The embedded service as a process: durability, restarts and its limits."""

import resource
import signal
import threading
import time

import pytest
import urllib3

from tests.harness import plant_data
from tests.harness.worker import Worker, run
from tests.servers.process import wait_until

FAIL = {"line": "a", "result": "fail"}


@pytest.fixture
def worker():
    with Worker(plant_data.LIMITS) as worker:
        yield worker


def test_acknowledged_events_survive_sigkill_and_a_retry_counts_once(worker):
    events = plant_data.make_events(60_000, ids=True)
    requests = [events[start : start + 100] for start in range(0, len(events), 100)]
    acknowledged = 0
    for delay_s in (0.05, 0.13, 0.21):
        killer = threading.Timer(delay_s, worker.kill)
        killer.start()
        with pytest.raises(urllib3.exceptions.HTTPError):
            for request in requests[acknowledged:]:
                worker.send(request)
                acknowledged += 1
        killer.join()
        worker.start()
        stored = plant_data.totals_of(worker.json("/api/lines"))
        # The request that got no answer is there whole, or not at all.
        assert stored in [
            plant_data.totals(events[: 100 * n]) for n in (acknowledged, acknowledged + 1)
        ]
    assert acknowledged > 0
    assert worker.send(requests[acknowledged - 1]) == {
        "accepted": 0,
        "repeats": 100,
        "rejected": [],
    }
    worker.send(events[100 * acknowledged :])
    assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals(events)
    assert plant_data.by_line(worker.json("/api/alerts")) == plant_data.by_line(
        plant_data.replayed(events, plant_data.SETTINGS)
    )


def test_a_restart_shows_stored_lines_at_once_and_applies_new_limits(worker):
    worker.send([FAIL] * 10)
    (alert,) = [a for a in worker.json("/api/alerts") if a["rule"] == "limit"]
    assert (
        "acknowledged by QA: seen"
        in run("ack", alert["id"], "--by", "QA", "--why", "seen", "--url", worker.url).stdout
    )
    worker.stop()
    assert (worker.process.returncode, "stopped after 10 events" in worker.log) == (0, True)
    assert {path.name for path in worker.folder.iterdir()} <= {
        "defectwatch.archive.db",
        "defectwatch.db",
        "defectwatch.db.lock",
        "server.log",
        "settings.toml",
    }

    worker.start()
    assert (worker.events, worker.metric('defectwatch_alert_firing{line="a",rule="limit"}')) == (
        0,
        1,
    )
    status = run("status", "--url", worker.url).stdout
    assert f"{alert['id']} " in status
    assert "(acknowledged by QA)" in status

    worker.stop()
    worker.configure("")
    worker.start()
    wait_until(lambda: not worker.json("/api/alerts?open=true"), "the removed rules to resolve")
    assert worker.json("/api/lines/a")["total"]["count"] == 10


def test_a_limit_that_cannot_apply_to_a_stored_line_stops_the_start(worker):
    worker.send([FAIL] * 10)
    worker.stop()
    worker.configure("defaults.limit = 2")
    refused = run("serve", "--config", "settings.toml", "--port", 0, cwd=worker.folder)
    assert (refused.returncode, '2% is 0.02 or "2%"' in refused.stderr) == (2, True)


def test_a_full_disk_refuses_events_and_loses_none(worker):
    events = plant_data.make_events(2000, lines=1000)
    worker.send(events[:10])
    # A limit on file size fails writes as a full disk does, and needs no privileges.
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (2**18, resource.RLIM_INFINITY))
    refused = worker.post("/api/events", events[10:])
    assert (refused.status, "disk" in refused.json()["error"]) == (503, True)
    assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals(events[:10])

    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    worker.send(events[10:])
    worker.kill()
    worker.start()
    assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals(events)


def test_a_second_process_on_the_same_file_or_port_is_refused(worker, tmp_path):
    same_file = run("serve", "--port", 0, cwd=worker.folder)
    assert (same_file.returncode, "in use by another defectwatch" in same_file.stderr) == (2, True)
    same_port = run("serve", "--port", worker.url.rpartition(":")[2], cwd=tmp_path)
    assert (same_port.returncode, "in use" in same_port.stderr) == (2, True)
    assert not list(tmp_path.iterdir())
    assert worker.send(FAIL)["accepted"] == 1


def test_silence_counts_from_the_restart(worker):
    worker.send(FAIL)
    worker.stop()
    worker.configure('defaults.silent_after = "1.5s"')
    time.sleep(1.5)
    worker.start()
    worker.send({"line": "b", "result": "pass"})
    assert worker.json("/api/alerts") == []
    wait_until(lambda: len(worker.json("/api/alerts")) == 2, "both lines to go silent")
    worker.process.send_signal(signal.SIGINT)
    assert worker.process.wait(20) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--config", "bad.toml"], "unknown key `limt`"),
        (["--host", "0.0.0.0"], "DEFECTWATCH_TOKEN"),
        (["--kafka", "localhost:1"], "go together"),
        (["--kafka", "localhost:1", "--redis", "redis://localhost:1?tls=1"], "option, 'tls'"),
        (["--db", "bad.toml"], "not a database"),
    ],
)
def test_a_start_that_cannot_work_says_why(tmp_path, arguments, cause):
    (tmp_path / "bad.toml").write_text("[defaults]\nlimt = 0.02\n" + "#" * 200)
    refused = run("serve", "--port", 0, *arguments, cwd=tmp_path)
    assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr
