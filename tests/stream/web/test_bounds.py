"""Who may read, and what one client or one flood of rejects can cost the others."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
import urllib3

from tests.harness.worker import COMMAND, Worker, run
from tests.servers.process import clean_env

TOKENS = {"DEFECTWATCH_TOKEN": "writes", "DEFECTWATCH_READ_TOKEN": "reads"}
GUARDED = [
    "/api/lines",
    "/api/lines/a",
    "/api/alerts",
    "/api/rejects",
    "/api/board",
    "/api/board/line?line=a",
    "/metrics",
]
EVENT = {"line": "a", "result": "pass"}


@pytest.fixture(scope="module")
def worker():
    with Worker(env={"DEFECTWATCH_TOKEN": "writes"}) as worker:
        yield worker


def status(worker, path, token=None, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return urllib3.request("GET", worker.url + path, headers=headers).status


@pytest.mark.parametrize(
    ("host", "env"), [("0.0.0.0", {"DEFECTWATCH_TOKEN": "writes"}), ("127.0.0.1", TOKENS)]
)
def test_off_loopback_or_with_a_read_token_reads_need_a_token(host, env):
    with Worker("", "--host", host, env=env) as worker:
        assert worker.post("/api/events", EVENT, Authorization="Bearer reads").status == 401
        assert worker.post("/api/events", EVENT, Authorization="Bearer writes").status == 200
        for path in GUARDED:
            assert [status(worker, path, token) for token in (None, "write")] == [401, 401]
            assert {status(worker, path, token) for token in env.values()} == {200}
        for path in ("/", "/board/main.js", "/healthz", "/readyz"):
            assert status(worker, path) == 200
        assert "DEFECTWATCH_READ_TOKEN" in run("status", "--url", worker.url).stderr
        least = dict([list(env.items())[-1]])
        assert run("rejects", "--url", worker.url, env=least).stdout == "No rejects.\n"


def test_on_loopback_a_proxy_or_another_page_needs_the_token_to_read(worker):
    assert status(worker, "/api/lines") == 200
    assert status(worker, "/api/lines", Host="board.example") == 401
    assert status(worker, "/api/lines", "writes", Host="board.example") == 200


def test_a_token_may_be_of_any_script_and_end_in_a_newline():
    with Worker(env={"DEFECTWATCH_TOKEN": "合言葉\n"}) as worker:
        event, header = {"line": "a", "result": "pass"}, "Bearer 合言葉".encode()
        assert worker.post("/api/events", event, Authorization=header).status == 200
        assert worker.post("/api/events", event, Authorization=header[:-3]).status == 401


def test_a_read_token_that_would_guard_nothing_is_refused(tmp_path):
    refused = run("serve", "--port", 0, env={"DEFECTWATCH_READ_TOKEN": "reads"}, cwd=tmp_path)
    assert (refused.returncode, "DEFECTWATCH_TOKEN" in refused.stderr) == (2, True)


def test_a_query_parameter_that_would_be_ignored_is_refused(worker):
    for path, named in {
        "/api/alerts?since=2027-01-01": "`since`; this route takes `limit`",
        "/api/lines?line=a": "`line`; this route takes none",
        "/api/alerts?line=a&line=b": "more than once",
    }.items():
        answer = worker.get(path)
        assert (answer.status, named in answer.json()["error"]) == (400, True)
    assert status(worker, "/?from=a-bookmark") == 200


def test_a_flag_may_be_spelled_in_the_usual_ways(worker):
    assert {status(worker, f"/api/alerts?open{end}") for end in ("", "=", "=yes", "=0")} == {200}
    assert status(worker, "/api/alerts?open=perhaps") == 400


def test_stalled_uploads_hold_up_no_other(worker):
    host, port = worker.url.removeprefix("http://").split(":")
    head = (
        f"POST /api/events HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer writes\r\n"
        "Content-Length: 9000000\r\n\r\n"
    )
    with ExitStack() as stalled:
        connections = [
            stalled.enter_context(socket.create_connection((host, port))) for _ in range(8)
        ]
        for connection in connections:
            connection.sendall(head.encode() + b" " * 2**21)
        answer = worker.post("/api/events", [EVENT] * 50_000, Authorization="Bearer writes")
        assert answer.json()["accepted"] == 50_000
        for connection in connections:
            with pytest.raises(BlockingIOError):  # none has had to time out
                connection.recv(1, socket.MSG_DONTWAIT)


def peak_mb(*arguments, cwd):
    """Of a command. A small process starts it, as a child inherits its parent's peak."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=open('printed', 'w'));"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, *COMMAND, *arguments]
    return int(subprocess.check_output(command, cwd=cwd, env=clean_env())) / 1000


def test_large_rejects_are_bounded_by_bytes_and_listed_and_saved_in_a_stream():
    with Worker() as worker:
        listing, saving = ("rejects", "--json", "--url", worker.url), ("backup", "plant.backup")
        idle = [peak_mb(*each, cwd=worker.folder) for each in (listing, ("backup", "empty"))]
        for start in range(0, 2000, 50):
            bad = [{"n": n, "note": "x" * 100_000} for n in range(start, start + 50)]
            assert worker.post("/api/events", bad).status == 422
        assert (worker.folder / "defectwatch.db").stat().st_size < 125e6

        held = psutil.Process(worker.pid).memory_info().rss
        answer = urllib3.request("GET", f"{worker.url}/api/rejects", preload_content=False)
        for _ in answer.stream(2**22):
            assert psutil.Process(worker.pid).memory_info().rss < held + 40e6

        assert peak_mb(*saving, cwd=worker.folder) < idle[1] + 40
        assert peak_mb(*listing, cwd=worker.folder) < idle[0] + 40
        with (worker.folder / "printed").open() as printed:
            kept = [json.loads(json.loads(line)["raw"])["n"] for line in printed]
        assert kept == list(range(2000 - len(kept), 2000))
        assert 950 < len(kept) <= 1000

        worker.stop()
        assert run("restore", "plant.backup", "--db", "new.db", cwd=worker.folder).returncode == 0
        worker.arguments += ["--db", "new.db"]
        worker.start()
        assert [json.loads(r["raw"])["n"] for r in worker.json("/api/rejects")] == kept
