import json

from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
)
from kafka import TopicPartition

from state import keys
from stream.kafka.cluster import Cluster
from stream.kafka.topics import create_missing
from stream.publish.sink import MAX_OUTBOX_ENTRIES
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.servers.kafka import LocalKafka
from tests.servers.process import wait_until

EVENTS = plant_data.make_events(20_000)


def set_configs(kafka, topic, configs):
    entries = [
        ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
        for key, value in configs.items()
    ]
    admin = AdminClient({"bootstrap.servers": kafka})
    resource = ConfigResource("topic", topic, incremental_configs=entries)
    admin.incremental_alter_configs([resource])[resource].result()


def delete_topic(deployment, topic):
    with deployment.admin() as admin:
        admin.delete_topics([topic])
    cluster = Cluster(deployment.kafka, deployment.settings.kafka)
    wait_until(lambda: topic not in cluster.existing(), "the topic to go")


def test_the_broker_is_killed_and_comes_back(redis_url):
    with LocalKafka() as broker, Deployment(broker.address, redis_url) as deployment:
        worker = deployment.worker()
        deployment.produce(EVENTS[:10_000])
        broker.kill()
        wait_until(lambda: worker.get("/readyz").status == 503, "the worker to say so")
        assert worker.post("/api/events", EVENTS[0]).status == 503
        assert worker.get("/api/lines").status == 200
        broker.start()
        deployment.produce(EVENTS[10_000:])
        deployment.assert_exact()
        wait_until(worker.is_ready, "the worker to be ready again")


def test_intake_waits_while_an_output_topic_is_unavailable(deployment):
    worker = deployment.worker()
    rejected = f"{deployment.name}.rejected"
    delete_topic(deployment, rejected)
    # Each of these fills an outbox entry.
    junk = [b"\x01" * 22_000] * (MAX_OUTBOX_ENTRIES + 10)
    with deployment.producer() as producer:
        for value in junk:
            producer.send(deployment.topic, value, partition=0)
    worker.wait_for_log("the outbox is full")
    waiting = deployment.store.queue_length(keys.OUTBOX)
    deployment.produce(EVENTS)
    wait_until(lambda: json.loads(worker.get("/readyz").data)["lag"] >= len(EVENTS), "lag to show")
    assert deployment.store.queue_length(keys.OUTBOX) == waiting
    assert deployment.counted() == 0

    create_missing(deployment.kafka, deployment.settings)
    deployment.assert_exact()
    assert len({reject["id"] for reject in deployment.published("rejected")}) == len(junk)


def test_a_reject_too_large_for_its_topic_does_not_block_the_outbox(deployment):
    set_configs(deployment.kafka, f"{deployment.name}.rejected", {"max.message.bytes": "600000"})
    with deployment.producer() as producer:
        producer.send(deployment.topic, b"x" * 900_000, partition=0)
    deployment.produce(EVENTS[:5000])
    deployment.worker()
    deployment.assert_exact()
    (reject,) = deployment.published("rejected")
    assert "still at its position" in reject["reason"]


def test_aborted_transactions_are_not_counted_and_leave_no_lag(deployment):
    worker = deployment.worker()
    with deployment.producer(transactional_id=deployment.name) as producer:
        producer.init_transactions()
        for start in range(0, 8000, 2000):
            producer.begin_transaction()
            deployment.write(producer, EVENTS[start : start + 1000])
            producer.commit_transaction()
            deployment.sent += EVENTS[start : start + 1000]
            producer.begin_transaction()
            deployment.write(producer, EVENTS[start + 1000 : start + 2000])
            producer.abort_transaction()
    deployment.assert_exact()
    wait_until(
        lambda: sum(deployment.offsets_in_kafka().values()) > 8000, "the markers to be passed"
    )
    wait_until(lambda: worker.json("/readyz")["lag"] == 0, "no lag")


def test_a_compacted_topic_is_read_across_its_gaps(redis_url):
    with (
        LocalKafka({"log.cleaner.backoff.ms": 200}) as broker,
        Deployment(broker.address, redis_url, partitions=1) as deployment,
    ):
        compact = {
            "cleanup.policy": "compact",
            "segment.ms": "100",
            "min.cleanable.dirty.ratio": "0",
        }
        set_configs(broker.address, deployment.topic, compact)
        with deployment.producer() as producer:
            for index, event in enumerate(EVENTS[:6000]):
                key = b"same" if index % 3 else str(index).encode()
                producer.send(deployment.topic, json.dumps(event).encode(), key=key)

            def is_compacted():
                producer.send(deployment.topic, None, key=b"roll the segment").get()
                values = [m.value for m in deployment.messages(deployment.topic) if m.value]
                deployment.sent = list(map(json.loads, values))
                return len(values) == 2001

            wait_until(is_compacted, "compaction")
        deployment.worker()
        deployment.assert_exact()


def test_added_partitions_are_read(deployment):
    deployment.worker()
    deployment.produce(EVENTS[:10_000])
    admin = AdminClient({"bootstrap.servers": deployment.kafka})
    admin.create_partitions([NewPartitions(deployment.topic, 13)])[deployment.topic].result()
    last = f"{deployment.topic}:12"
    wait_until(lambda: last in deployment.store.offsets(), "the new partitions to be assigned")
    deployment.produce(EVENTS[10_000:])
    deployment.assert_exact()


def test_a_topic_made_again_is_read_from_its_start(deployment):
    worker = deployment.worker()
    deployment.produce(EVENTS[:5000])
    deployment.wait_until_counted()
    delete_topic(deployment, deployment.topic)
    create_missing(deployment.kafka, deployment.settings)
    # More than before, so that the old offsets exist in the new topic too.
    deployment.produce(EVENTS[5000:])
    deployment.assert_exact()
    assert "was deleted and made again" in worker.log


def test_offsets_lost_to_retention_are_never_skipped_silently(kafka, redis_url):
    with Deployment(kafka, redis_url, partitions=1) as deployment:
        worker = deployment.worker()
        deployment.produce(EVENTS[:1000])
        deployment.wait_until_counted()
        worker.stop()
        deployment.produce(EVENTS[1000:6000])
        with deployment.admin() as admin:
            admin.delete_records({TopicPartition(deployment.topic, 0): 3000})

        refusing = deployment.worker(waits=False)
        assert refusing.process.wait(60) == 2
        assert "offsets 1000 to 2999 were deleted before they were counted" in refusing.log
        assert deployment.counted() == 1000

        deployment.worker("--accept-loss")
        deployment.sent = EVENTS[:1000] + EVENTS[3000:6000]
        deployment.assert_exact()
