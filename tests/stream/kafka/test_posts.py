"""Posts and controls lie in a topic of our own, and still keep their place among the plant's."""

import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from defectwatch.controls import Reset
from stream.kafka.cluster import Cluster
from stream.sources.kafka.watch import lag_behind, topic_ends
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.plant_data import SETTINGS
from tests.harness.sabotaged import program
from tests.harness.worker import Worker, run
from tests.servers.process import wait_until


def wait_for_no_lag(deployment):
    settings, store = deployment.settings, deployment.store
    ends = topic_ends(Cluster(deployment.kafka, settings.kafka), settings)
    wait_until(lambda: not any(lag_behind(ends, store.offsets(), settings).values()), "no lag")


def test_resets_under_load_keep_their_place_when_two_workers_rebuild(deployment):
    workers = deployment.two_workers()
    lines = [f"line-{n}" for n in range(8)]
    enough = threading.Event()

    def produce_steadily():
        with deployment.producer(linger_ms=0) as producer:
            for n in itertools.takewhile(lambda _: not enough.is_set(), itertools.count()):
                events = [{"line": x, "result": "pass" if n % 3 else "fail"} for x in lines]
                deployment.write(producer, events)
                deployment.sent += events

    with ThreadPoolExecutor(1) as background:
        producing = background.submit(produce_steadily)
        try:
            wait_until(lambda: len(workers[0].json("/api/lines")) == 8, "all the lines")
            for n, line in enumerate(lines * 5):
                worker = workers[n % 2]
                worker.send(posted := [{"line": line, "inspected": 1000, "defective": 0}])
                deployment.sent += posted
                assert worker.post(f"/api/lines/{line}/reset").status in (200, 202)
        finally:
            enough.set()
        producing.result()

    def outcome():
        wait_for_no_lag(deployment)
        deployment.settle()
        history = [r for line in lines for r in workers[0].json(f"/api/alerts?line={line}")]
        resets = {r["id"]: r["seq"] for r in history if r["type"] == "action"}
        return resets, plant_data.totals_of(workers[0].json("/api/lines"))

    resets, totals = outcome()
    assert len(resets) == 40
    assert all(size < 1000 for _, _, size in totals.values()), "each reset followed its post"
    deployment.empty_store()
    assert outcome() == (resets, totals)
    assert all("rebuilt from the topic" in worker.log for worker in workers)
    assert all(message.value[:1] == b"{" for message in deployment.messages(deployment.topic))


def test_a_reset_that_came_late_is_rebuilt_where_it_was_applied(deployment):
    """Events overtake it between its look at the topic's end and its arrival."""
    worker, poster = deployment.worker(), deployment.poster()
    deployment.produce([{"line": "a", "result": "fail"}] * 10)
    ends = poster._input_ends()
    deployment.produce([{"line": "a", "result": "fail"}] * 5)
    deployment.wait_until_counted()
    poster._input_ends = lambda: ends
    poster.post_control(Reset(id="late", line="a", time_s=time.time()), None)
    wait_for_no_lag(deployment)
    deployment.produce([{"line": "a", "result": "pass"}] * 2)
    for _ in range(2):
        deployment.settle()
        assert plant_data.totals_of(worker.json("/api/lines")) == {"a": (17, 0, 2)}
        deployment.empty_store()


def test_a_backlog_of_posts_and_events_is_counted_in_the_order_in_which_it_came(deployment):
    """Also across transaction markers, with more of each than a worker may hold, and a kill."""
    events, poster = plant_data.make_events(24_000), deployment.poster()
    with deployment.producer(transactional_id=deployment.name) as producer:
        producer.init_transactions()
        for start in range(0, len(events), 2000):
            producer.begin_transaction()
            deployment.write(producer, events[start : start + 1200])
            producer.commit_transaction()
            deployment.sent += events[start : start + 1200]
            time.sleep(0.1)  # a transaction's markers are written after its commit is answered
            deployment.post(poster, events[start + 1200 : start + 2000])
    doomed = deployment.worker(program=program("hold-little", "kill-after-commit"), waits=False)
    doomed.process.wait(90)
    assert 0 < deployment.counted() < len(events)
    deployment.worker(program=program("hold-little"))
    deployment.assert_exact()
    wait_for_no_lag(deployment)


def test_a_reset_that_format_1_left_in_the_input_topic_is_obeyed_among_posts(kafka, redis_url):
    with Deployment(kafka, redis_url, partitions=1) as deployment:
        poster = deployment.poster()
        deployment.post(poster, [{"line": "a", "result": "fail"}])
        deployment.produce([{"line": "a", "result": "fail"}] * 2)
        with deployment.producer() as producer:
            producer.send(deployment.topic, plant_data.reset_of_format_1(deployment.name, "a"))
        deployment.produce([{"line": "a", "result": "pass"}] * 4)
        with deployment.producer() as producer:
            producer.send(deployment.topic, plant_data.reset_of_format_1("another", "a", 1.9e9))
            producer.send(f"{deployment.name}.posts", b"\xc1 no post of ours")
        forged = plant_data.reset_of_format_1(deployment.name, "a", 1.7e9)
        poster.post_events(deployment.topic, [forged], [None])
        deployment.post(poster, [{"line": "a", "result": "pass"}] * 8)
        worker = deployment.worker()
        deployment.settle()
        assert plant_data.totals_of(worker.json("/api/lines")) == {"a": (15, 0, 12)}
        assert [r.get("raw") for r in deployment.published("rejected")] == [None, forged.decode()]


def test_posts_are_read_as_the_embedded_service_reads_them(kafka, redis_url):
    settings = """
        input.id = "$key"
        input.topics.press = { line = "$topic", result = "verdict" }
    """.replace("press", press := f"press-{time.time_ns()}")
    requests = {
        "": [{"line": "a", "result": "fail"}] * 100 + [{"result": "pass"}],
        f"?topic={press}": [{"verdict": "NG"}, {"verdict": "?"}, {"verdict": "OK"}],
    }
    with Deployment(kafka, redis_url, settings) as deployment, Worker(settings) as embedded:
        worker = deployment.worker()
        for query, events in requests.items():
            here, there = (w.post(f"/api/events{query}", events).json() for w in (worker, embedded))
            assert here == there
        wait_for_no_lag(deployment)
        deployment.settle()
        for each in (worker, embedded):
            totals = plant_data.totals_of(each.json("/api/lines"))
            assert totals == {"a": (100, 100, 100), press: (2, 1, 2)}
        here, there = (
            sorted((r["position"]["index"], r["reason"], r["raw"]) for r in rejects)
            for rejects in (deployment.published("rejected"), embedded.json("/api/rejects"))
        )
        assert here == there


def test_a_receipt_says_what_was_skipped_and_nothing_of_what_is_not_yet_known(kafka, redis_url):
    settings = plant_data.LIMITS + '[input]\nonly = { station = "aoi" }\n'
    good = {"line": "a", "station": "aoi", "inspected": 1000, "defective": 5}
    old = good | {"defective": 500, "ts": time.time() - 86_400}
    events = [good] * 20 + [good | {"station": "spi"}] * 3 + [old, {"station": "aoi"}]
    with Deployment(kafka, redis_url, settings) as deployment, Worker(settings) as embedded:
        worker = deployment.worker()
        here, there = worker.send(events), embedded.send(events)
        assert (there["accepted"], there["skipped"], there.pop("late")) == (21, 3, 1)
        assert here == there
        wait_for_no_lag(deployment)
        assert plant_data.totals_of(worker.json("/api/lines")) == {"a": (21, 600, 21_000)}
        assert worker.json("/api/alerts") == [], "the old lot was late here too"


def test_messages_of_several_lines_count_once_and_in_order_however_they_are_posted(
    kafka, redis_url, tmp_path
):
    settings = plant_data.LIMITS + (
        '[input]\neach = "lots"\nline = "lots[].line"\n'
        'inspected = "lots[].n"\ndefective = "lots[].k"\n'
    )
    events = [
        {"line": f"line-{line}", "inspected": 1000, "defective": 5 if (n + line) % 30 else 100}
        for n in range(120)
        for line in range(7)
    ]
    items = [{"line": e["line"], "n": e["inspected"], "k": e["defective"]} for e in events]
    messages = [{"lots": items[start : start + 3]} for start in range(0, len(items), 3)]
    (tmp_path / "middle.jsonl").write_text("\n".join(map(json.dumps, messages[100:200])))
    with Deployment(kafka, redis_url, settings) as deployment:
        (tmp_path / "plant.toml").write_text(deployment.toml)
        for n, worker in enumerate(deployment.two_workers()):
            assert worker.send(messages[50 * n : 50 * n + 50])["accepted"] == 150
        sent = run("send", "middle.jsonl", "--config", "plant.toml", "--kafka", kafka, cwd=tmp_path)
        assert sent.returncode == 0, sent.stderr
        worker.send(messages[200:])
        expected = [(a["line"], a["rule"], a["seq"]) for a in plant_data.replayed(events, SETTINGS)]
        for _ in range(2):
            wait_for_no_lag(deployment)
            assert plant_data.totals_of(worker.json("/api/lines")) == plant_data.totals(events)
            raised = [(a["line"], a["rule"], a["seq"]) for a in worker.json("/api/alerts")]
            assert sorted(raised) == sorted(expected) != []
            deployment.empty_store()


def test_a_simulated_plant_stays_out_of_the_input_topic_unless_told(deployment, tmp_path):
    (tmp_path / "plant.toml").write_text(deployment.toml)
    live = ("simulate", "--live", "--events", 50, "--kafka", deployment.kafka)
    for more, expected in (((), 0), (("--to-topic",), 50)):
        assert run(*live, "--config", tmp_path / "plant.toml", *more).returncode == 0
        assert len(deployment.messages(deployment.topic)) == expected
    deployment.worker()
    wait_until(lambda: deployment.counted() == 100, "both to be counted")
