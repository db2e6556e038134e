"""`send` and `rejects` against a real embedded service."""

import json
import os
import sys

import pytest

from stream.cli.client import Client, ServiceUnavailableError
from stream.cli.sending import to_service
from tests.reading import records, run, totals
from tests.servers.process import HOST, free_port
from tests.servers.service import LocalService

SETTINGS = """
[service]
id_window = 200
[input]
line = "Cell"
result = "test.verdict"
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "plant.toml").write_text(SETTINGS)
    return tmp_path / "plant.toml"


@pytest.fixture
def service(config):
    with LocalService(sys.executable, "-m", "stream", "serve", "--config", config) as service:
        yield service


def counted(service):
    return totals(service.get("/api/lines").json())


def test_a_file_counts_once_however_often_it_is_sent(service, config, tmp_path, monkeypatch):
    def send(path, *more):
        result = run("send", path, "--config", config, "--url", service.url, "--json", *more)
        return result.exit_code, records(result, "sent")[0]

    short = tmp_path / "short.csv"
    short.write_text("cell;test.verdict\na;OK\na;OK\n;NG\n")
    assert send(short, "--line", "b")[1]["repeats"] == 0
    assert send(short, "--line", "b")[1]["repeats"] == 3
    assert counted(service) == {"a": (0, 2), "b": (1, 1)}
    os.utime(short, ns=(1, 1))  # as the next shift's report might have the very same rows
    send(short, "--line", "b")
    assert counted(service) == {"a": (0, 4), "b": (2, 2)}

    post, posts = Client.post_events, []

    def lose_some_answers(*arguments):
        posts.append(post(*arguments))
        if len(posts) % 3 == 0:
            raise ServiceUnavailableError("lost")
        return posts[-1]

    monkeypatch.setattr(Client, "post_events", lose_some_answers)
    longer_than_the_window = tmp_path / "long.json"
    longer_than_the_window.write_text(json.dumps([{"Cell": "c", "test": {"verdict": "NG"}}] * 700))
    assert send(longer_than_the_window)[1]["repeats"] == 300
    assert send(longer_than_the_window)[1]["repeats"] == 700
    assert counted(service)["c"] == (700, 700)

    service.stop()
    for state in service.folder.glob("defectwatch.db*"):
        state.unlink()
    service.start()
    send(longer_than_the_window)
    assert counted(service) == {"c": (700, 700)}


def test_rejects_are_kept_listed_and_sent_again(service, config, tmp_path):
    def command(*arguments):
        return run(*arguments, "--config", config, "--url", service.url, "--json")

    rows = tmp_path / "rows.csv"
    rows.write_text("cell,test.verdict\na,OK\na,1\na,0\na,1\na,OK,too many\n")
    sent = command("send", rows)
    assert sent.exit_code == 1
    assert [r["position"]["row"] for r in records(sent, "reject")] == [3, 4, 5, 6]
    assert len(records(command("rejects"), "reject")) == 4
    groups = map(json.loads, command("rejects", "--group").stdout.splitlines())
    assert [group["count"] for group in groups] == [3, 1]
    assert "too many" in run("rejects", "--url", service.url, "--reason", "OBJECT").stdout

    config.write_text(SETTINGS + "pass_values = [0]\nfail_values = [1]")
    service.stop()
    service.start()
    [again] = records(command("rejects", "--send"), "sent_again")
    assert (again["sent"], again["still_rejected"]) == (3, 1)
    [again] = records(command("rejects", "--send"), "sent_again")
    assert (again["sent"], again["sent_before"]) == (0, 3)
    assert records(command("send", rows), "sent")[0]["repeats"] == 4
    assert counted(service) == {"a": (2, 4)}


def test_no_service(tmp_path, monkeypatch):
    monkeypatch.setattr(to_service, "_FIRST_PATIENCE_S", 0)
    (tmp_path / "a.csv").write_text("line,result\na,ok\n")
    result = run("send", tmp_path / "a.csv", "--url", f"{HOST}:{free_port()}")
    assert (result.exit_code, "no answer from" in result.stderr) == (2, True)
