"""The summary of each shift, from the running service to a local webhook."""

import time
import tomllib
from contextlib import closing
from datetime import UTC, datetime

from msgspec import structs

from defectwatch.analysis.reporting import sums
from defectwatch.settings.load import parse_settings
from state import keys
from state.forms.delivery import encode
from state.sqlite_store import SqliteStore
from state.store import Append, StoreUnavailableError
from stream import worker as worker_module
from stream.notify.routes import addresses
from stream.notify.troubles import read_delivery
from stream.notify.wiring import make_notifiers
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.harness.worker import Worker
from tests.servers.process import wait_until
from tests.stream.notify.receivers import failing

HOUR_S, DAY_S = 3600, 86_400
# The plant's only shift ended an hour or two ago, so no other ends during a test.
END_S = (int(time.time()) // HOUR_S - 1) * HOUR_S
TITLE = f"Summary of the only shift of {datetime.fromtimestamp(END_S - 8 * HOUR_S, UTC).date()}"
HOURS = "-".join(f"{datetime.fromtimestamp(at, UTC):%H:%M}" for at in (END_S - 8 * HOUR_S, END_S))
PLANT = f'{plant_data.LIMITS}\n[plant]\nshifts = {{ only = "{HOURS}" }}\n'


def shift_of(line, defective):
    lot = {"line": line, "inspected": 1000, "defective": defective}
    return [lot | {"ts": END_S - 600 * n} for n in range(10, 0, -1)]


def summary_address(settings):
    return next(to for to in addresses(settings.notify) if to.is_for_summaries)


def last_heard(store, settings, time_s):
    """As if the route had been there at that time, and no worker since."""
    address = summary_address(settings)
    delivery = structs.replace(read_delivery(store, address), summarised_to_s=time_s)
    store.append(Append(keys.delivery_log(address.key), [encode(delivery)], 1))


def summaries(webhook):
    return [message for _, message in webhook.received if message["title"].startswith("Summary")]


def test_one_that_fails_holds_up_no_alert_and_goes_once_through_restarts(webhook):
    toml = PLANT + webhook.route("/", 'summary = true\nlines = ["smt-*", "<b>*"]')
    with Worker(toml) as worker:
        worker.send(shift_of("smt-1", 90) + shift_of("<b>@here\nx", 4) + shift_of("other", 1))
        (alert, *_) = worker.json("/api/alerts?open=true&line=smt-1")
        worker.post(f"/api/alerts/{alert['id']}/ack", {"by": "night lead", "why": "stencil"})
        wait_until(lambda: webhook.received, "the alert")
        worker.stop()
        assert summaries(webhook) == []  # that shift was over when the route came
        with closing(SqliteStore(worker.folder / "defectwatch.db")) as store:
            last_heard(store, parse_settings(tomllib.loads(toml)), END_S - 1)

        webhook.refusing = {"Worst lines": 500}
        worker.start()
        wait_until(lambda: TITLE in webhook.attempts, "a try")
        worker.send(failing("smt-2"))
        wait_until(lambda: "smt-2: limit alert" in webhook.titles("/"), "the next alert")
        (trouble,) = worker.json("/api/board")["freshness"]["undelivered"]
        assert trouble["address"] == "notify[0] (json, summaries)"
        worker.kill()
        webhook.refusing = {}
        worker.start()
        wait_until(lambda: summaries(webhook), "the summary")
        worker.stop()
        with closing(SqliteStore(worker.folder / "defectwatch.db")) as store:
            run_rounds(job_of(toml, store), 3)
    (summary,) = summaries(webhook)
    assert (summary["title"], summary["type"]) == (TITLE, "info")
    for said in (
        "In all: 4.7% (940 defective of 20,000).",
        "- smt-1: 9% (900 defective of 10,000), limit 2%",
        "- <b>@\u200bhere\\nx: 0.4%",
        "smt-1: limit, still open. Acknowledged by night lead: stencil.",
        f"{worker.url}/#view=summary&shift=only&day=",
    ):
        assert said in summary["message"]
    assert "other" not in summary["message"]


def job_of(toml, store, has_backlog=False):
    worker = worker_module.Worker(parse_settings(tomllib.loads(toml)), store)
    (job,) = [job for job in make_notifiers(worker, has_backlog) if job.name == "summary-0"]
    return job, worker


def run_rounds(job_and_worker, rounds):
    job, _ = job_and_worker
    job.wait_for_alerts()
    for _ in range(rounds):
        job.tell(True)
    job.close()


def test_it_waits_for_the_backlog_and_the_archive_and_makes_up_three_shifts(webhook, monkeypatch):
    def down():
        raise StoreUnavailableError("the archive is down")

    store = SqliteStore(None)
    both = _, worker = job_of(PLANT + webhook.route("/", "summary = true"), store, has_backlog=True)
    last_heard(store, worker.settings, END_S - 9 * DAY_S)
    worker.backlog.caught_up_to_s = END_S - 1
    with monkeypatch.context() as patch:
        patch.setattr(worker.archive, "reading", down)
        run_rounds(both, 2)
    assert (webhook.received, worker.health.why_not_ready()) == ([], [])
    run_rounds(both, 2)
    assert (len(summaries(webhook)), TITLE in webhook.titles("/")) == (3, False)
    worker.backlog.caught_up_to_s = time.time()
    run_rounds(both, 3)
    assert webhook.titles("/")[3:] == [TITLE]
    assert "Nothing was counted." in summaries(webhook)[-1]["message"]


def test_a_summary_that_cannot_be_made_is_told_as_such(webhook, monkeypatch):
    monkeypatch.setattr(sums, "MAX_ROWS", -1)
    store = SqliteStore(None)
    both = _, worker = job_of(PLANT + webhook.route("/", "summary = true"), store)
    last_heard(store, worker.settings, END_S - 1)
    run_rounds(both, 3)
    assert webhook.titles("/") == [TITLE.replace("Summary", "No summary")]


def test_two_workers_send_it_once_with_what_waited_in_kafka(webhook, kafka, redis_url):
    route = webhook.route("/", "summary = true\nrules = []")
    with Deployment(kafka, redis_url, PLANT + route) as deployment:
        deployment.produce([lot for line in "abcdefgh" for lot in shift_of(line, 90)])
        last_heard(deployment.store, deployment.settings, END_S - 1)
        workers = deployment.two_workers()
        wait_until(lambda: webhook.received, "the summary")
        for worker in workers:
            worker.stop()
        run_rounds(job_of(deployment.toml, deployment.store), 3)
    assert webhook.titles("/") == [TITLE]
    assert "(7,200 defective of 80,000)" in summaries(webhook)[0]["message"]
