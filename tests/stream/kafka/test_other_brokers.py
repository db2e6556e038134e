"""Brokers that others run: with rights, policies and logins of their own, or old."""

import base64
import gc
import json
import sys
import threading
import time
import tomllib
import uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import pytest
import redis
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
)
from kafka import KafkaAdminClient

from defectwatch.errors import DefectwatchError, SettingsError
from defectwatch.settings.kafka import KafkaSettings
from defectwatch.settings.load import load_settings, parse_settings
from stream.kafka import clients
from stream.kafka.cluster import Cluster
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.worker import Worker, run
from tests.servers.kafka import ManagedKafka, OldKafka, ZooKeeper
from tests.servers.process import HOST, wait_until

EVENTS = plant_data.make_events(3000)


@pytest.fixture(scope="module")
def broker():
    with ManagedKafka() as broker:
        yield broker


class Plant:
    """A topic that is there already, and the rights that the operations page asks for."""

    def __init__(self, broker, redis_url):
        self.name = f"ours-{uuid.uuid4().hex[:8]}"
        self.topic = f"theirs-{self.name}"
        self.owner = Cluster(broker.address, KafkaSettings())
        self.owner.create(self.topic, 4, {})
        rights = [
            ("topic", self.topic, "LITERAL", ["READ"]),
            ("topic", f"{self.name}.", "PREFIXED", ["READ", "WRITE", "CREATE", "DESCRIBE_CONFIGS"]),
            ("group", self.name, "LITERAL", ["READ"]),
            ("transactional_id", f"{self.name}.", "PREFIXED", ["WRITE"]),
        ]
        user, allow = f"User:{broker.username}", AclPermissionType.ALLOW
        acls = [
            AclBinding(kind, name, ResourcePatternType[match], user, "*", AclOperation[each], allow)
            for kind, name, match, operations in rights
            for each in operations
        ]
        admin = AdminClient({"bootstrap.servers": broker.address})
        for created in admin.create_acls(acls).values():
            created.result()
        self.producer = clients.producer(broker.address, KafkaSettings())
        self.env = {
            "DEFECTWATCH_DEPLOYMENT": self.name,
            "DEFECTWATCH_REDIS": redis_url,
            "DEFECTWATCH_KAFKA": broker.secure_address,
            "DEFECTWATCH_KAFKA_TOPIC": self.topic,
            "DEFECTWATCH_KAFKA_SECURITY_PROTOCOL": "SASL_SSL",
            "DEFECTWATCH_KAFKA_CA_FILE": str(broker.ca_file),
        }

    def produce(self, events):
        for event in events:
            self.producer.produce(self.topic, json.dumps(event), event["line"])
        self.producer.flush()


@pytest.fixture
def plant(broker, redis_url):
    return Plant(broker, redis_url)


def test_the_documented_rights_do_for_everything_under_a_size_policy(broker, plant, tmp_path):
    env = plant.env | {
        "DEFECTWATCH_KAFKA_USERNAME": broker.username,
        "DEFECTWATCH_KAFKA_PASSWORD": broker.password,
    }
    (tmp_path / "more.jsonl").write_text('{"line": "a", "result": "pass"}\n')

    def command(*arguments):
        done = run(*arguments, env=env, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    plant.produce([{"line": "a", "result": "fail"}] * 30 + [{"line": "a", "result": "?"}])
    with Worker(plant_data.LIMITS, env=env) as worker:
        rejected = plant.owner.configs(f"{plant.name}.rejected")
        assert rejected["max.message.bytes"] == str(8 * 2**20)
        alert, *_ = wait_until(lambda: worker.json("/api/alerts?open=true"), "an alert")
        assert worker.post(f"/api/alerts/{alert['id']}/ack", {"by": "QA"}).status == 200
        assert worker.post("/api/lines/a/reset").status == 200
        worker.send({"line": "a", "result": "pass"})
        command("send", "more.jsonl")

        def is_counted():
            return plant_data.totals_of(worker.json("/api/lines")) == {"a": (32, 0, 2)}

        wait_until(is_counted, "the post and the file")
        wait_until(lambda: '"?"' in command("rejects"), "the reject")
        assert command("preview", "--topic", plant.topic)
        assert f"may not see whether {plant.topic} is compacted" in command("doctor")

        client = redis.Redis.from_url(env["DEFECTWATCH_REDIS"])
        client.delete(*client.keys(f"{plant.name}:*"))
        worker.wait_for_log("rebuilt from the topic")
        wait_until(is_counted, "the rebuild")
        assert "held up" not in worker.log
    ends = plant.owner.ends(plant.owner.describe([plant.topic]))
    assert sum(end.offset for end in ends.values()) == 31

    refused = run("serve", "--port", 0, env=env | {"DEFECTWATCH_KAFKA_TOPIC": "not-allowed"})
    assert refused.returncode == 2
    assert "the topic not-allowed is missing, or we may not read it" in refused.stderr


def unsigned_token(subject):
    parts = [{"alg": "none"}, {"sub": subject, "exp": int(time.time()) + 600}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts]
    return b".".join(part.rstrip(b"=") for part in encoded).decode() + "."


@pytest.fixture
def token_endpoint(broker):
    """A stand-in for an identity provider."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            is_known = self.headers["Authorization"].split()[1] == "d2F0Y2g6aHVudGVyMg=="
            self.send_response(200 if is_known else 401)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": unsigned_token(broker.username)}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://{HOST}:{server.server_port}/token"
        server.shutdown()


@pytest.mark.parametrize("way", ["properties", "token_command"])
def test_oauth_and_other_client_properties(broker, plant, token_endpoint, way):
    login = {
        "token_command": f'token_command = "echo {unsigned_token(broker.username)}"',
        "properties": f"""
            properties.sasl.oauthbearer.method = "oidc"
            properties.sasl.oauthbearer.client.id = "watch"
            properties.sasl.oauthbearer.token.endpoint.url = "{token_endpoint}"
            properties."sasl.oauthbearer.client.secret" = "hunter2"
        """,
    }
    settings = f"""
        [kafka]
        sasl_mechanism = "OAUTHBEARER"
        properties."socket.keepalive.enable" = true
        properties."session.timeout.ms" = 30000
        properties."compression.type" = "zstd"
        {login[way]}
    """
    plant.produce(EVENTS[:2000])
    with Worker(settings, env=plant.env | {"no_proxy": "*"}) as worker:
        worker.send(EVENTS[2000:])
        wait_until(lambda: worker.events == len(EVENTS), "the events")
        wait_until(lambda: worker.metric("defectwatch_outbox_entries") == 0, "publishing")
        assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals(EVENTS)
        assert "hunter2" not in worker.log
        assert "WARNING" not in worker.log


@pytest.mark.parametrize("name", ["acks", "isolation.level", "topic.auto.offset.reset", "group.id"])
def test_a_property_that_would_break_a_guarantee_is_refused(name):
    with pytest.raises(SettingsError, match=f"`{name}` cannot be set, as"):
        parse_settings(tomllib.loads(f'kafka.properties.{name} = "1"'))


def test_properties_from_the_environment_and_ones_that_the_client_refuses(monkeypatch, broker):
    monkeypatch.setenv("DEFECTWATCH_KAFKA_PROPERTIES", "client.rack = a=b\nno.such=1\n")
    kafka = load_settings().kafka
    assert kafka.client_properties == {"client.rack": "a=b", "no.such": "1"}
    with pytest.raises(DefectwatchError, match=r"No such configuration property: \"no\.such\""):
        Cluster(broker.address, kafka)


def test_a_token_command_that_fails_is_named_but_not_shown(plant):
    env = plant.env | {
        "DEFECTWATCH_KAFKA_SASL_MECHANISM": "OAUTHBEARER",
        "DEFECTWATCH_KAFKA_TOKEN_COMMAND": "false hunter2",
    }
    refused = run("serve", "--port", 0, env=env)
    assert (refused.returncode, "token_command" in refused.stderr) == (2, True), refused.stderr
    assert "hunter2" not in refused.stderr
    assert "Traceback" not in refused.stderr


def test_asking_for_topic_ids_leaks_nothing_and_gives_the_ids_that_format_1_stored(plant, broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        (expected,) = admin.describe_topics([plant.topic])
    blocks = []
    for _ in range(5):
        for _ in range(500):
            assert plant.owner.describe([plant.topic])[plant.topic].id == str(expected["topic_id"])
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    # A leak shows in every round, and what other tests' threads allocate only in some.
    assert min(after - before for before, after in pairwise(blocks)) < 250


def test_a_broker_without_topic_ids(redis_url, tmp_path):
    with (
        ZooKeeper() as zookeeper,
        OldKafka(zookeeper) as old,
        Deployment(old.address, redis_url) as deployment,
    ):
        worker = deployment.worker()
        deployment.produce(EVENTS[:2000])
        deployment.wait_until_counted()
        worker.stop()
        worker.start()
        worker.send(EVENTS[2000:])
        deployment.sent = EVENTS
        deployment.assert_exact()
        (tmp_path / "plant.toml").write_text(deployment.toml)
        servers = ("--kafka", old.address, "--redis", redis_url)
        doctor = run("doctor", "--config", tmp_path / "plant.toml", *servers)
        assert (doctor.returncode, "no topic ids" in doctor.stdout) == (0, True)
