"""What a worker is plugged into: its inputs and its output, which are chosen apart."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from stream.kafka.cluster import Cluster
from stream.kafka.topics import create_missing
from stream.publish.archiver import Archiver, QueueArchiver
from stream.publish.audit import Audit
from stream.publish.output import Output
from stream.publish.publisher import Publisher
from stream.publish.sink import Sink, TopicSink
from stream.publish.tallies_topic import TalliesPublisher, TopicArchiver
from stream.sources.http import HttpSource
from stream.sources.intake import Intake
from stream.sources.kafka.forwarder import Forwarder
from stream.sources.kafka.source import KafkaSource
from stream.sources.kafka.watch import Watch
from stream.sources.readers import Readers
from stream.sources.source import Source
from stream.worker import Worker


class Inputs(NamedTuple):
    sources: Sequence[Source[Any]]
    intake: Intake  # takes posts, resets and acknowledgements into one of the sources
    watch: Watch | None = None


class Outputs(NamedTuple):
    sink: Sink
    archiver: Archiver
    publisher: Publisher | None = None
    audit: Audit | None = None
    tallies: TalliesPublisher | None = None


def from_http(worker: Worker) -> Inputs:
    source = HttpSource(Readers(worker.settings), worker.settings.service.id_window)
    return Inputs([source], source)


def to_store(worker: Worker) -> Outputs:
    return Outputs(Sink(worker.settings), QueueArchiver(worker))


def connect_kafka(worker: Worker, bootstrap: str) -> Cluster:
    cluster = Cluster(bootstrap, worker.settings.kafka)
    create_missing(bootstrap, worker.settings, cluster)
    return cluster


def from_topics(worker: Worker, cluster: Cluster, accept_loss: bool) -> Inputs:
    readers = Readers(worker.settings)
    watch = Watch(worker, cluster)
    forwarder = Forwarder(
        cluster,
        worker.settings,
        readers,
        can_wait=lambda: watch.is_reachable and not worker.health.stopping.is_set(),
    )
    return Inputs([KafkaSource(worker, cluster, readers, watch, accept_loss)], forwarder, watch)


def to_topics(worker: Worker, cluster: Cluster) -> Outputs:
    sink = TopicSink(worker.settings)
    publisher = Publisher(worker, Output(cluster.bootstrap, worker.settings))
    audit = Audit(worker, cluster, sink, lambda: publisher.is_leading)
    tallies = TalliesPublisher(worker, cluster)
    return Outputs(sink, TopicArchiver(worker, cluster, tallies), publisher, audit, tallies)
