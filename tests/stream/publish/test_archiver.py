"""The archive of a running service, through outages, backups and upgrades."""

import json
import random
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.harness import archive, plant_data
from tests.harness.deployment import Deployment
from tests.harness.worker import Worker, run
from tests.servers.postgres import LocalPostgres
from tests.servers.process import wait_until
from tests.state.test_formats import SAMPLES

EVENTS = [
    event | {"ts": 1.79e9 + 11 * n}
    for n, event in enumerate(plant_data.make_events(6000, ids=True))
]


def wait_for_exact(worker, events):
    wait_until(lambda: archive.held_by(worker) == archive.expected(events), "the archive")


def wait_for_exact_in(postgres, schema, events):
    def is_exact():
        has_tables = postgres.rows("SELECT 1 FROM pg_views WHERE schemaname = %s", schema)
        return has_tables and archive.held(postgres.rows, f'"{schema}".') == archive.expected(
            events
        )

    wait_until(is_exact, "the archive")


def doctor(worker, *arguments):
    ran = run("doctor", "--json", "--config", "settings.toml", *arguments, cwd=worker.folder)
    (found,) = [f for f in map(json.loads, ran.stdout.splitlines()) if f["check"] == "archive"]
    return found["level"], found["found"]


def test_acknowledged_posts_reach_it_once_through_kills_and_repeats():
    with Worker(plant_data.LIMITS) as worker:
        for start in range(0, 6000, 2000):
            worker.send(EVENTS[max(0, start - 500) : start + 2000])
            worker.kill()
            worker.start()
        wait_for_exact(worker, EVENTS)
        alerts = archive.rows_in(worker.folder / "defectwatch.archive.db")("SELECT id FROM alerts")
        expected = plant_data.replayed(EVENTS, plant_data.SETTINGS)
        assert sorted(alerts) == sorted((alert["id"],) for alert in expected) != []
        assert doctor(worker) == ("ok", "defectwatch.archive.db, complete from the start")


def test_the_archive_of_a_deleted_store_is_set_aside():
    with Worker() as worker:
        worker.send(EVENTS[:100])
        worker.stop()
        (worker.folder / "defectwatch.db").unlink()
        worker.start()
        worker.send(EVENTS[:50])
        wait_for_exact(worker, EVENTS[:50])
        aside = archive.rows_in(worker.folder / "defectwatch.archive.1.db")
        assert archive.held(aside) == archive.expected(EVENTS[:100])


def test_an_upgraded_plant_keeps_its_alerts_and_says_from_when_it_is_complete():
    worker = Worker(plant_data.LIMITS)
    assert run("restore", SAMPLES / "1" / "plant.backup", cwd=worker.folder).returncode == 0
    with worker:
        before = {record["id"] for record in worker.json("/api/alerts")}
        events = [event | {"id": f"new-{event['id']}"} for event in EVENTS[:100]]
        worker.send(events)
        wait_for_exact(worker, events)
        rows = archive.rows_in(worker.folder / "defectwatch.archive.db")
        assert before <= {each for (each,) in rows("SELECT id FROM records")} and before
        assert doctor(worker)[1].startswith("defectwatch.archive.db, complete from 20")


def test_it_says_so_though_only_new_lines_have_been_heard_since():
    worker = Worker(plant_data.LIMITS)
    assert run("restore", SAMPLES / "1" / "plant.backup", cwd=worker.folder).returncode == 0
    with worker:
        complete_from = worker.json("/api/report?format=full")["complete_from"]
        worker.send([{"line": "never heard before", "result": "ok"}])
        report = worker.json("/api/report?format=full")
        assert len(report["rows"]) == 1
        assert report["complete_from"] == complete_from is not None


def test_one_that_is_locked_or_absent_fails_reports_and_backups_by_name():
    with Worker() as worker, ThreadPoolExecutor(1) as background:
        worker.json("/api/report")
        with closing(sqlite3.connect(worker.folder / "defectwatch.archive.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            worker.send(EVENTS[:100])
            report = background.submit(run, "report", "--url", worker.url)
            absent = run("backup", "a", "--archive", "typo.db", cwd=worker.folder)
            locked = run("backup", "a", cwd=worker.folder)
            assert "database is locked" in report.result().stderr
            for ran, why in ((absent, "no archive at typo.db"), (locked, "database is locked")):
                assert (ran.returncode, why in ran.stderr) == (2, True)
                assert "add --no-archive" in ran.stderr
            assert run("backup", "a", "--no-archive", cwd=worker.folder).returncode == 0
        wait_for_exact(worker, EVENTS[:100])


@pytest.mark.parametrize("on_kafka", [False, True])
def test_an_archive_that_is_down_loses_nothing_and_holds_up_no_alert(request, on_kafka):
    with LocalPostgres() as postgres, ExitStack() as stack:
        where, name = ("--archive", postgres.url), "defectwatch"
        postgres.kill()  # even at the start
        if on_kafka:
            servers = map(request.getfixturevalue, ("kafka", "redis_url"))
            deployment = stack.enter_context(Deployment(*servers))
            worker, name = deployment.worker(*where), deployment.name
            deployment.worker(*where)
        else:
            worker = stack.enter_context(Worker(plant_data.LIMITS, *where))
        for start in (0, 3000):
            worker.send(EVENTS[start : start + 3000])
            alerts = plant_data.replayed(EVENTS[: start + 3000], plant_data.SETTINGS)
            wait_until(lambda a=alerts: len(worker.json("/api/alerts")) == len(a), "the alerts")
            wait_until(lambda: worker.metric("defectwatch_archive_up") == 0, "the metric")
            assert (worker.get("/readyz").status, doctor(worker, *where)[0]) == (200, "fault")
            postgres.start()
            wait_for_exact_in(postgres, name, EVENTS[: start + 3000])
            wait_until(lambda: worker.metric("defectwatch_archive_up") == 1, "the metric")
            postgres.kill()
        assert "archiving is held up" in worker.log
        assert postgres.password not in worker.log


def test_a_backup_under_load_agrees_with_itself_and_moves_to_postgres(postgres):
    name = f"t{uuid.uuid4().hex[:8]}"
    with Worker(plant_data.LIMITS) as worker, ThreadPoolExecutor(1) as background:
        worker.send(EVENTS[:1000])
        saving = background.submit(run, "backup", "plant.backup", cwd=worker.folder)
        for start in range(1000, 6000, 5):
            if not saving.done():
                worker.send(EVENTS[start : start + 5])
        assert (saving.result().returncode, saving.result().stderr) == (0, "")
        there = ("--archive", postgres.url, "--deployment", name)
        moved = Worker(plant_data.LIMITS, *there)
        ran = run("restore", worker.folder / "plant.backup", *there, cwd=moved.folder)
        assert ran.returncode == 0, ran.stderr
    with moved:
        counted = sum(line["seq"] for line in moved.json("/api/lines"))
        wait_for_exact_in(postgres, name, EVENTS[:counted])
        moved.send(EVENTS)
        wait_for_exact_in(postgres, name, EVENTS)


def test_a_new_worker_builds_its_own_from_the_topic_whatever_the_size_of_an_entry(kafka, redis_url):
    """Serial numbers make a bundle that no one record can hold."""
    rng = random.Random(0)
    events = [event | {"serial": rng.randbytes(64).hex()} for event in EVENTS * 4]
    events = [event | {"id": n, "ts": 1.79e9 + n} for n, event in enumerate(events)]
    with Deployment(kafka, redis_url, 'input.tags = ["serial"]') as deployment:
        deployment.produce(events)
        first = deployment.worker()
        deployment.assert_archives_exact()
        assert b"last" in {m.key for m in deployment.messages(f"{deployment.name}.tallies")}
        first.stop()
        second = deployment.worker()
        deployment.assert_archives_exact()
        (path,) = second.folder.glob("*.archive.db")
        assert archive.rows_in(path)("SELECT count(DISTINCT tags) FROM tallies") == [(2001,)]
