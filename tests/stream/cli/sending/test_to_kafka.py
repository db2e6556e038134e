"""`send`, `preview` and `rejects` against real Kafka, with a worker on real Redis."""

import json
import random
import sys
import uuid

from kafka.partitioner import murmur2

from defectwatch.settings.kafka import KafkaSettings
from defectwatch.settings.load import load_settings
from stream.cli.sending.to_kafka import KafkaDestination
from stream.kafka.browse import browse
from stream.kafka.posts import decode_post
from tests.harness.plant_data import reset_of_format_1
from tests.reading import records, run, totals
from tests.servers.process import wait_until
from tests.servers.service import LocalService


def test_when_told_it_writes_into_the_input_topic_keyed_by_line(kafka, tmp_path):
    name = f"send-{uuid.uuid4().hex[:8]}"
    config = tmp_path / "plant.toml"
    config.write_text(f'service.deployment = "{name}"\nkafka.topic = "{name}"')
    lines = [b"c%d" % (n % 5) for n in range(20)]
    events = [b'{"line": "%b", "result": "pass"}' % line for line in lines]
    destination = KafkaDestination(kafka, load_settings(config), name, to_topic=True)
    destination.send([*events, reset_of_format_1(name, "c0")], [*lines, b"c0"])
    messages = list(browse(kafka, KafkaSettings(), name))
    assert sorted(m.key() for m in messages) == sorted([*lines, b"c0"])
    for message in messages:
        assert message.partition() == (murmur2(message.key()) % 2**31) % 8
        assert not message.value().startswith(b"["), "it must not pass for a reset"
    for more in ([], ["--latest"]):
        preview = run(
            "preview", "--topic", name, "--config", config, "--kafka", kafka, "--json", *more
        )
        assert len(preview.stdout.splitlines()) == 5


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
    forged = reset_of_format_1(name, "c0").decode()
    rows.write_text("\n".join([*map(json.dumps, events), forged]))

    def command(*arguments):
        return run(*arguments, "--config", config, "--kafka", kafka, "--json")

    for _ in range(2):
        sent = command("send", rows, "--topic", f"{name}-own")
        assert [r["position"]["row"] for r in records(sent, "reject")] == [101, 102, 103]
        assert "too large for the topic" in records(sent, "reject")[1]["reason"]
    assert not list(browse(kafka, KafkaSettings(), f"{name}-own"))
    posts = [decode_post(m, name) for m in browse(kafka, KafkaSettings(), f"{name}.posts")]
    homes = [(post.home, value) for post in posts for value in post.values if b'"pass"' in value]
    assert len(homes) == 190
    for home, value in homes:
        assert home == (f"{name}-own", (murmur2(json.loads(value)["cell"].encode()) % 2**31) % 8)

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

        lots = [f"d,{1_790_000_000 + 60 * n},100,{n % 3}\n" for n in range(90)]
        for start in (0, 30, 0):
            export = tmp_path / f"from-{start}.csv"
            export.write_text("line,ts,inspected,defective\n" + "".join(lots[start : start + 60]))
            command("send", export)
        export.write_text("line,inspected,defective\nd,1,0\n")
        command("send", export)
        expected["d"] = (90, 9001)
        wait_until(is_counted, "exports that overlap to count once")
