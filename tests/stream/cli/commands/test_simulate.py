import json
import sys
import time
import uuid
from collections import Counter
from datetime import datetime

import pytest
from click.testing import CliRunner
from kafka import KafkaConsumer

from stream.cli.main import main
from tests.servers.process import HOST, free_port, wait_until
from tests.servers.service import LocalService


def run(*arguments, env=None):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], env=env)


def records(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_file_gets_the_same_events_as_the_screen(tmp_path):
    arguments = ("simulate", "--lines", 5, "--events", 500, "--seed", 7)
    printed = run(*arguments)
    assert len(records(printed)) == 500
    assert len({event["line"] for event in records(printed)}) == 5
    assert run(*arguments, "-o", tmp_path / "events.jsonl").stdout == ""
    assert (tmp_path / "events.jsonl").read_text() == printed.stdout


def test_replay_with_the_printed_settings_finds_each_printed_fault(tmp_path):
    run("simulate", "--settings", "-o", tmp_path / "plant.toml")
    run("simulate", "--events", 30_000, "-o", tmp_path / "events.jsonl")
    faults = records(run("simulate", "--events", 30_000, "--faults"))
    replayed = run(
        "replay", tmp_path / "events.jsonl", "--config", tmp_path / "plant.toml", "--json"
    )
    alerts = [r for r in records(replayed) if r.get("rule") == "limit" and r["state"] == "firing"]
    assert [alert["line"] for alert in alerts] == ["smt-1", "coil-1", "mould-1"]
    for fault, alert in zip(faults, alerts, strict=True):
        start, seen, end = map(datetime.fromisoformat, (fault["start"], alert["ts"], fault["end"]))
        assert fault["line"] == alert["line"]
        assert start <= seen < end


def test_an_address_in_the_environment_sends_nothing_without_live():
    env = {"DEFECTWATCH_KAFKA": f"{HOST}:{free_port()}"}
    assert len(records(run("simulate", "--events", 3, env=env))) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kafka", f"{HOST}:1"], "--kafka needs --live"),
        (["--faults", "--settings"], "only one of --faults and --settings"),
        (["--live", "-o", "events.jsonl"], "only one of --live and --output"),
        (["--lines", "0"], "--lines"),
    ],
)
def test_a_call_that_makes_no_sense_is_refused(arguments, message):
    result = run("simulate", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_live_events_reach_kafka_keyed_by_line_and_not_before_their_time(kafka):
    topic = f"simulated-{uuid.uuid4()}"
    env = {"DEFECTWATCH_KAFKA_TOPIC": topic, "DEFECTWATCH_DEPLOYMENT": topic}
    began_s = time.time()
    where = ("--kafka", kafka, "--to-topic")
    assert run("simulate", "--live", "--events", 100, *where, env=env).exit_code == 0

    consumer = KafkaConsumer(topic, bootstrap_servers=kafka, auto_offset_reset="earliest")
    received = []

    def has_all():
        received.extend(each for part in consumer.poll(100).values() for each in part)
        return len(received) >= 100

    wait_until(has_all, "the events")
    consumer.close()
    assert len(received) == 100
    for record in received:
        event = json.loads(record.value)
        assert record.key.decode() == event["line"]
        time_ms = round(datetime.fromisoformat(event["ts"]).timestamp() * 1000)
        assert began_s * 1000 - 1 <= time_ms <= record.timestamp


def test_live_events_reach_the_service():
    expected = Counter(event["line"] for event in records(run("simulate", "--events", 100)))
    with LocalService(sys.executable, "-m", "stream", "serve") as service:
        assert run("simulate", "--live", "--events", 100, "--url", service.url).exit_code == 0
        assert {e["line"]: e["seq"] for e in service.get("/api/lines").json()} == expected


def test_live_says_so_when_no_service_answers():
    result = run("simulate", "--live", "--url", f"http://{HOST}:{free_port()}")
    assert result.exit_code == 2
    assert "no answer from" in result.stderr
