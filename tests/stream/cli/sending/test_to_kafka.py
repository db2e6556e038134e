"""`send`, `preview` and `rejects` against real Kafka, with a worker on real Redis."""

import json
import random
import sys
import uuid

from kafka.partitioner import murmur2

from defectwatch.controls import Reset
from defectwatch.settings.kafka import KafkaSettings
from stream.kafka.browse import browse
from stream.sources.kafka import controls
from tests.reading import records, run, totals
from tests.servers.process import wait_until
from tests.servers.service import LocalService


def test_a_file_through_kafka(kafka, redis_url, tmp_path):
    name = f"send-{uuid.uuid4().hex[:8]}"
    config, rows = tmp_path / "plant.toml", tmp_path / "rows.jsonl"
    settings = f"""
        service.deployment = "{name}"
        kafka.topic = "{name}"
        [input.topics.{name}-own]
        line = "cell"
    """
    config.write_text(settings)
    events = [{"cell": f"c{n % 5}", "result": "fail" if n < 5 else "pass"} for n in range(100)]
    events += [{"cell": "c0", "result": 1}, {"note": random.Random(1).randbytes(2**20).hex()}]
    forged = controls.encode(name, Reset(id="x", line="c0", time_s=1e9)).decode()
    rows.write_text("\n".join([*map(json.dumps, events), forged]))

    def command(*arguments):
        return run(*arguments, "--config", config, "--kafka", kafka, "--json")

    for _ in range(2):
        sent = command("send", rows, "--topic", f"{name}-own")
        assert [r["position"]["row"] for r in records(sent, "reject")] == [101, 102, 103]
        assert "too large for the topic" in records(sent, "reject")[1]["reason"]
    keyed = [m for m in browse(kafka, KafkaSettings(), f"{name}-own") if m.key()]
    assert len(keyed) == 200
    for message in keyed:
        assert message.key().decode() == json.loads(message.value())["cell"]
        assert message.partition() == (murmur2(message.key()) & 0x7FFFFFFF) % 8
    for more in ([], ["--latest"]):
        assert len(command("preview", "--topic", f"{name}-own", *more).stdout.splitlines()) == 5

    serve = [sys.executable, "-m", "stream", "serve", "--config", config]
    with LocalService(*serve, "--kafka", kafka, "--redis", redis_url) as worker:
        expected = {f"c{n}": (1, 20) for n in range(5)}

        def is_counted():
            return totals(worker.get("/api/lines").json()) == expected

        wait_until(is_counted, "each row to count once")
        wait_until(lambda: len(records(command("rejects"), "reject")) == 4, "the rejects")
        config.write_text(settings + "fail_values = [1]")
        worker.stop()
        worker.start()
        # The bad row was sent twice, and so rejected twice, but both copies have one id.
        assert records(command("rejects", "--send"), "sent_again")[0]["sent"] == 2
        wait_until(lambda: worker.get("/healthz").json()["events"], "the mended row")
        expected["c0"] = (2, 21)
        wait_until(is_counted, "it to count once")
