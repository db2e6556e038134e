import gzip
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.sabotaged import program
from tests.harness.worker import Worker, run
from tests.servers.process import wait_until
from tests.servers.redis import LocalRedis

EVENTS = plant_data.make_events(30_000, ids=True)


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    """A backup of a running embedded service, and what that service showed."""
    file = tmp_path_factory.mktemp("backup") / "plant.backup"
    with Worker(plant_data.LIMITS) as worker:
        worker.send(EVENTS[:10_000])
        assert run("backup", file, cwd=worker.folder).stdout == f"Saved 20 lines to {file}.\n"
        return file, worker.json("/api/lines"), worker.json("/api/alerts")


@pytest.fixture
def deployment(kafka, redis_url):
    with Deployment(kafka, redis_url) as deployment:
        yield deployment


def test_a_plant_moves_from_sqlite_to_redis_and_goes_on(embedded, kafka, redis_url):
    file, lines, alerts = embedded
    with Deployment(kafka, redis_url) as deployment:
        assert (
            run("restore", file, "--redis", redis_url, "--deployment", deployment.name).returncode
            == 0
        )
        worker = deployment.worker()
        assert (worker.json("/api/lines"), worker.json("/api/alerts")) == (lines, alerts)
        deployment.produce(EVENTS[9000:])  # the first thousand are repeats
        deployment.sent = EVENTS
        deployment.settle()
        assert plant_data.totals_of(deployment.published("estimates")) == plant_data.totals(EVENTS)
        expected = plant_data.replayed(EVENTS, deployment.settings)
        assert plant_data.by_line(worker.json("/api/alerts")) == plant_data.by_line(expected)


def test_a_backup_taken_under_load_resumes_exactly(kafka, tmp_path):
    with LocalRedis() as redis, Deployment(kafka, redis.url) as deployment:
        where = ("--redis", redis.url, "--deployment", deployment.name)
        worker = deployment.worker()
        with ThreadPoolExecutor(1) as background:
            producing = background.submit(deployment.produce, plant_data.make_events(80_000))
            wait_until(lambda: worker.events, "the load to begin")
            assert run("backup", tmp_path / "plant.backup", *where).returncode == 0
            producing.result()
        deployment.produce([{"line": "after the backup", "result": "pass"}])
        deployment.settle()
        worker.stop()
        redis.client().flushall()
        assert run("restore", tmp_path / "plant.backup", *where).returncode == 0
        assert 0 < deployment.counted() < len(deployment.sent)
        worker.start()
        deployment.assert_exact()


def test_readyz_shows_a_backup_that_holds_up_counting_and_a_killed_one_lets_go(deployment):
    worker = deployment.worker()
    where = ("--redis", deployment.redis_url, "--deployment", deployment.name)
    stuck = subprocess.Popen([*program("hang-in-backup"), "backup", worker.folder / "b", *where])
    try:
        wait_until(lambda: "a backup" in worker.get("/readyz").data.decode(), "/readyz to say so")
        assert worker.get("/readyz").status == 503
    finally:
        stuck.kill()
        stuck.wait()
    assert deployment.store._redis.pttl(f"{deployment.name}:lease:turn") <= 3000
    deployment.produce(EVENTS[:100])
    deployment.wait_until_counted()
    wait_until(worker.is_ready, "the worker to be ready again")


def test_nothing_is_overwritten_and_a_damaged_or_newer_backup_restores_nothing(embedded, tmp_path):
    file = embedded[0]
    whole = gzip.decompress(file.read_bytes())
    for content, cause in (
        (file.read_bytes()[:-100], "not a whole"),
        (gzip.compress(whole[: whole.rindex(b"\n", 0, -1) + 1]), "ends early"),
        (gzip.compress(whole.replace(b'"format":2', b'"format":3', 1)), "format 3"),
    ):
        (tmp_path / "bad").write_bytes(content)
        refused = run("restore", "bad", cwd=tmp_path)
        assert (refused.returncode, cause in refused.stderr) == (2, True)
    assert run("restore", file, cwd=tmp_path).stdout == "Restored 20 lines.\n"
    fewer = run("restore", file, "--db", "fewer.db", "--without", "line-1?", cwd=tmp_path)
    assert fewer.stdout == "Restored 10 lines.\n"
    assert "already holds lines" in run("restore", file, cwd=tmp_path).stderr
    assert "already exists" in run("backup", file, cwd=tmp_path).stderr
    assert "cannot read" in run("backup", "new", "--db", "absent.db", cwd=tmp_path).stderr
