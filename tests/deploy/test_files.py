"""What can be checked of deploy/ without a running service."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import yaml

from defectwatch.rules import Rule
from tests.deploy import viewer
from tests.deploy.monitoring import DEPLOY
from tests.servers.process import program

HERE = Path(__file__).parent


def succeeds(*command):
    result = subprocess.run(command, cwd=DEPLOY.parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def alerts_of(kind):
    (group,) = yaml.safe_load((DEPLOY / f"prometheus/rules/{kind}.yml").read_text())["groups"]
    return {rule["alert"]: rule["expr"] for rule in group["rules"] if "alert" in rule}


def test_the_settings_are_valid_as_they_stand(tmp_path):
    config = shutil.copytree(DEPLOY / "prometheus", tmp_path / "copy") / "prometheus.yml"
    config.write_text(config.read_text().replace("/run/defectwatch/", ""))
    config.with_name("read-token").write_text("as Compose makes it")
    succeeds(program("promtool"), "check", "config", config)
    succeeds(program("amtool"), "check-config", DEPLOY / "alertmanager/alertmanager.yml")


@pytest.mark.parametrize("kind", ["lines", "service"])
def test_each_alert_fires_when_it_should(kind):
    path = HERE / f"rules/{kind}.yml"
    succeeds(program("promtool"), "test", "rules", path)
    checks = [
        c for test in yaml.safe_load(path.read_text())["tests"] for c in test["alert_rule_test"]
    ]
    assert {c["alertname"] for c in checks if c.get("exp_alerts")} == alerts_of(kind).keys()


def test_every_rule_of_the_service_has_an_alert():
    matched = re.findall(r'rule=~?"([^"]+)"', " ".join(alerts_of("lines").values()))
    assert set("|".join(matched).split("|")) == set(get_args(Rule)) - {"repaired"}  # good news


@pytest.mark.parametrize("kind", ["lines", "service"])
def test_the_manual_lists_every_alert(kind):
    manual = (DEPLOY.parent / "docs/monitoring.md").read_text()
    assert [name for name in alerts_of(kind) if f"`{name}`" not in manual] == []


def test_the_committed_dashboards_are_what_the_script_builds(tmp_path):
    succeeds(sys.executable, "-m", "deploy.grafana", tmp_path)
    built, committed = (
        {path.name: path.read_text() for path in folder.iterdir()}
        for folder in (tmp_path, DEPLOY / "grafana/dashboards")
    )
    assert built == committed, "run: python -m deploy.grafana"


@pytest.mark.parametrize("name", viewer.NAMES)
def test_panels_fill_the_grid_and_keep_to_the_chosen_deployment(name):
    cells = []
    for panel in viewer.load(name)["panels"]:
        x, y, width, height = (panel["gridPos"][key] for key in "xywh")
        cells += [(i, j) for i in range(x, x + width) for j in range(y, y + height)]
        for target in panel["targets"]:
            assert target["datasource"]["uid"] == "${datasource}"
            metrics = re.findall(r"\b(?:defectwatch_\w+|process_\w+|up\b)(.{0,11})", target["expr"])
            assert set(metrics) == {'{job="$job"'}
    rows = max(y for _, y in cells) + 1
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(rows)]
