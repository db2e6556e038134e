"""Decides where to go on reading a partition. It never skips events without being told to."""

import logging
from collections.abc import Mapping, Sequence

from defectwatch.errors import DefectwatchError
from defectwatch.settings.kafka import KafkaSettings
from stream.kafka.cluster import Cluster
from stream.kafka.offsets import Partition, Position, posts_mark

_log = logging.getLogger(__name__)


class EventsLostError(DefectwatchError):
    """Exact counts can no longer be had from the store and the topic."""


def resume_positions(
    cluster: Cluster,
    kafka: KafkaSettings,
    partitions: Sequence[Partition],
    stored: Mapping[str, bytes],
    accept_loss: bool,
) -> dict[str, Position]:
    """In each of these partitions, and in the posts for each, by the name that the store has."""
    posts = Partition(kafka.posts_topic, 0)
    parts = {str(p): p for p in partitions} | {posts_mark(posts, p): posts for p in partitions}
    topics = cluster.describe(sorted({partition.topic for partition in parts.values()}))
    firsts = cluster.first_offsets([*partitions, posts])
    ends = cluster.end_offsets([*partitions, posts], committed=False)
    # Kafka's copy of the offsets tells an emptied store from a new deployment.
    counted_before = cluster.group_offsets(kafka.group) if parts.keys() - stored.keys() else {}
    if any(name.startswith(posts_mark(posts, "")) for name in stored):
        counted_before.pop(posts, None)  # then a partition with no mark in the posts is a new one
    positions, losses = {}, []
    for name, partition in parts.items():
        topic_id, first, end = topics[partition.topic].id, firsts[partition], ends[partition]
        position = Position.decode(stored.get(name))
        if position is None:
            position = Position(topic_id, first)
            if counted_before.pop(partition, 0) > 0:
                losses += _rebuild_losses(cluster, partition, first)
        elif not position.is_in(topic_id):
            _log.warning(
                "%s was deleted and made again: reading it from its start. Whatever the old one "
                "held from offset %d on was not counted",
                partition,
                position.offset,
            )
            position = Position(topic_id, 0)
        if position.offset < first:
            losses.append(
                f"{partition}: offsets {position.offset} to {first - 1} were deleted before they "
                "were counted"
            )
        elif position.offset > end:
            losses.append(
                f"{partition}: counted up to offset {position.offset} but now ends at {end}, "
                "so Kafka has lost records"
            )
        positions[name] = Position(topic_id, min(max(position.offset, first), end))
    losses = list(dict.fromkeys(losses))
    if losses and not accept_loss:
        raise EventsLostError(
            "\n  ".join(["stopped, because the counts would not be exact:", *losses])
            + "\nRestore a backup that is recent enough (`defectwatch restore`), or start once "
            "with --accept-loss to go on from what Kafka still holds."
        )
    for loss in losses:
        _log.warning("going on, as --accept-loss was given: %s", loss)
    return positions


def _rebuild_losses(cluster: Cluster, partition: Partition, first: int) -> list[str]:
    emptied = f"{partition}: Redis has lost its state, and"
    if first > 0:
        return [f"{emptied} Kafka no longer holds offsets 0 to {first - 1}"]
    if is_compacted := cluster.is_compacted(partition.topic):
        return [f"{emptied} compaction may have removed events"]
    doubt = ", which we may not check for compaction" if is_compacted is None else ""
    _log.warning("%s it will be rebuilt from the topic%s", emptied, doubt)
    return []
