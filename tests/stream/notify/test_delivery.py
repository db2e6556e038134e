"""The running service, with addresses that are slow, refuse, are down or are wrong."""

import time
from contextlib import closing

import pytest

from state.sqlite_store import SqliteStore
from state.store import Commit, Enqueue
from tests.harness.deployment import Deployment
from tests.harness.plant_data import LIMITS
from tests.harness.worker import Worker, run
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


def test_rerouting_leaves_alone_what_only_a_newer_worker_can_read(webhook):
    with Worker(LIMITS + webhook.route("/typo")) as worker:
        worker.send(failing("a"))
        worker.stop()
        with closing(SqliteStore(worker.folder / "defectwatch.db")) as store:
            (queue,) = store.queue_names()
            newer = [Enqueue(queue, b'{"version": 99}')]
            generation = store.settings().version
            store.commit(Commit(worker="", read_generation=generation, enqueues=newer))
        worker.configure(LIMITS + webhook.route("/right"))
        worker.start()
        wait_until(lambda: webhook.received, "the alert")
        store = SqliteStore.snapshot(worker.folder / "defectwatch.db")
        assert [entry.data for entry in store.peek(queue, 9)] == [b'{"version": 99}']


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
