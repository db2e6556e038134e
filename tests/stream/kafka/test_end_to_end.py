import base64
import csv
import json
import time
from concurrent.futures import ThreadPoolExecutor

from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.worker import run
from tests.servers.process import wait_until


def test_two_workers_give_what_replay_gives_also_when_one_is_killed(kafka, redis_url, tmp_path):
    # In the past, or the service would rightly note that the clock is ahead, as `replay` cannot.
    events = [e | {"ts": e["ts"] - 1e8} for e in plant_data.make_events(400_000, lines=50)]
    (tmp_path / "events.jsonl").write_text("".join(json.dumps(e) + "\n" for e in events))
    (tmp_path / "limits.toml").write_text(plant_data.LIMITS)
    replay = run("replay", "events.jsonl", "--config", "limits.toml", "--json", cwd=tmp_path)
    records = [json.loads(line) for line in replay.stdout.splitlines()]
    alerts = [record for record in records if record["type"] == "alert"]
    estimates = [record for record in records if record["type"] == "estimate"]
    assert len(alerts) > 500
    assert plant_data.totals_of(estimates) == plant_data.totals(events)

    # Both read one topic, which also shows that deployments on the same servers keep apart.
    with (
        Deployment(kafka, redis_url) as calm,
        Deployment(kafka, redis_url, topic=calm.topic) as wounded,
        ThreadPoolExecutor(1) as background,
    ):
        workers, (victim, survivor) = calm.two_workers(), wounded.two_workers()
        producing = background.submit(calm.produce, events)
        wait_until(lambda: victim.events > 80_000, "the worker to be midway", 200)
        victim.kill()
        assert wounded.counted() < len(events)
        producing.result()
        wounded.sent = events
        for deployment, worker in ((calm, workers[0]), (wounded, survivor)):
            deployment.assert_exact()
            assert plant_data.by_line(deployment.published("alerts")) == plant_data.by_line(alerts)
            assert worker.json("/api/lines") == estimates
        assert len(calm.published("alerts")) == len(alerts)
        assert all(worker.events for worker in workers)
        assert sum(worker.events for worker in workers) == len(events)


def test_published_data_come_to_their_known_totals(deployment, shared_data):
    with (shared_data / "qcc_orangejuice.txt").open() as file:
        cans = list(csv.DictReader(file, delimiter="\t"))
    with (shared_data / "pyscrew_s01_thread_degradation.csv").open() as file:
        screws = list(csv.DictReader(file))
    deployment.produce(
        [{"line": "juice", "inspected": int(r["size"]), "defective": int(r["D"])} for r in cans]
        + [{"line": "screw", "result": r["workpiece_result"]} for r in screws]
    )
    deployment.worker()
    deployment.settle()
    assert plant_data.totals_of(deployment.published("estimates")) == {
        "juice": (54, 480, 2700),
        "screw": (5000, 911, 5000),
    }


def test_bad_events_are_kept_whole_and_hold_nothing_up(deployment):
    good = b'{"result": "pass"}'
    bad = [
        b'{"result": "pass"',
        b"\xff\xfe not text",
        b'{"inspected": 5, "defective": -1}',
        b'{"inspected": 5, "defective": 1.5}',
        b'{"inspected": 5}',
        b'{"inspected": 1e999, "defective": 1}',
        b'{"inspected": 5, "defective": 6}',
        b'{"defects": 1, "exposure": 2}',
        b'{"line": "coil", "defects": 1, "exposure": 0}',
        b'["defectwatch", "not a control"]',
        plant_data.reset_of_format_1(deployment.name, "from-key", time_s=1.8e12),
        b"\x01" * 900_000,
    ]
    with deployment.producer() as producer:
        for value in [good, *bad, None, b'{"inspected": 0, "defective": 0}', good]:
            producer.send(deployment.topic, value, key=b"from-key", partition=3)
    worker = deployment.worker()
    deployment.sent = [good] * 3
    deployment.settle()
    rejects = deployment.published("rejected")
    kept = [r["raw"].encode() if "raw" in r else base64.b64decode(r["raw_base64"]) for r in rejects]
    assert kept == bad
    assert [r["position"] for r in rejects] == [
        {"topic": deployment.topic, "partition": 3, "offset": n + 1} for n in range(len(bad))
    ]
    assert "wrong model" in rejects[7]["reason"]
    (estimate,) = worker.json("/api/lines")
    assert plant_data.totals_of([estimate]) == {"from-key": (3, 0, 2)}
    assert estimate["ts"], "the Kafka timestamp stands in"
    assert worker.metric("defectwatch_rejects_total") == len(bad)


def test_posts_resets_and_acks_go_through_a_topic_of_ours_in_order(kafka, redis_url):
    with (
        Deployment(kafka, redis_url) as ours,
        Deployment(kafka, redis_url, topic=ours.topic) as theirs,
    ):
        their_worker, worker = theirs.worker(waits=False), ours.worker()
        failing = [{"line": "a/1", "result": "fail"}] * 30
        receipt = worker.send([*failing, {"line": "a/1"}, {"line": "x" * 2**21}])
        assert (receipt["accepted"], [r["index"] for r in receipt["rejected"]]) == (30, [30, 31])
        assert "too large" in receipt["rejected"][1]["reason"]
        opened = wait_until(lambda: worker.json("/api/alerts?open=true"), "an alert")
        (limit,) = [alert for alert in opened if alert["rule"] == "limit"]
        assert run("ack", limit["id"], "--by", "shift lead", "--url", worker.url).returncode == 0
        assert run("reset", "a/1", "--why", "new nozzle", "--url", worker.url).returncode == 0
        worker.send([{"line": "a/1", "result": "pass"}] * 5)
        ours.sent = [None] * 35
        ours.settle()

        def check(worker):
            assert plant_data.totals_of(worker.json("/api/lines")) == {"a/1": (35, 0, 5)}
            history = worker.json("/api/alerts")
            assert [a["action"] for a in history if a["type"] == "action"] == ["ack", "reset"]
            assert not plant_data.left_firing(history)
            return history

        history = check(worker)
        assert ours.published("alerts") == history
        assert len(ours.published("rejected")) == 1
        assert ours.messages(ours.topic) == []
        wait_until(their_worker.is_ready, "the other deployment")
        assert their_worker.json("/api/lines") == []

        # They are on a topic, so a rebuild meets them again at the same place.
        worker.stop()
        ours.empty_store()
        worker.start()
        ours.settle()
        assert [a["id"] for a in check(worker)] == [a["id"] for a in history]


def test_silence_is_not_confused_with_a_backlog_or_a_restart(deployment):
    deployment.configure('[lines."line-*"]\nsilent_after = "4s"')
    worker = deployment.worker()
    deployment.produce(plant_data.make_events(8, lines=1))
    deployment.wait_until_counted()
    worker.stop()
    stopped = worker.process.returncode
    with deployment.producer() as producer:
        # The line goes on working while the worker is away for longer than `silent_after`.
        for _ in range(10):
            deployment.write(producer, [{"line": "line-0", "result": "pass"}])
            time.sleep(0.5)
    worker.start()
    (alert,) = wait_until(lambda: worker.json("/api/alerts"), "the line to go silent")
    assert (stopped, alert["rule"], alert["seq"]) == (0, "silent", 18)
    assert worker.json("/api/lines/line-0")["status"] == "silent"
    worker.send({"line": "line-0", "result": "pass"})
    wait_until(lambda: not worker.json("/api/alerts?open=true"), "the alert to resolve")


def test_all_workers_follow_the_settings_of_the_last_one_started(deployment):
    old = deployment.worker()
    deployment.produce([{"line": f"l{n % 8}", "result": "fail"} for n in range(400)])
    deployment.settle()
    assert len(plant_data.left_firing(deployment.published("alerts"))) == 16
    deployment.configure("")
    deployment.worker()
    wait_until(lambda: not old.json("/api/alerts?open=true"), "the removed rules to resolve")
    deployment.assert_exact(same_alerts=False)
    assert {estimate["limit"] for estimate in old.json("/api/lines")} == {None}
    assert not plant_data.left_firing(deployment.published("alerts"))


def test_each_topic_has_its_own_mapping(kafka, redis_url, tmp_path):
    other = f"plc-{tmp_path.name}"[-40:]
    fields = 'line = "cell", inspected = "n", defective = "k", cumulative = true'
    mapping = f'input.topics."{other}" = {{ {fields} }}'
    with Deployment(kafka, redis_url, mapping) as deployment:
        worker = deployment.worker()
        for n, k in ((1000, 10), (1100, 12)):
            assert (
                worker.post(f"/api/events?topic={other}", {"cell": "c", "n": n, "k": k}).status
                == 200
            )
        deployment.produce([{"line": "native", "result": "fail"}])
        wait_until(lambda: deployment.counted() == 3, "three events")
        worker.stop()
        worker.start()
        worker.post(f"/api/events?topic={other}", {"cell": "c", "n": 1150, "k": 13})
        wait_until(lambda: deployment.counted() == 4, "the reading after the restart")
        totals = plant_data.totals_of(worker.json("/api/lines"))
        assert totals == {"c": (3, 3, 150), "native": (1, 1, 1)}
        assert worker.post("/api/events?topic=elsewhere", {}).status == 400
