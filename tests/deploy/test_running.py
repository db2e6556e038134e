"""A real Prometheus and Alertmanager watch two workers on real Kafka and Redis.

The tests share one deployment and run in order: the last ones stop its workers.
"""

import math
import re
import subprocess
import time
from types import SimpleNamespace

import pytest

from stream.web.line_series import STATUS_LEVELS
from tests.deploy import viewer
from tests.deploy.monitoring import DEPLOY, Alertmanager, Prometheus, Webhook
from tests.deploy.viewer import Viewer
from tests.harness import plant_data
from tests.harness.deployment import Deployment
from tests.servers.process import program, wait_until

FAULTY = '<b>smt</b> "1"/a\\n\nb'
AWKWARD = [
    FAULTY,
    "<script>alert(1)</script>",
    "back\\slash\\",
    "it's `a` (b|c).*",
    '"} or up{a="',
    "$job ${line} $__interval {{line}}",
    "100% \\x41 %41 +&#",
    "Größe 线 🏭",
    "a\rb\tc\x00d\x1b",
]
ITEMS, COILS = "Lines that count defective items", "Lines that count defects per unit of exposure"


def lots(line, defective, count=1):
    return [{"line": line, "inspected": 200, "defective": defective}] * count


def healthy_events():
    events = [event for n, line in enumerate(AWKWARD) for event in lots(line, 1, 10 + n)]
    return [
        *events,
        *lots("clean", 0, 2),
        *[{"line": "coil", "exposure": 400.5, "defects": 2}] * 5,
        {"line": "clean coil", "exposure": 2.5, "defects": 0},
        {"line": "idle coil", "exposure": 0, "defects": 0},
    ]


@pytest.fixture(scope="module")
def site(kafka, redis_url):
    with Deployment(kafka, redis_url) as deployment:
        webhook = deployment.enter_context(Webhook())
        alertmanager = deployment.enter_context(Alertmanager(webhook))
        workers = deployment.two_workers()
        prometheus = deployment.enter_context(Prometheus(workers, alertmanager))
        site = SimpleNamespace(
            deployment=deployment, webhook=webhook, workers=workers, prometheus=prometheus
        )
        produce(site, healthy_events())
        produce(site, lots(FAULTY, 30, 6) + [{"line": "coil", "exposure": 10, "defects": 25}] * 4)
        yield site


def produce(site, events):
    """Returns once Prometheus has seen the outcome on each running worker."""
    site.deployment.produce(events)
    site.deployment.settle()
    running = sum(worker.process.poll() is None for worker in site.workers)
    settled = f"timestamp(defectwatch_store_up) > {time.time()}"
    wait_until(lambda: len(site.prometheus.query(settled)) == running, "a scrape of each worker")


def assert_each_line_shows_once_and_exactly(site, worker):
    estimates = {estimate["line"]: estimate for estimate in worker.json("/api/lines")}
    totals = plant_data.totals(site.deployment.sent)
    plant = Viewer(site.prometheus, "plant")
    tables = {"beta": plant.rows(ITEMS), "gamma": plant.rows(COILS)}
    assert sorted([*tables["beta"], *tables["gamma"]]) == sorted(totals)
    for line, (_, count, size) in totals.items():
        estimate = estimates[line]
        row = tables[estimate["model"]][line]
        assert row["Status"] == STATUS_LEVELS[estimate["status"]]
        page = Viewer(site.prometheus, "line", line=line)
        assert page.shown("Since the last reset") == {"defects": count, "inspected": size}
        if count:
            assert row["Rate"] == page.shown("Rate now")["rate"] == estimate["current"]["mean"]
    for status in STATUS_LEVELS:
        lines = sum(estimate["status"] == status for estimate in estimates.values())
        assert plant.shown(f"Lines: {status}") == {status: lines}
    waiting = worker.json("/api/alerts?open=true")
    assert plant.shown("Unacknowledged") == {"alerts": len(waiting)}
    assert Viewer(site.prometheus, "service").shown("Lines") == {"lines": len(totals)}


def test_promtool_accepts_the_metrics(site):
    text = site.workers[0].get("/metrics").data
    result = subprocess.run(
        [program("promtool"), "check", "metrics"], input=text, capture_output=True
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")


def test_the_manual_lists_every_metric(site):
    manual = (DEPLOY.parent / "docs/monitoring.md").read_text()
    names = re.findall(
        r"^# TYPE (defectwatch_\w+)", site.workers[0].get("/metrics").data.decode(), re.M
    )
    assert set(re.findall(r"^\| `(defectwatch_\w+)", manual, re.M)) == set(names)


def test_the_line_variable_offers_each_name_as_it_was_sent(site):
    options = Viewer(site.prometheus, "line").options["line"]
    assert sorted(options) == sorted([*AWKWARD, "clean", "coil", "clean coil", "idle coil"])


def test_with_two_workers_each_line_shows_once(site):
    assert all(worker.events for worker in site.workers)
    assert site.prometheus.value("sum(defectwatch_events_total)") == len(site.deployment.sent)
    assert_each_line_shows_once_and_exactly(site, site.workers[0])


@pytest.mark.parametrize("name", viewer.NAMES)
def test_every_query_returns_data(site, name):
    """On the line dashboard, for at least one kind of line."""
    pages = [Viewer(site.prometheus, name, line=x) for x in (FAULTY, "coil", "clean", "clean coil")]
    empty = [
        (title, target["expr"])
        for title, panel in pages[0].panels.items()
        for target in panel["targets"]
        if not any(math.isfinite(value) for page in pages for _, value in page.run(target))
    ]
    assert empty == []


def test_every_column_of_both_tables_has_data(site):
    plant = Viewer(site.prometheus, "plant")
    for title in (ITEMS, COILS):
        order = plant.panels[title]["transformations"][1]["options"]["indexByName"]
        assert set().union(*plant.rows(title).values()) == set(order) - {"line\\column"}


def test_a_rate_is_shown_in_its_lines_unit(site):
    for line, unit in ((FAULTY, "percentunit"), ("coil", "suffix:per unit")):
        page = Viewer(site.prometheus, "line", line=line)
        assert page.units("Rate now") == page.units("Defect rate") == {unit}


def test_a_line_without_a_defect_reads_as_below_and_one_without_data_has_no_rate(site):
    upper = site.workers[0].json("/api/lines/clean")["current"]["upper"]
    shown = Viewer(site.prometheus, "line", line="clean").shown("Rate now")
    assert shown == {"no defect yet: below": upper, "limit": 0.02}
    row = Viewer(site.prometheus, "plant").rows(ITEMS)["clean"]
    assert row.keys() == {"Status", "No defect yet: below", "Limit"}
    assert Viewer(site.prometheus, "line", line="idle coil").shown("Rate now") == {"limit": 0.02}


def test_alertmanager_delivers_each_limit_alert_once(site):
    wait_until(lambda: len(site.webhook.named("LineAboveLimit")) >= 2, "two limit alerts")
    alerts = site.webhook.named("LineAboveLimit")
    assert sorted(alert["labels"]["line"] for alert in alerts) == [FAULTY, "coil"]
    alert = next(alert for alert in alerts if alert["labels"]["line"] == FAULTY)
    assert (alert["status"], alert["receiver"]) == ("firing", "lines")
    assert alert["annotations"]["summary"] == (
        r'The defect rate of "<b>smt</b> \"1\"/a\\n\nb" is above its limit'
    )
    assert re.fullmatch(r"It is about [\d.]+%\.", alert["annotations"]["description"])
    one_offs = wait_until(lambda: site.webhook.named("LineOneOffAlert"), "a one-off alert")
    assert {alert["receiver"] for alert in one_offs} == {"one-offs"}
    assert site.prometheus.value('count(ALERTS{alertname="LineAboveWarningLevel"})') == 2
    assert not site.webhook.named("LineAboveWarningLevel")


def limit_alerts(site):
    return {
        alert["labels"]["line"]: alert
        for alert in site.prometheus.api("alerts")["alerts"]
        if alert["labels"]["alertname"] == "LineAboveLimit"
    }


def test_after_a_worker_stops_no_line_is_stale_or_missing_and_no_alert_restarts(site):
    since = limit_alerts(site)["coil"]["activeAt"]
    site.workers[0].stop()
    # Rates fall, so `max` would pick a stale copy if one were left.
    produce(site, [event for line in AWKWARD[1:] for event in lots(line, 0)] + lots(FAULTY, 1, 30))
    assert_each_line_shows_once_and_exactly(site, site.workers[1])
    wait_until(lambda: limit_alerts(site).keys() == {"coil"}, "the mended line's alert to end")
    assert limit_alerts(site)["coil"]["activeAt"] == since
    assert sorted(Viewer(site.prometheus, "service").shown("Workers").values()) == [-1, 1]


def test_with_no_worker_left_nothing_looks_well(site):
    site.workers[1].kill()
    wait_until(lambda: site.prometheus.query('ALERTS{alertname="DefectwatchDown"}'), "the alert")
    wait_until(
        lambda: "unknown" in limit_alerts(site)["coil"]["annotations"]["description"],
        "the limit alert to be kept",
    )
    plant = Viewer(site.prometheus, "plant")
    assert plant.shown("Lines: alert") == plant.shown("Unacknowledged") == plant.rows(ITEMS) == {}
    groups = site.prometheus.api("rules")["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
