"""The archive as Compose sets it up, and each query of its dashboard and its manual."""

import re
import subprocess
import time

import psycopg
import pytest
import yaml

from tests.deploy import viewer
from tests.deploy.monitoring import DEPLOY
from tests.harness import archive
from tests.harness.worker import Worker
from tests.servers.postgres import LocalPostgres
from tests.servers.process import HOST, program, wait_until
from tests.test_compose import SERVICES, run_entrypoint

SETTINGS = '[defaults]\nlimit = "2%"\n[input]\nproduct = "part"\ntags = ["cavity"]\n'
START_S = 1_772_668_800  # 5 March 2026
LOT = {"line": "a", "part": "M1", "cavity": 4, "inspected": 100, "defect_type": "void"}
EVENTS = [
    *(LOT | {"ts": START_S + 600 * n, "defective": 20} for n in range(10)),
    {"line": "b", "ts": START_S, "exposure": 2.5, "defects": 5},
]
MANUAL = re.findall(r"```sql\n(.+?)```", (DEPLOY.parent / "docs/archive.md").read_text(), re.DOTALL)


def fill(worker):
    worker.send(EVENTS)
    assert worker.post("/api/lines/a/reset", {"by": "setter", "why": "new tool"}).status < 300


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """Connected as Grafana is, to what a worker wrote with the password file."""
    folder = tmp_path_factory.mktemp("passwords")
    run_entrypoint("passwords", folder)
    writer = (folder / "writer").read_text().strip()
    run_entrypoint("passwords", folder)
    assert [p.name for p in folder.iterdir() if p.stat().st_mode & 0o077] == ["reader"]
    source = yaml.safe_load((DEPLOY / "grafana/provisioning/datasources/archive.yaml").read_text())
    (source,) = source["datasources"]
    with LocalPostgres() as server:
        owner = SERVICES["postgres"]["environment"]["POSTGRES_USER"]
        server.rows(f"CREATE ROLE {owner} LOGIN SUPERUSER PASSWORD '{writer}'")
        server.rows(f"CREATE DATABASE {owner}")
        url = SERVICES["worker"]["environment"]["DEFECTWATCH_ARCHIVE"]
        url = url.replace("@postgres/", f"@{HOST}:{server.port}/")
        env = {"DEFECTWATCH_ARCHIVE": url, "PGPASSFILE": str(folder / "pgpass")}
        script = (DEPLOY / "postgres/reader.sql").read_text().replace("/run/passwords", str(folder))
        psql = [program("psql"), "-v", "ON_ERROR_STOP=1", url]
        subprocess.run(psql, input=script, text=True, check=True, env=env | {"PATH": "/bin"})
        with Worker(SETTINGS, env=env) as worker:
            fill(worker)
            worker.stop()
        with psycopg.connect(
            host=HOST,
            port=server.port,
            user=source["user"],
            dbname=source["jsonData"]["database"],
            password=(folder / "reader").read_text().strip(),
            autocommit=True,
        ) as connection:
            yield connection


def test_every_panel_shows_what_was_sent(reader):
    def shown(panel):
        sql = panel["targets"][0]["rawSql"].replace("$__unixEpochFrom()", str(START_S))
        sql = sql.replace("$__unixEpochTo()", str(int(time.time()) + 60))
        group = 'floor((start_s)/86400)*86400 AS "time"'
        return reader.execute(sql.replace("$__unixEpochGroupAlias(start_s, $__interval)", group))

    panels = {p["title"]: shown(p).fetchall() for p in viewer.load("archive")["panels"]}
    assert "limit" in [rule for _, rule, _ in panels.pop("Alerts")]
    assert [row[1:] for row in panels.pop("Who reacted")] == [("a", "reset", "setter", "new tool")]
    assert panels == {
        "Share of items defective": [(START_S, 0.2)],
        "Defects per unit of exposure": [(START_S, 2)],
        "Lines that count defective items": [("a", 200, 1000, 0.2)],
        "Lines that count defects per unit of exposure": [("b", 5, 2.5, 2)],
        "Products, on lines that count items": [("M1", 200, 1000, 0.2)],
        "Defect types": [("void", 200)],
    }


def test_the_reader_can_change_nothing(reader):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        reader.execute("DELETE FROM tally_rows")


def test_the_manual_s_queries_find_rows(reader):
    assert len(MANUAL) >= 3
    for query in (query for query in MANUAL if "-- SQLite" not in query):
        assert reader.execute(query).fetchall(), query
    with Worker(SETTINGS) as worker:
        fill(worker)
        rows = archive.rows_in(worker.folder / "defectwatch.archive.db")
        wait_until(lambda: archive.held_by(worker) and rows("SELECT * FROM actions"), "the archive")
        for query in (query for query in MANUAL if "-- PostgreSQL" not in query):
            assert rows(query), query
