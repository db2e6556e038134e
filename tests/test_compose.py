"""What can be checked of the image and the compose file without a Docker engine."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from defectwatch.settings.load import load_settings
from tests.deploy.monitoring import Alertmanager, Prometheus, Webhook
from tests.harness.worker import Worker
from tests.servers.containers import KAFKA_IMAGE, REDIS_IMAGE
from tests.servers.process import program, wait_until

ROOT = Path(__file__).parents[1]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]


def compose():
    plugin = ["docker", "compose"]
    if shutil.which("docker"):
        version = subprocess.run([*plugin, "version"], capture_output=True)
        if version.returncode == 0:
            return plugin
    return [program("docker-compose")]


def run_entrypoint(service, folder, *arguments, **env):
    """Run a service's shell script here, with `folder` standing for its volume."""
    command = [part.replace("$$", "$") for part in SERVICES[service]["entrypoint"]] + [*arguments]
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.check_output(command, cwd=folder, env={"PATH": path, **env}, text=True)


def test_compose_accepts_the_file_with_no_variable_set():
    env = {name: os.environ[name] for name in ("PATH", "HOME")}
    result = subprocess.run(
        [*compose(), "config"], cwd=ROOT, env=env, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert yaml.safe_load(result.stdout)["services"].keys() == SERVICES.keys()


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_only_on_loopback_with_a_pinned_image_and_no_fixed_secret(name):
    service = SERVICES[name]
    assert "network_mode" not in service
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert "build" in service or re.search(r":v?\d", service["image"])
    for key, value in service.get("environment", {}).items():
        if key.endswith(("TOKEN", "PASSWORD", "SECRET")):
            assert re.fullmatch(r"\$\{\w+:-\}", value)


def test_both_servers_keep_their_data_on_volumes():
    kafka, redis = SERVICES["kafka"], SERVICES["redis"]
    assert kafka["volumes"] == [f"kafka:{kafka['environment']['KAFKA_LOG_DIRS']}"]
    assert redis["volumes"] == ["redis:/data"]
    assert {"kafka", "redis"} <= COMPOSE["volumes"].keys()
    assert "--appendonly yes" in " ".join(redis["command"])
    assert "--maxmemory-policy noeviction" in " ".join(redis["command"])
    assert (kafka["image"], redis["image"]) == (KAFKA_IMAGE, REDIS_IMAGE)


@pytest.mark.parametrize(
    ("name", "needs"),
    [("defectwatch", "kafka"), ("defectwatch", "redis"), ("simulator", "defectwatch")],
)
def test_a_service_waits_until_what_it_needs_is_healthy(name, needs):
    assert SERVICES[name]["depends_on"][needs] == {"condition": "service_healthy"}
    assert SERVICES[needs]["healthcheck"]["test"]


def test_each_deployment_makes_its_own_token_and_keeps_it(tmp_path_factory):
    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")
    run_entrypoint("setup", first)
    token = (first / "token").read_text().strip()
    assert len(token) >= 32
    assert load_settings(first / "plant.toml").lines["smt-*"]["limit"] == 0.02
    run_entrypoint("setup", first)
    run_entrypoint("setup", second)
    assert (first / "token").read_text().strip() == token
    assert (second / "token").read_text().strip() != token

    (first / "shared").mkdir()
    run_entrypoint("read-token", first / "shared")
    read_token = (first / "shared/read-token").read_text().strip()
    run_entrypoint("read-token", first / "shared")
    assert len(read_token) >= 32

    stand_in = first / "defectwatch"
    stand_in.write_text('#!/bin/sh\nprintf %s "$DEFECTWATCH_TOKEN $DEFECTWATCH_READ_TOKEN"')
    stand_in.chmod(0o755)
    assert run_entrypoint("defectwatch", first, DEFECTWATCH_TOKEN="") == f"{token} {read_token}"
    assert run_entrypoint("defectwatch", first, DEFECTWATCH_TOKEN="mine") == f"mine {read_token}"


def test_grafana_gets_an_admin_password_of_its_own_and_others_may_only_look(tmp_path_factory):
    def password(folder):
        printed = run_entrypoint("grafana", folder, "env", GF_PATHS_DATA=str(folder))
        return re.search(r"^GF_SECURITY_ADMIN_PASSWORD=(.{32,})$", printed, re.MULTILINE)[1]

    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")
    assert password(first) == password(first) != password(second)
    assert (first / "admin-password").read_text().strip() == password(first)
    assert SERVICES["grafana"]["environment"]["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"


def on_the_host(service, path):
    """The file or folder of the checkout that a service finds at `path`."""
    mounts = (volume.split(":")[:2] for volume in SERVICES[service]["volumes"])
    source, target = next(mount for mount in mounts if Path(path).is_relative_to(mount[1]))
    return ROOT / source / Path(path).relative_to(target)


def flag(service, name):
    return dict(part.split("=", 1) for part in SERVICES[service]["command"])[name]


def address(service):
    return f"{service}:{SERVICES[service]['ports'][0].rpartition(':')[2]}"


def test_prometheus_finds_alertmanager_and_every_worker_however_many():
    config = yaml.safe_load(
        on_the_host("prometheus", flag("prometheus", "--config.file")).read_text()
    )
    (alertmanagers,) = config["alerting"]["alertmanagers"]
    assert alertmanagers["static_configs"] == [{"targets": [address("alertmanager")]}]
    assert on_the_host("alertmanager", flag("alertmanager", "--config.file")).is_file()
    (discovery,) = config["scrape_configs"][0]["dns_sd_configs"]
    assert f"defectwatch:{discovery['port']}" == address("defectwatch")
    for name in ("defectwatch", "worker"):
        assert SERVICES[name]["networks"]["default"]["aliases"] == discovery["names"]
    assert not {"ports", "container_name"} & SERVICES["worker"].keys()


def test_prometheus_gets_the_read_token_alone_and_scrapes_with_it():
    config = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
    path = config["scrape_configs"][0]["authorization"]["credentials_file"]
    assert on_the_host("prometheus", path) == on_the_host("read-token", "/data/read-token")
    assert on_the_host("prometheus", path) != on_the_host("setup", "/data/read-token")
    tokens = {"DEFECTWATCH_TOKEN": "writes", "DEFECTWATCH_READ_TOKEN": "reads"}
    with (
        Webhook() as webhook,
        Alertmanager(webhook) as alertmanager,
        Worker(env=tokens) as worker,
        Prometheus([worker], alertmanager) as prometheus,
    ):
        assert worker.get("/metrics").status == 401
        wait_until(lambda: prometheus.value("defectwatch_store_up") == 1, "a scrape")


def test_grafana_finds_prometheus_and_its_dashboards():
    def provisioned(kind, name="*"):
        (path,) = on_the_host("grafana", f"/etc/grafana/provisioning/{kind}").glob(f"{name}.yaml")
        return yaml.safe_load(path.read_text())

    (source,) = provisioned("datasources", "prometheus")["datasources"]
    config = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
    assert source["url"] == f"http://{address('prometheus')}"
    assert source["jsonData"]["timeInterval"] == config["global"]["scrape_interval"]
    (provider,) = provisioned("dashboards")["providers"]
    assert len(list(on_the_host("grafana", provider["options"]["path"]).glob("*.json"))) == 4
    home = SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert on_the_host("grafana", home).is_file()


def test_monitoring_keeps_its_data_on_volumes():
    for name, folder in {
        "prometheus": flag("prometheus", "--storage.tsdb.path"),
        "alertmanager": flag("alertmanager", "--storage.path"),
        "grafana": "/var/lib/grafana",
    }.items():
        assert f"{name}:{folder}" in SERVICES[name]["volumes"]
        assert name in COMPOSE["volumes"]


def test_the_image_does_not_run_as_root():
    last_stage = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    assert re.findall(r"^USER (\S+)", last_stage, re.MULTILINE)[-1] not in ("root", "0")
