import json
import os
import signal

import pytest
from kafka import TopicPartition

from state import keys
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.worker import run
from tests.servers.process import wait_until
from tests.servers.redis import LocalRedis, RedisWithSentinel

EVENTS = plant_data.make_events(20_000)


@pytest.fixture
def redis():
    with LocalRedis() as server:
        yield server


def test_redis_restarted_unreachable_and_out_of_memory(kafka, redis):
    with Deployment(kafka, redis.url) as deployment:
        worker = deployment.worker()
        deployment.produce(EVENTS[:5000])

        redis.kill()
        deployment.produce(EVENTS[5000:10_000])
        wait_until(lambda: worker.get("/readyz").status == 503, "the worker to say so")
        assert worker.get("/api/lines").status == 503
        assert worker.metric("defectwatch_store_up") == 0
        redis.start()
        deployment.wait_until_counted()

        os.kill(redis.pid, signal.SIGSTOP)
        deployment.produce(EVENTS[10_000:15_000])
        wait_until(lambda: worker.get("/readyz").status == 503, "the worker to time out")
        os.kill(redis.pid, signal.SIGCONT)
        deployment.wait_until_counted()

        redis.client().config_set("maxmemory", 1)
        deployment.produce(EVENTS[15_000:])
        worker.wait_for_log("maxmemory")
        assert deployment.counted() == 15_000
        redis.client().config_set("maxmemory", 0)
        deployment.assert_exact()
        wait_until(worker.is_ready, "the worker to be ready again")


def test_a_failover_to_a_replica_that_lacks_the_last_writes(kafka):
    with RedisWithSentinel() as redis:
        url = f"redis+sentinel://{redis.sentinel.address}/{redis.service}"
        with Deployment(kafka, url) as deployment:
            deployment.worker()
            deployment.produce(EVENTS[:10_000])
            deployment.settle()
            primary, replica = redis.primary.client(), redis.replica.client()
            offsets = f"{deployment.name}:offsets"
            wait_until(lambda: replica.hgetall(offsets) == primary.hgetall(offsets), "the replica")
            # With a wrong password the replica cannot connect again, and falls behind.
            replica.config_set("masterauth", "wrong")
            primary.client_kill_filter(_type="replica")
            deployment.produce(EVENTS[10_000:])
            deployment.settle()
            assert replica.hgetall(offsets) != primary.hgetall(offsets)
            redis.fail_over()
            deployment.assert_exact()


def test_a_lost_alert_that_the_events_do_not_raise_again_is_withdrawn(kafka, redis):
    with Deployment(kafka, redis.url, '[defaults]\nsilent_after = "1s"') as deployment:
        worker = deployment.worker()
        deployment.produce([{"line": "a", "result": "pass"}])
        wait_until(lambda: plant_data.left_firing(deployment.published("alerts")), "silence")
        worker.stop()
        redis.client().flushall()
        deployment.configure("")
        deployment.worker()
        with deployment.producer() as producer:
            theirs = deployment.published("alerts")[0] | {"id": "x", "episode": "x", "line": "b"}
            headers = [("deployment", b"another")]
            producer.send(f"{deployment.name}.alerts", json.dumps(theirs).encode(), headers=headers)
        wait_until(lambda: deployment.published("alerts")[-1]["state"] == "resolved", "withdrawal")
        assert plant_data.left_firing(deployment.published("alerts")) == {("b", "silent")}
        fired, *_, withdrawn = deployment.published("alerts")
        assert (withdrawn["episode"], withdrawn["state"]) == (fired["id"], "resolved")
        assert "withdrawn" in withdrawn["message"]


def test_emptied_redis_is_rebuilt_while_the_topic_holds_everything_and_else_stops(kafka, redis):
    with Deployment(kafka, redis.url, partitions=1) as deployment:
        worker = deployment.worker()
        deployment.produce(EVENTS[:10_000])
        deployment.settle()
        redis.client().flushall()
        deployment.assert_exact()

        with deployment.admin() as admin:
            admin.delete_records({TopicPartition(deployment.topic, 0): 4000})
        wait_until(lambda: deployment.offsets_in_kafka(), "Kafka's copy of the offsets")
        redis.client().flushall()
        assert worker.process.wait(60) == 2
        assert "Redis has lost its state, and Kafka no longer holds offsets 0 to 3999" in worker.log
        assert "--accept-loss" in worker.log
        assert not deployment.store.queue_length(keys.OUTBOX)

        deployment.worker("--accept-loss")
        deployment.sent, deployment.archived = EVENTS[4000:10_000], EVENTS[:10_000]
        deployment.assert_exact(same_alerts=False)


def test_a_redis_that_may_evict_our_keys_is_refused(kafka):
    with LocalRedis({"maxmemory-policy": "allkeys-lru"}) as redis:
        refused = run("serve", "--kafka", kafka, "--redis", redis.url, "--port", 0)
        assert refused.returncode == 2
        assert "allkeys-lru" in refused.stderr
        assert "noeviction" in refused.stderr
        assert redis.client().dbsize() == 0
