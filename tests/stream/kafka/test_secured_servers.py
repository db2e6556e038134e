import pytest

from tests.harness import plant_data
from tests.harness.worker import Worker, run
from tests.servers.kafka import SecuredKafka
from tests.servers.process import wait_until
from tests.servers.redis import SecuredRedis

# The rights that the operations page asks for.
RIGHTS = "~defectwatch:* +@read +@write +@scripting +@transaction +@connection +info -flushall"


@pytest.fixture(scope="module")
def servers():
    with SecuredKafka() as kafka, SecuredRedis(permissions=RIGHTS) as redis:
        env = {
            "DEFECTWATCH_KAFKA": kafka.secure_address,
            "DEFECTWATCH_KAFKA_SECURITY_PROTOCOL": "SASL_SSL",
            "DEFECTWATCH_KAFKA_CA_FILE": str(kafka.ca_file),
            "DEFECTWATCH_KAFKA_USERNAME": kafka.username,
            "DEFECTWATCH_KAFKA_PASSWORD": kafka.password,
            "DEFECTWATCH_REDIS": redis.url,
        }
        yield kafka, redis, env


def test_tls_with_sasl_and_acl_and_no_secret_shows(servers):
    kafka, redis, env = servers
    events = plant_data.make_events(3000)
    with Worker(plant_data.LIMITS, env=env) as worker:
        worker.send(events)
        wait_until(lambda: worker.events == len(events), "the events")
        assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals(events)
        wait_until(lambda: worker.metric("defectwatch_outbox_entries") == 0, "publishing")
        doctor = run("doctor", env=env)
        assert doctor.returncode == 0, doctor.stdout
        redis.kill()
        worker.wait_for_log("held up")
        shown = [worker.get(path).data.decode() for path in ("/readyz", "/api/lines", "/metrics")]
        redis.start()
        for text in (*shown, worker.log, doctor.stdout):
            assert kafka.password not in text
            assert redis.password not in text


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("DEFECTWATCH_KAFKA_PASSWORD", "Authentication failed"), ("DEFECTWATCH_REDIS", "refused us")],
)
def test_a_wrong_password_is_named_but_not_shown(servers, variable, cause):
    kafka, redis, env = servers
    wrong = env[variable].replace(kafka.password, "hunter2").replace(redis.password, "hunter2")
    refused = run("serve", "--port", 0, env=env | {variable: wrong})
    assert refused.returncode == 2
    assert cause in refused.stderr
    assert "hunter2" not in refused.stderr
