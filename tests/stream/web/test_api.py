import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from defectwatch.limits import MAX_REQUEST_BYTES, MAX_REQUEST_EVENTS
from tests.harness import plant_data
from tests.harness.worker import Worker, run

ODD = '<b>"x"</b>/{y}\\ %2F?#\n\x1b[31m[red]/reset'


@pytest.fixture(scope="module")
def worker():
    with Worker(f"service.id_window = 10000\n{plant_data.LIMITS}") as worker:
        yield worker


def event(line, result="pass"):
    return {"line": line, "result": result}


def test_an_event_shows_as_soon_as_its_post_is_answered(worker):
    assert worker.send(event("one")) == {"accepted": 1, "repeats": 0, "rejected": []}
    assert worker.send([]) == {"accepted": 0, "repeats": 0, "rejected": []}
    estimate = worker.json("/api/lines/one")
    assert (estimate["type"], estimate["seq"], estimate["total"]["mode"]) == ("estimate", 1, None)
    assert estimate in worker.json("/api/lines")
    assert worker.get("/api/lines/absent").json() == {"error": "there is no line 'absent'"}


def test_concurrent_posts_each_get_their_own_receipt(worker):
    with ThreadPoolExecutor(16) as pool:
        receipts = pool.map(lambda n: worker.send([event("busy")] * n), range(200))
    assert [receipt["accepted"] for receipt in receipts] == list(range(200))
    assert worker.json("/api/lines/busy")["seq"] == sum(range(200))


def test_bad_events_are_named_and_kept_and_the_rest_counted(worker):
    bad = {"line": "mixed", "inspected": 5, "defective": 6}
    receipt = worker.send([event("mixed"), bad, 7, event("mixed")])
    assert (receipt["accepted"], [r["index"] for r in receipt["rejected"]]) == (2, [1, 2])
    bodies = [b'[{"line": "mixed", "result": "pass"},', b"[" * 100_000, b"\xff"]
    assert [worker.post("/api/events", body).status for body in bodies] == [422] * 3
    kept = worker.json("/api/rejects?limit=5")
    assert [reject.get("raw") for reject in kept] == [
        json.dumps(bad),
        "7",
        *(b.decode() for b in bodies[:2]),
        None,
    ]
    assert worker.json("/api/lines/mixed")["seq"] == 2


def test_json_lines_with_a_bom_and_compression(worker):
    body = b"\xef\xbb\xbf" + b'{"line": "nd", "result": "ok"}\r\n\r\n{broken\n' * 2
    headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
    receipt = worker.post("/api/events", gzip.compress(body), **headers).json()
    assert (receipt["accepted"], [r["index"] for r in receipt["rejected"]]) == (2, [2, 5])


def test_json_lines_need_no_content_type_and_an_indented_event_is_one_event(worker):
    assert (
        worker.post("/api/events", b'{"line": "nd2", "result": "ok"}\n' * 3).json()["accepted"] == 3
    )
    indented = json.dumps({"x": {}, **event("nd2")}, indent=2).encode()
    assert worker.post("/api/events", indented).json() == {
        "accepted": 1,
        "repeats": 0,
        "rejected": [],
    }


def test_a_request_that_could_not_be_retried_safely_is_refused(worker):
    events = [event("many") | {"id": n} for n in range(10_001)]
    refused = worker.post("/api/events", events)
    assert (refused.status, "id_window" in refused.json()["error"]) == (413, True)
    assert [worker.send(events[1:])["repeats"] for _ in range(2)] == [0, 10_000]


def test_requests_past_a_limit_are_refused(worker):
    before = worker.events
    host, port = worker.url.removeprefix("http://").split(":")
    with socket.create_connection((host, port), timeout=20) as connection:
        head = (
            f"POST /api/events HTTP/1.1\r\nHost: {host}\r\nContent-Length: {MAX_REQUEST_BYTES + 1}"
        )
        connection.sendall(head.encode() + b"\r\n\r\n")  # refused before any of the body is sent
        assert b" 413 " in connection.recv(1000)
    bomb = gzip.compress(b" " * 4 * MAX_REQUEST_BYTES, 1)
    assert worker.post("/api/events", bomb, **{"Content-Encoding": "gzip"}).status == 413
    too_many = worker.post("/api/events", [0] * (MAX_REQUEST_EVENTS + 1))
    assert (too_many.status, "500,000 events" in too_many.json()["error"]) == (413, True)
    assert worker.post("/api/events", b"").status == 400
    assert worker.get("/api/alerts?limit=-1").status == 400
    assert worker.events == before


def test_a_strange_name_stays_text_in_routes_metrics_logs_and_the_terminal(worker):
    worker.send([event(ODD, "fail")] * 10)
    assert worker.json(f"/api/lines/{quote(ODD, safe='')}")["line"] == ODD
    families = text_string_to_metric_families(worker.get("/metrics").data.decode())
    (rates,) = [family for family in families if family.name == "defectwatch_defect_rate"]
    assert ODD in [sample.labels["line"] for sample in rates.samples]
    shown = ODD.replace("\n", "\\n").replace("\x1b", "\\x1b")
    status, reset = run("status", ODD, "--url", worker.url), run("reset", ODD, "--url", worker.url)
    for text in (status.stdout, reset.stdout, worker.log):
        assert shown in text
        assert "\x1b" not in text
    assert worker.json(f"/api/alerts?line={quote(ODD, safe='')}")[-1]["state"] == "resolved"


def test_a_line_named_with_dots_can_be_reset(worker):
    worker.send(event(".."))
    assert run("reset", "..", "--by", "QA", "--url", worker.url).stdout == "..: reset by QA\n"


def test_acks_and_resets_say_what_is_wrong_with_them(worker):
    assert "`by`" in worker.post("/api/alerts/abc/ack", {"why": "x"}).json()["error"]
    assert worker.post("/api/alerts/abc/ack", {"by": "QA"}).status == 404
    refused = run("reset", "absent", "--url", worker.url)
    assert (refused.returncode, "there is no line 'absent'" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "rebound.example:8047", "Origin": "http://rebound.example:8047"},
        {"Host": "127.0.0.1.rebound.example"},
    ],
)
def test_another_web_page_cannot_write(worker, headers):
    assert worker.post("/api/events", event("guarded"), Origin=worker.url).status == 200
    before = worker.json("/api/lines/guarded")
    assert worker.post("/api/events", event("guarded"), **headers).status == 403
    assert worker.post("/api/lines/guarded/reset", **headers).status == 403
    assert worker.json("/api/lines/guarded") == before


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost", 200),
        ("127.0.0.1", 200),
        ("[::1]:80", 200),
        ("[::1]", 200),
        ("rebound.example", 403),
    ],
)
def test_without_a_token_it_answers_only_to_loopback_names(worker, host, status):
    assert (
        urllib3.request("GET", f"{worker.url}/api/lines", headers={"Host": host}).status == status
    )


def test_on_loopback_with_a_token_writes_need_it_and_reads_do_not():
    token = {"DEFECTWATCH_TOKEN": "s3cret"}
    with Worker(env=token) as worker:
        for wrong in ({}, {"Authorization": "Bearer s3cre"}, {"Authorization": "Bearer é"}):
            assert worker.post("/api/events", event("a"), **wrong).status == 401
        assert worker.post("/api/events", event("a"), Authorization="Bearer s3cret").status == 200
        assert "DEFECTWATCH_TOKEN" in run("reset", "a", "--url", worker.url).stderr
        assert run("reset", "a", "--url", worker.url, env=token).returncode == 0
        assert len(worker.json("/api/lines")) == 1
        assert "s3cret" not in worker.log
