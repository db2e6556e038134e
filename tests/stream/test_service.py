"""Sources and the sink, put together otherwise than `serve` does."""

import os
import sys
import time
from pathlib import Path

from defectwatch.events import Tick
from defectwatch.settings.load import load_settings
from state.archive.opening import open_archive
from state.opening import open_store
from stream import wiring
from stream.service import Service
from stream.sources.source import Batch, Parcel
from stream.web.server import bind
from stream.worker import Worker as WorkerParts
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.servers.process import HOST, wait_until

LISTED = plant_data.make_events(6000, lines=4, seed=1)
POSTED = [e | {"line": f"posted {e['line']}"} for e in plant_data.make_events(6000, lines=4)]


class ListSource:
    """A source with an offset, written against nothing but the interface."""

    name = "list"

    def __init__(self, store):
        self._store, self._at = store, None

    def poll(self):
        time.sleep(0.02)
        start = self._store.offsets().get("list", b"") if self._at is None else self._at
        events = LISTED[int(start or 0) :][:100]
        self._at = end = b"%d" % (int(start or 0) + len(events))
        parcels = [Parcel(plant_data.read(events)), Parcel(Tick(now_s=0, watching_since_s=0))]
        return Batch(parcels=parcels, source=self.name, starts={"list": start}, ends={"list": end})

    def confirm(self, batch, outcomes):
        assert len(outcomes) == len(batch.parcels)

    def rewind(self, batch, why):
        self._at = None

    def close(self):
        pass


def test_two_sources_without_kafka_feed_a_sink_with_topics(kafka, redis_url):
    with Deployment(kafka, redis_url) as deployment:
        root = str(Path(__file__).parents[2])
        worker = deployment.worker(program=(sys.executable, __file__), env={"PYTHONPATH": root})
        for start in range(0, len(POSTED), 100):
            worker.send(POSTED[start : start + 100])
            if start == 1000:
                worker.kill()
                worker.start()
        assert worker.post("/api/events", {"line": "no counts"}).status == 422
        deployment.sent = LISTED + POSTED
        deployment.assert_exact()
        wait_until(lambda: deployment.published("rejected"), "the reject to be published")


if __name__ == "__main__":
    options = dict(zip(sys.argv[2::2], sys.argv[3::2], strict=True))
    settings = load_settings(options["--config"])
    store = open_store(options["--redis"], None, settings.service.deployment)
    parts = WorkerParts(settings, store, archive=open_archive("own.archive.db", settings.service))
    posts = wiring.from_http(parts)
    inputs = posts._replace(sources=[*posts.sources, ListSource(store)])
    outputs = wiring.to_topics(parts, wiring.connect_kafka(parts, options["--kafka"]))
    Service(parts, inputs, outputs).run(bind(HOST, int(os.environ["DEFECTWATCH_PORT"]), None), None)
