from stream.cli.doctor.examine import examine
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.worker import run
from tests.servers.process import HOST, free_port
from tests.servers.redis import LocalRedis


def troubles(tmp_path, settings, kafka=None, redis=None):
    (tmp_path / "settings.toml").write_text(settings)
    findings = list(examine(tmp_path / "settings.toml", None, kafka, redis, tmp_path / "state.db"))
    assert all(finding.remedy for finding in findings if finding.level != "ok")
    return {(f.check, f.level): f.found for f in findings if f.level != "ok"}


def test_settings_and_the_embedded_store(tmp_path):
    assert troubles(tmp_path, plant_data.LIMITS) == {}
    assert "no line has a limit" in troubles(tmp_path, "")["settings", "warning"]
    assert "`limt`" in troubles(tmp_path, "defaults.limt = 1")["settings", "fault"]
    (tmp_path / "state.db").write_text("not a database" * 100)
    command = run("doctor", "--db", "state.db", cwd=tmp_path)
    assert (command.returncode, "restore a backup" in command.stdout) == (1, True)


def test_servers_that_do_not_answer(tmp_path):
    nobody = f"{HOST}:{free_port()}"
    found = troubles(tmp_path, plant_data.LIMITS, nobody, f"redis://{nobody}")
    assert found.keys() == {("kafka", "fault"), ("redis", "fault")}
    assert "refused" in found["kafka", "fault"]


def test_redis_that_would_forget_and_missing_topics(tmp_path, kafka):
    settings = plant_data.LIMITS + '[service]\ndeployment = "never-started"'
    with LocalRedis({"appendonly": "no"}) as redis:
        found = troubles(tmp_path, settings, kafka, redis.url)
        assert found.keys() == {("persistence", "warning"), ("topics", "warning")}
        assert run("doctor", "--kafka", kafka, "--redis", redis.url).returncode == 0
        redis.client().config_set("maxmemory-policy", "allkeys-lfu")
        assert "noeviction" in troubles(tmp_path, settings, kafka, redis.url)["redis", "fault"]
        assert redis.client().dbsize() == 0


def test_lag_that_nobody_works_on_and_then_a_healthy_deployment(tmp_path, kafka, redis_url):
    with Deployment(kafka, redis_url) as deployment:
        deployment.produce(plant_data.make_events(100))
        assert troubles(tmp_path, deployment.toml, kafka, redis_url) == {
            ("lag", "fault"): "100 events wait, and none is being counted"
        }
        deployment.worker()
        deployment.settle()
        assert troubles(tmp_path, deployment.toml, kafka, redis_url) == {}
