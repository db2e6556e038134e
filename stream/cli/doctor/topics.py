"""Checks that Kafka answers, and that its topics keep what the deployment needs."""

import math
from collections.abc import Generator, Iterator

from confluent_kafka import KafkaException

from defectwatch.errors import DefectwatchError
from defectwatch.settings.load import Settings
from stream.cli.doctor.finding import Finding
from stream.kafka.cluster import Cluster
from stream.kafka.topics import input_topics, longest_retention_ms, wanted_topics


def check_topics(bootstrap: str, settings: Settings) -> Generator[Finding, None, Cluster | None]:
    """Returns the cluster if it has all the topics."""
    try:
        cluster = Cluster(bootstrap, settings.kafka)
        missing = wanted_topics(settings).keys() - cluster.existing()
        present = sorted(wanted_topics(settings).keys() - missing)
        findings = list(_compaction(cluster, settings, present))
        findings += [] if missing else _what_a_rebuild_needs(cluster, settings)
    except (KafkaException, DefectwatchError) as error:
        cause = error.args[0].str() if isinstance(error, KafkaException) else error
        remedy = "Start Kafka, or check --kafka and the security settings under [kafka]."
        yield Finding("kafka", "fault", f"cannot reach {bootstrap}: {cause}", remedy)
        return None
    yield Finding("kafka", "ok", f"{bootstrap} answers")
    yield from findings
    if missing:
        found = f"missing: {', '.join(sorted(missing))}"
        yield Finding("topics", "warning", found, "Start a worker, which makes them.")
        return None
    yield Finding("topics", "ok", "all exist")
    return cluster


def _compaction(cluster: Cluster, settings: Settings, topics: list[str]) -> Iterator[Finding]:
    should_be = {
        settings.kafka.estimates_topic: "an idle line's estimate",
        settings.kafka.places_topic: "the place of an old reset",
    }
    for topic in topics:
        is_compacted = cluster.is_compacted(topic)
        if is_compacted is None:
            found = f"we may not see whether {topic} is compacted"
            yield Finding("topics", "warning", found, "Ask its owner, or grant DescribeConfigs.")
        elif is_compacted and topic not in should_be:
            found = f"{topic} is compacted, which deletes all but each key's last record"
            yield Finding("topics", "fault", found, "Set its cleanup.policy to delete.")
        elif topic in should_be and not is_compacted:
            found = f"{topic} is not compacted, so {should_be[topic]} will expire"
            yield Finding("topics", "warning", found, "Set its cleanup.policy to compact.")


def _what_a_rebuild_needs(cluster: Cluster, settings: Settings) -> Iterator[Finding]:
    inputs, posts = input_topics(settings), settings.kafka.posts_topic
    if not all(topic.id for topic in cluster.describe(inputs).values()):
        found = "the broker has no topic ids, so a topic that is made again may go unnoticed"
        remedy = "Give a new input topic a new name, or upgrade to Kafka 2.8."
        yield Finding("topics", "warning", found, remedy)
    needed_ms, kept_ms = (longest_retention_ms(cluster, each) for each in (inputs, [posts]))
    if needed_ms and kept_ms and 0 < kept_ms < (math.inf if needed_ms < 0 else needed_ms):
        found = f"{posts} expires before the input topics, which shortens the time to rebuild in"
        yield Finding("topics", "warning", found, f"Set its retention.ms to {needed_ms}.")
