"""From the last release, running, to this one; and beside a newer one."""

import json
import signal
import sqlite3
import subprocess
from contextlib import closing

import msgspec
import pytest

from defectwatch.events import Tick
from defectwatch.settings.load import parse_settings
from state import keys
from state.forms.settings import encode_settings
from state.sqlite_store import SqliteStore
from state.store import FORMAT, Commit, Enqueue, Versioned
from stream.notify.rerouting import Rerouter
from stream.sources.source import Batch, Parcel
from stream.update.updater import TryAgainError
from stream.view import View
from stream.worker import Worker as WorkerParts
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.parts import updater_of
from tests.harness.released import released_program
from tests.harness.worker import COMMAND, Worker, run
from tests.servers.process import wait_until

EVENTS = plant_data.make_events(24_000, ids=True)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return released_program(tmp_path_factory.mktemp("released"))


def test_a_file_upgrades_under_kills_and_the_last_release_then_refuses_it(released):
    with Worker(plant_data.LIMITS, program=released) as worker:
        worker.send(EVENTS[:12_000])
        paths = ("/api/alerts", "/api/alerts?open=true")
        shown = [worker.json(path) for path in paths]
        chart = worker.json("/api/board/line?line=line-2&range=all")["curve"]["mean"]
        worker.kill()
        worker.arguments[: len(released)] = COMMAND
        for _ in range(
            2
        ):  # when it has only stamped the file, and when its lines are of both forms
            worker.start()
            assert [worker.json(path) for path in paths] == shown
            assert worker.json("/api/board/line?line=line-2&range=all")["curve"]["mean"] == chart
            assert (
                worker.send([e for e in EVENTS[:12_000] if e["line"] == "line-1"])["accepted"] == 0
            )
            worker.kill()
        worker.start()
        assert worker.send(EVENTS[11_000:])["repeats"] == 1000
        assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals(EVENTS)
        worker.stop()
        with closing(sqlite3.connect(worker.folder / "defectwatch.db")) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (FORMAT,)
        refused = subprocess.run(
            [*released, "serve", "--port", "0"], cwd=worker.folder, capture_output=True, text=True
        )
        assert (refused.returncode, f"format {FORMAT}" in refused.stderr) == (2, True)


def test_a_backup_before_the_upgrade_is_a_way_back_to_the_last_release(released):
    with Worker(plant_data.LIMITS, program=released) as worker:
        worker.send(EVENTS[:1000])
        lines = worker.json("/api/lines")
        assert run("backup", "plant.backup", cwd=worker.folder).returncode == 0
        worker.stop()
        restore = [*released, "restore", "plant.backup", "--db", "back.db"]
        subprocess.run(restore, cwd=worker.folder, check=True)
        worker.arguments += ["--db", "back.db"]
        worker.start()
        assert worker.json("/api/lines") == lines


def test_a_worker_of_the_last_release_stops_once_a_new_one_starts(released, kafka, redis_url):
    with Deployment(kafka, redis_url) as deployment:
        old = deployment.worker(program=released)
        deployment.produce(EVENTS[:8000])
        deployment.wait_until_counted()
        wait_until(lambda: old.events == 8000, "the old worker to confirm them")
        old.process.send_signal(signal.SIGSTOP)  # so that it wakes holding partitions and lines
        deployment.produce(EVENTS[8000:16_000])
        new = deployment.worker(waits=False)
        upgraded = encode_settings(deployment.settings)
        wait_until(lambda: deployment.store.settings() == upgraded, "the upgrade")
        old.process.send_signal(signal.SIGCONT)
        assert old.process.wait(60) == 2
        assert f"holds state in format {FORMAT}" in old.log
        deployment.produce(EVENTS[16_000:])
        deployment.archived = EVENTS[8000:]  # it begins at the upgrade
        deployment.assert_exact(same_alerts=False)
        wait_until(lambda: new.events == 16_000, "the new worker to have counted all the rest")


def test_a_reset_by_the_last_release_and_posts_on_both_sides_survive_a_rebuild(
    released, kafka, redis_url
):
    with Deployment(kafka, redis_url) as deployment:
        old = deployment.worker(program=released)
        old.send([{"line": "a", "result": "fail"}] * 3)
        wait_until(lambda: old.events == 3, "the posts")
        assert old.post("/api/lines/a/reset").status == 200
        old.send([{"line": "a", "result": "fail"}])
        old.stop()
        new = deployment.worker()
        new.send([{"line": "a", "result": "pass"}] * 5)
        deployment.sent = [None] * 9
        for _ in range(2):
            deployment.settle()
            assert plant_data.totals_of(new.json("/api/lines")) == {"a": (9, 1, 6)}
            deployment.empty_store()


def commit_after_a_conflict(updater, item):
    batch = Batch(parcels=[Parcel(item)])
    with pytest.raises(TryAgainError):
        updater.commit(batch)
    return updater.commit(batch)


def test_a_store_that_falls_back_to_format_1_is_upgraded_again():
    store = SqliteStore(None)
    updater = updater_of(store, plant_data.SETTINGS)
    updater.commit(Batch(parcels=[Parcel(Tick(now_s=0, watching_since_s=0))]))
    store.put_settings(Versioned(b"old", b'{"defaults": {"limit": 0.03}, "lines": {}}'))
    store._db.execute("PRAGMA user_version = 1")
    assert commit_after_a_conflict(updater, plant_data.read(EVENTS[:1])).accepted == 1
    assert [view.estimate.limit for view in View(store).all()] == [0.03]


def test_a_newer_workers_settings_and_queues_are_passed_over():
    store = SqliteStore(None)
    settings = parse_settings({"notify": [{"url": "json://127.0.0.1:1"}]})
    updater = updater_of(store, settings)
    updater.commit(Batch(parcels=[]))
    table = {"limit": 0.03, "colour": "red", "model": "weibull", "rules_off": ["omen", "limit"]}
    newer = {"version": FORMAT, "defaults": table, "lines": {"a": {"shade": 1}}, "moons": {}}
    store.put_settings(Versioned(b"newer", json.dumps(newer).encode()))
    store.commit(Commit(worker="", read_generation=b"newer", enqueues=[Enqueue("omens", b"\xff")]))

    Rerouter(WorkerParts(settings, store)).tell(True)
    committed = commit_after_a_conflict(
        updater, plant_data.read([{"line": "a", "result": "NG"}] * 9)
    )
    assert (committed.accepted, "limit" in {alert.rule for alert in committed.records}) == (
        9,
        False,
    )
    assert View(store).read(["a"])["a"].estimate.limit == 0.03
    assert [entry.data for entry in store.peek("omens", 5)] == [b"\xff"]
    assert msgspec.json.decode(store.settings().state) == newer
    assert keys.OUTBOX not in store.queue_names()
