"""The running service, with addresses that are slow, refuse, are down or are wrong."""

import re
import time
from contextlib import closing

import pytest

from state import keys
from state.sqlite_store import SqliteStore
from state.store import Append, Commit, Enqueue
from tests.harness.deployment import Deployment
from tests.harness.plant_data import LIMITS
from tests.harness.released import released_program
from tests.harness.worker import COMMAND, Worker, run
from tests.servers.process import wait_until
from tests.stream.notify.receivers import failing

FAILING = 'defectwatch_notify_failing{address="notify[0] (%s)"}'
WAITING = 'defectwatch_notify_waiting{address="notify[%d] (json)"}'
GIVEN_UP = 'defectwatch_notifications_total{outcome="given_up"}'
GOOD, BAD = "qa@plant.example", "left@plant.example"


def lots(line, *defective):
    return [{"line": line, "inspected": 1000, "defective": k} for k in defective]


def doctor(worker):
    return run("doctor", "--config", "settings.toml", cwd=worker.folder)


def test_a_slow_webhook_gets_each_alert_once_even_if_its_answer_is_not_waited_for(webhook):
    webhook.delay_s = 5
    with Worker(LIMITS + webhook.route("/slow") + webhook.route("/slower?rto=0.3")) as worker:
        worker.send(failing("a"))
        wait_until(lambda: len(webhook.received) == 2, "the first alert")
        webhook.delay_s = 0.6
        worker.send(failing("b"))
        wait_until(lambda: len(webhook.titles("/slow")) > 1, "the next alert")
        for path in ("/slow", "/slower"):
            assert webhook.titles(path) == ["a: limit alert", "b: limit alert"]
        (trouble,) = worker.json("/api/board")["freshness"]["undelivered"]
        assert (trouble["address"], trouble["reason"]) == ("notify[1] (json)", "no answer in time")


def test_a_refused_message_is_gone_past_and_given_up_once_the_address_is_seen_to_work(webhook):
    webhook.refusing = {"odd": 400}
    with Worker(LIMITS + webhook.route("/")) as worker:
        worker.send(failing("odd"))
        wait_until(lambda: worker.metric(FAILING % "json"), "the metric")
        found = doctor(worker)
        assert (found.returncode, "notify[0] (json) has been failing" in found.stdout) == (1, True)
        worker.send(failing("b"))
        wait_until(lambda: worker.metric(GIVEN_UP), "it to be given up")
        worker.send(failing("c"))
        wait_until(lambda: not worker.metric(FAILING % "json"), "the address to be well again")
        assert [title[:-13] for title in webhook.attempts] == ["odd", "b", "odd", "c"]
        assert doctor(worker).returncode == 0


def test_a_message_on_which_the_webhook_hangs_up_holds_up_no_other(webhook):
    webhook.refusing = {"odd": None}
    with Worker(LIMITS + webhook.route("/")) as worker:
        worker.send(failing("odd") + failing("b"))
        assert wait_until(lambda: webhook.titles("/"), "the next alert", 15) == ["b: limit alert"]
        webhook.refusing = {}
        wait_until(lambda: "odd: limit alert" in webhook.titles("/"), "the first alert")


def test_a_mail_server_that_confirms_too_late_is_not_sent_the_mail_over_and_over(mail):
    mail.delay_s = 1
    with Worker(LIMITS + mail.route(f"to={GOOD}&cto=0.3")) as worker:
        worker.send(failing("a"))
        wait_until(lambda: worker.metric(FAILING % "mailto"), "the metric")
        worker.send(failing("b"))
        wait_until(lambda: "b: limit alert" in mail.subjects(GOOD), "the next alert")
        assert mail.subjects(GOOD) == ["a: limit alert", "b: limit alert"]
        (trouble,) = worker.json("/api/board")["freshness"]["undelivered"]
        assert trouble["reason"] == "no answer in time"


@pytest.mark.parametrize("recipients", [f"to={BAD},{GOOD}", f"to={GOOD}&cc={BAD}"])
def test_a_bad_recipient_costs_the_good_one_nothing(mail, recipients):
    mail.refusing = {BAD: "550 no such user"}
    with Worker(LIMITS + mail.route(recipients)) as worker:
        for count, line in enumerate(["a&b <i>.", "c"], 1):
            worker.send(failing(line))
            wait_until(lambda count=count: worker.metric(GIVEN_UP) == count, "the mail")
        assert mail.subjects(GOOD) == ["a&b <i>.: limit alert", "c: limit alert"]
        text = mail.received[0][1].get_body(("plain",)).get_content()
        assert text.split()[-1] == f"{worker.url}/#line=a%26b%20%3Ci%3E%2E"
        wait_until(lambda: worker.metric(FAILING % "mailto"), "the metric")
        assert "SMTP 550" in worker.json("/api/board")["freshness"]["undelivered"][0]["reason"]
        assert "plant.example" not in worker.log


def test_a_recipient_that_is_put_off_gets_the_mail_later_and_alone_also_after_a_restart(mail):
    mail.refusing = {BAD: "451 try again later"}
    with Worker(LIMITS + mail.route(f"to={GOOD},{BAD}")) as worker:
        worker.send(failing("a"))
        wait_until(lambda: worker.log.count("failed (SMTP 451)") > 1, "a second try")
        worker.stop()
        mail.refusing = {}
        worker.start()
        wait_until(lambda: mail.subjects(BAD), "the mail")
        wait_until(lambda: not worker.metric(FAILING % "mailto"), "the address to be well again")
    assert mail.subjects(GOOD) == mail.subjects(BAD) == ["a: limit alert"]


@pytest.mark.parametrize(
    "flood",
    [lots("noisy", *[100] * 12_000), lots("noisy", *[100, 5, 5, 5, 5, 5, 5, 5] * 12_000)],
    ids=["one cause", "a cause each"],
)
def test_a_flood_costs_no_open_alert_note_or_all_clear(webhook, flood):
    routes = webhook.route("/down", "max_per_hour = 100_000") + webhook.route("/up")
    with Worker(f'{LIMITS}[lines.noisy]\nlimit = "5%"\nwarn = "5%"\n{routes}') as worker:
        worker.send(failing("told"))
        wait_until(lambda: len(webhook.received) == 2, "the first alert")
        webhook.refusing = {"": 503}
        worker.send(failing("quiet") + lots("noisy", *[5] * 50))
        worker.post("/api/lines/noisy/reset", {"by": "QA", "why": "new nozzle"})
        worker.send(flood)
        wait_until(lambda: webhook.attempts[2:], "an attempt")
        wait_until(lambda: 0 < worker.metric(WAITING % 0) <= 10_000, "a bounded queue")

        history = worker.json("/api/alerts")
        assert ("quiet", "limit") in {(r["line"], r.get("rule")) for r in history}
        for records in (history, worker.json("/api/alerts?line=noisy")):
            assert [r["why"] for r in records if r["type"] == "action"] == ["new nozzle"]
        still_open = worker.json("/api/alerts?open=true&line=noisy")
        bad_lots = [a for a in still_open if a["rule"] == "bad_lot"]
        assert sum(1 + a.get("repeats", {"count": 0})["count"] for a in bad_lots) == 12_000
        assert len(still_open) <= 10

        def has_heard(what):
            return any(what in m["message"] for at, m in webhook.received if at == "/down")

        webhook.refusing = {}
        wait_until(lambda: has_heard("quiet: defect rate"), "the open alert")
        worker.send(flood[:24_000])
        worker.post("/api/lines/told/reset")
        wait_until(lambda: has_heard("told: limit alert resolved"), "the all-clear")


def test_a_rolling_restart_with_a_corrected_url_strands_nothing(webhook, kafka, redis_url):
    with Deployment(kafka, redis_url, LIMITS + webhook.route("/typo")) as deployment:
        old = deployment.worker()
        deployment.configure(LIMITS + webhook.route("/right"))
        new = deployment.worker()
        lines = [f"line-{n}" for n in range(8)]
        deployment.produce([event for line in lines for event in failing(line)])
        deployment.wait_until_counted()
        wait_until(lambda: old.metric(WAITING % 0), "alerts for the wrong address")
        old.stop()
        wait_until(lambda: len(webhook.received) >= 8, "all eight")
        assert sorted(webhook.titles("/right")) == [f"{line}: limit alert" for line in lines]
        assert "rerouted" in new.log


@pytest.mark.parametrize("path", ["/typo", "/right"], ids=["rerouted", "its own"])
def test_what_only_a_newer_worker_can_read_is_left_alone_and_stops_nothing(webhook, path):
    webhook.status = 503
    with Worker(LIMITS + webhook.route(path)) as worker:
        worker.send(failing("a"))
        worker.stop()
        with closing(SqliteStore(worker.folder / "defectwatch.db")) as store:
            (queue,) = store.queue_names()
            key, queued = queue.removeprefix(keys.NOTIFICATIONS), store.peek(queue, 1)[0].data
            newer = [b'{"version": 99}', b"\x81\xff", re.sub(b'"rule":"', b'"rule":"new_', queued)]
            logs = [keys.notified_log(key), keys.delivery_log(key), keys.alerts_log("a")]
            store.commit(
                Commit(
                    worker="",
                    read_generation=store.settings().version,
                    enqueues=[Enqueue(queue, entry) for entry in newer],
                    appends=[Append(log, newer, 100) for log in logs],
                )
            )
        assert doctor(worker).stderr == ""
        webhook.status = 200
        worker.configure(LIMITS + webhook.route("/right"))
        worker.start()
        wait_until(lambda: webhook.received, "the alert")
        worker.send(failing("b"))
        wait_until(lambda: webhook.received[1:], "the next alert")
        assert webhook.titles("/right") == ["a: limit alert", "b: limit alert"]
        assert "limit" in {alert["rule"] for alert in worker.json("/api/alerts?line=a")}
        worker.stop()
        store = SqliteStore.snapshot(worker.folder / "defectwatch.db")
        assert [entry.data for entry in store.peek(queue, 3)] == newer


def test_what_the_last_release_queued_told_and_acknowledged_holds(webhook, tmp_path):
    released, lines = released_program(tmp_path), ("seen", "told", "queued")
    with Worker(LIMITS + webhook.route("/"), program=released) as worker:
        worker.send([lot for line in lines[:2] for lot in lots(line, *[5] * 50, *[100] * 5)])
        wait_until(lambda: len(webhook.received) == 2, "the first two")
        for alert in worker.json("/api/alerts?open=true&line=seen"):
            worker.post(f"/api/alerts/{alert['id']}/ack", {"by": "QA"})
        webhook.status = 503
        worker.send(lots("queued", *[5] * 50, *[100] * 5000))
        worker.stop()
        worker.arguments[: len(released)] = COMMAND
        webhook.status = 200
        worker.start()
        worker.send([lot for line in lines for lot in lots(line, 100)])
        still_open = worker.json("/api/alerts?open=true&line=seen")
        assert [alert.get("ack", {}).get("by") for alert in still_open] == ["QA", "QA"]
        for line in lines:
            worker.post(f"/api/lines/{line}/reset")
        wait_until(lambda: len(webhook.received) >= 6, "the rest")
    assert webhook.titles("/") == [
        f"{line}: limit {what}" for what in ("alert", "resolved") for line in lines
    ]


def test_escalation_tells_only_of_what_stays_open_and_unacknowledged(webhook):
    routes = webhook.route("/") + webhook.route("/", 'unacknowledged_for = "4s"')
    board = '[service]\nurl = "https://quality.plant.example/watch"\n'
    with Worker(LIMITS + routes + board) as worker:
        sent_s = time.time()
        worker.send(failing("seen") + failing("mended") + failing("ignored"))
        alert = worker.json("/api/alerts?open=true&line=seen")[0]
        worker.post(f"/api/alerts/{alert['id']}/ack", {"by": "QA"})
        worker.post("/api/lines/mended/reset")
        wait_until(lambda: len(webhook.received) >= 4, "the route without a delay")
        worker.stop()
        worker.start()
        wait_until(lambda: webhook.received[4:], "the escalation")
        assert webhook.received_s[4] > sent_s + 4
        worker.post("/api/lines/ignored/reset")
        wait_until(lambda: webhook.received[6:], "both all-clears")
    assert webhook.titles("/")[4:] == [
        "ignored: limit alert, unacknowledged for 4 s",
        *["ignored: limit resolved"] * 2,
    ]
    link = webhook.received[4][1]["message"].split()[-1]
    assert link == "https://quality.plant.example/watch/#line=ignored"


def test_two_workers_escalate_what_grew_graver_than_was_seen_and_again_after_a_reset(
    webhook, kafka, redis_url
):
    settings = LIMITS + webhook.route("/", 'unacknowledged_for = "2s"')

    def expect(*titles):
        expected = webhook.titles("/") + list(titles)
        wait_until(lambda: len(webhook.received) >= len(expected), titles[-1])
        assert webhook.titles("/") == expected

    def acknowledge(worker):
        alert = worker.json("/api/alerts?open=true&line=a")[-1]
        assert worker.post(f"/api/alerts/{alert['id']}/ack", {"by": "QA"}).status == 200
        return alert["cause"]

    with Deployment(kafka, redis_url, settings) as deployment:
        first, second = deployment.two_workers()
        deployment.produce(lots("a", *[5] * 100, *[20] * 2))
        expect("a: shift_up alert, unacknowledged for 2 s")
        cause = acknowledge(first)
        deployment.produce(lots("a", *[20] * 10))
        expect("a: warn alert, unacknowledged for 2 s")
        assert acknowledge(second) == cause
        deployment.produce(lots("a", *[100] * 5))
        expect("a: limit alert, unacknowledged for 2 s")
        acknowledge(first)

        first.stop()
        second.send(lots("a", 100, 100) + failing("b"))
        deployment.sent += lots("a", 100, 100) + failing("b")
        deployment.wait_until_counted()
        expect("b: limit alert, unacknowledged for 2 s")
        assert all(alert["ack"] for alert in second.json("/api/alerts?open=true&line=a"))
        second.post("/api/lines/a/reset")
        second.send(lots("a", 100))
        wait_until(lambda: webhook.titles("/").count(webhook.titles("/")[2]) == 2, "the new fault")
        assert "a: limit resolved" in webhook.titles("/")
