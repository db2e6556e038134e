"""The flow of a worker: each Faust agent by name, and what feeds it.

    sources --batches--> update --one commit--> the store
                                                  |-- outbox and marks --> publish --> topics
                                                  |-- entries -----------> archive --> SQL
                                                  `-- a queue each ------> notify ---> people

Agents pass nothing to each other but through the store, so a crash loses nothing in between.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from stream.notify.wiring import NotifyJob
from stream.publish.archiver import ROUND_S, Archiver
from stream.publish.audit import Audit
from stream.publish.publisher import Publisher
from stream.publish.tallies_topic import TalliesPublisher
from stream.runner import Feed, Runner
from stream.sources.kafka.watch import Watch
from stream.sources.source import Source
from stream.update.job import UpdateJob


class Jobs(NamedTuple):
    """The work behind the agents. A worker without topics needs none of the last four."""

    sources: Sequence[Source[Any]]
    update: UpdateJob
    notifiers: Sequence[NotifyJob]
    archiver: Archiver
    watch: Watch | None
    publisher: Publisher | None
    audit: Audit | None
    tallies: TalliesPublisher | None


def add_agents(runner: Runner, jobs: Jobs) -> None:
    sources, update, notifiers, archiver, watch, publisher, audit, tallies = jobs

    # Each source reads its next batch while `update` counts and commits the last.
    batches = [Feed(partial(update.poll, s), s.close, reads_ahead=True) for s in sources]
    runner.agent("update", update.commit, *batches)

    # The outbox holds alerts and rejects in order, and the marks say whose estimate is due.
    if publisher:
        outbox = Feed(publisher.wait_for_outbox, publisher.close)
        runner.agent("publish", publisher.publish_what_is_due, outbox)

    # One agent for each address, so that a slow one holds up no other, and one that reroutes.
    for notifier in notifiers:
        runner.agent(notifier.name, notifier.tell, Feed(notifier.wait_for_alerts, notifier.close))

    # Each commit leaves an entry for the archive. On Kafka it gets there by way of a topic.
    if tallies:
        soon = runner.timer(ROUND_S / 2, tallies.close)
        runner.agent("publish-tallies", lambda _: tallies.publish_what_is_due(), soon)
    rounds = runner.timer(ROUND_S, archiver.close)
    runner.agent("archive", lambda _: archiver.archive_what_is_due(), rounds)

    # How far counting is behind the input topics.
    if watch:
        runner.agent("watch", lambda _: watch.measure_lag(), runner.timer(1))

    # Whether an alert that was published has since been lost from the store.
    if audit:
        runner.agent("audit", lambda _: audit.check(), runner.timer(3, audit.close))
