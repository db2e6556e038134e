"""The running service and a local webhook."""

from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.worker import Worker, run
from tests.servers.process import wait_until
from tests.stream.notify.receivers import failing


def test_routes_by_line_and_rule_with_a_dead_endpoint_holding_nothing_up(webhook):
    routes = (
        webhook.route("/hang")
        + webhook.route("/all")
        + webhook.route("/smt", 'lines = "smt-*"\nrules = ["warn"]\nresolved = false')
    )
    with Worker(plant_data.LIMITS + routes) as worker:
        worker.send(failing("smt-1") + failing("fill-1"))
        wait_until(lambda: len(webhook.received) == 3, "three messages")
        worker.post("/api/lines/smt-1/reset")
        wait_until(lambda: len(webhook.received) == 4, "the all-clear")
        assert webhook.titles("/all") == [
            "smt-1: limit alert",
            "fill-1: limit alert",
            "smt-1: limit resolved",
        ]
        assert webhook.titles("/smt") == ["smt-1: warn alert"]
        assert worker.is_ready()


def test_retries_survive_a_kill_and_a_cause_is_not_told_twice(webhook):
    webhook.status = 500
    with Worker(plant_data.LIMITS + webhook.route("/hook/s3cret")) as worker:
        worker.send(failing("a"))
        worker.wait_for_log("failed (HTTP 500)")
        assert "s3cret" not in worker.log
        worker.kill()
        webhook.status = 200
        worker.start()
        wait_until(lambda: webhook.received, "the retry")
        worker.stop()
        worker.start()
        worker.send(failing("a") + failing("b"))
        wait_until(lambda: len(webhook.received) > 1, "the next message")
        assert webhook.titles("/hook/s3cret") == ["a: limit alert", "b: limit alert"]


def test_alerts_that_waited_for_a_wrong_address_go_to_the_corrected_one(webhook):
    webhook.status = 404
    with Worker(plant_data.LIMITS + webhook.route("/typo")) as worker:
        worker.send(failing("a"))
        worker.stop()
        webhook.status = 200
        worker.configure(plant_data.LIMITS + webhook.route("/right"))
        worker.start()
        assert wait_until(lambda: webhook.titles("/right"), "the message") == ["a: limit alert"]


def test_a_flood_is_one_message_and_names_stay_text(webhook):
    odd = "<b>@everyone</b>\nBcc: x"
    with Worker(
        plant_data.LIMITS + webhook.route("/text") + webhook.route("/html?format=html")
    ) as worker:
        worker.send(failing(odd) + [event for n in range(499) for event in failing(f"l{n}")])
        wait_until(lambda: len(webhook.received) == 2, "the digests")
    messages = dict(webhook.received)
    assert messages["/text"]["title"] == "500 alerts and all-clears on 500 lines"
    assert messages["/text"]["message"].startswith("<b>@\u200beveryone</b>\\nBcc: x: ")
    assert messages["/html"]["message"].startswith("&lt;b&gt;")


def test_two_workers_send_a_message_once(webhook, kafka, redis_url):
    with Deployment(kafka, redis_url, plant_data.LIMITS + webhook.route("/")) as deployment:
        deployment.two_workers()
        for count, lines in ((4, "abcd"), (5, "e")):
            deployment.produce([event for line in lines for event in failing(line)])
            wait_until(lambda count=count: len(webhook.received) >= count, "the messages")
    assert sorted(webhook.titles("/")) == [f"{line}: limit alert" for line in "abcde"]


def test_an_address_that_apprise_does_not_know_fails_at_start_unshown(tmp_path):
    refused = run("serve", "--port", 0, cwd=tmp_path, env={"DEFECTWATCH_NOTIFY": "pigeon://s3cret"})
    assert (refused.returncode, "notify[0].url" in refused.stderr) == (2, True)
    assert "s3cret" not in refused.stderr
