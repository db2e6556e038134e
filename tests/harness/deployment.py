"""A deployment on real Kafka and Redis, fed and read by kafka-python as an independent client."""

import json
import tomllib
import uuid
from contextlib import ExitStack, closing, suppress

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from defectwatch.settings.load import parse_settings
from state import keys
from state.redis_store import RedisStore
from state.store import StoreUnavailableError
from stream.kafka.cluster import Cluster
from stream.kafka.posts import Poster
from stream.kafka.topics import create_missing
from stream.view import View
from tests.harness import archive, plant_data
from tests.harness.worker import Worker
from tests.servers.process import wait_until


class Deployment(ExitStack):
    def __init__(self, kafka, redis_url, settings=plant_data.LIMITS, topic=None, partitions=8):
        super().__init__()
        self.kafka, self.redis_url = kafka, redis_url
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        self.topic = topic or f"{self.name}.inspections"
        self._tables = (
            f'[service]\ndeployment = "{self.name}"\n'
            f'[kafka]\ntopic = "{self.topic}"\npartitions = {partitions}\n'
        )
        self.configure(settings)
        create_missing(kafka, self.settings)
        self.store = self.enter_context(closing(RedisStore(redis_url, self.name)))
        self.workers = []
        self.sent = []
        self.archived = None  # where that is not what the store has

    def configure(self, settings):
        """For workers started from now on."""
        self.toml = f"{settings}\n{self._tables}"
        self.settings = parse_settings(tomllib.loads(self.toml))

    def __exit__(self, kind, error, traceback):
        for worker in self.workers if error else ():
            error.add_note(f"A worker's log ends:\n{worker.log_without_alerts}")
        return super().__exit__(kind, error, traceback)

    def worker(self, *arguments, **options):
        servers = ("--kafka", self.kafka, "--redis", self.redis_url)
        worker = self.enter_context(Worker(self.toml, *servers, *arguments, **options))
        self.workers.append(worker)
        return worker

    def two_workers(self):
        """Both have partitions when this returns."""
        workers = [self.worker(waits=False) for _ in range(2)]

        def shares(worker):
            readings = [line for line in worker.log.splitlines() if "INFO reading" in line]
            return readings and readings[-1].count(",") == 3

        wait_until(lambda: all(map(shares, workers)), "the workers to share the partitions")
        return workers

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.kafka))

    def producer(self, **options):
        options = {"linger_ms": 20, "batch_size": 2**18, "max_request_size": 2**23} | options
        return closing(KafkaProducer(bootstrap_servers=self.kafka, **options))

    def produce(self, events, keyed=True):
        with self.producer() as producer:
            self.write(producer, events, keyed)
        self.sent += events

    def poster(self):
        return Poster(Cluster(self.kafka, self.settings.kafka), self.settings, 30)

    def post(self, poster, events):
        """As a worker does with what it is sent."""
        values = [json.dumps(event).encode() for event in events]
        poster.post_events(self.topic, values, [event["line"].encode() for event in events])
        self.sent += events

    def write(self, producer, events, keyed=True):
        failures = []
        for index, event in enumerate(events):
            where = {"key": event["line"].encode()} if keyed else {"partition": index % 8}
            producer.send(self.topic, json.dumps(event).encode(), **where).add_errback(
                failures.append
            )
        producer.flush()
        assert not failures

    def messages(self, topic):
        """All committed messages of a topic."""
        consumer = KafkaConsumer(
            bootstrap_servers=self.kafka,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            fetch_max_wait_ms=50,
        )
        with closing(consumer):
            partitions = [TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            ends, found = consumer.end_offsets(partitions), []
            while any(consumer.position(p) < ends[p] for p in partitions):
                for messages in consumer.poll(100).values():
                    found += messages
        return found

    def published(self, kind):
        return [json.loads(message.value) for message in self.messages(f"{self.name}.{kind}")]

    def empty_store(self):
        client = self.store._redis
        client.delete(*client.keys(f"{self.name}:*"))

    def offsets_in_kafka(self):
        """What lag tools see."""
        return Cluster(self.kafka, self.settings.kafka).group_offsets(self.name)

    def counted(self):
        """The number of events in the store, or -1 while it is down."""
        try:
            return sum(view.estimate.seq for view in View(self.store).all())
        except StoreUnavailableError:
            return -1

    def wait_until_counted(self, timeout_s=90):
        wait_until(lambda: self.counted() >= len(self.sent), "all events to be counted", timeout_s)

    def settle(self):
        self.wait_until_counted()
        wait_until(
            lambda: not (self.store.queue_length(keys.OUTBOX) or self.store.marks()),
            "everything to be published",
        )

    def assert_archives_exact(self):
        """Each running worker has built its own."""
        events = self.archived or self.sent
        seen = dict if all("ts" in event for event in events) else archive.timeless
        expected = seen(archive.expected(events))

        def held_by(worker):
            return seen(archive.held_by(worker) or {})

        for worker in self.workers:
            if worker.process.poll() is None and "--archive" not in worker.arguments:
                with suppress(TimeoutError):
                    wait_until(lambda w=worker: held_by(w) == expected, "the archive", 40)
                assert held_by(worker) == expected

    def assert_exact(self, same_alerts=True):
        """The promise: exact counts, replay's alerts, and nothing stale left last on a topic."""
        self.settle()
        self.assert_archives_exact()
        estimates = self.published("estimates")
        assert plant_data.totals_of(estimates) == plant_data.totals(self.sent)
        assert self.counted() == len(self.sent)
        last = {estimate["line"]: estimate for estimate in estimates}
        firing = {(line, rule) for line, estimate in last.items() for rule in estimate["firing"]}
        wait_until(
            lambda: plant_data.left_firing(self.published("alerts")) == firing,
            "no alert to be left firing that its line has not open",
            30,
        )
        if same_alerts:
            expected = plant_data.replayed(self.sent, self.settings)
            assert expected
            alerts = [a for a in self.published("alerts") if a["type"] == "alert"]
            assert plant_data.by_line(alerts) == plant_data.by_line(expected)
