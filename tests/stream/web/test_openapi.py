"""The service's description of itself, held against what it really does."""

import json
import tomllib
from pathlib import Path
from unittest.mock import MagicMock

import pytest
from aiohttp import web
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from defectwatch import simulation
from defectwatch.errors import SettingsError
from defectwatch.events import Messages
from defectwatch.input.reader import Reader
from defectwatch.settings.input import InputSettings
from defectwatch.settings.load import parse_settings
from stream.web.server import make_app
from tests.harness import plant_data
from tests.harness.worker import Worker

EXAMPLES = Path(__file__).parents[3] / "examples"
SETTINGS = """
[defaults]
limit = "2%"
prior = "reference"
silent_after = "10m"
rules_off = ["shift_down"]
[lines.camera]
prior = { mean = "1%", sd = 0.005 }
false_reject_rate = 0.001
[input.topics.other]
line = ["cell", "product"]
[kafka]
topic = "in.spections"
"""
EVENTS = [
    {"line": "camera", "result": "fail", "id": 7, "defect_type": "void", "extra": []},
    {"line": "lots", "inspected": 50, "defective": 2, "ts": "2027-01-02T08:00:00Z"},
    {"line": "coil", "defects": 3, "exposure": 12.5, "ts": 1_800_000_000},
    {"line": "idle", "defects": 0, "exposure": 0},
]


@pytest.fixture(scope="module")
def worker():
    with Worker(SETTINGS) as worker:
        worker.send([*plant_data.make_events(10_000, lines=6), *EVENTS, {"line": "bad"}])
        yield worker


@pytest.fixture(scope="module")
def description(worker):
    return worker.json("/api/openapi.json")


def validator(worker, name):
    schema = worker.json(f"/api/schemas/{name}.json")
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_it_is_valid_and_describes_every_route(description):
    validate(description)
    served = {
        (route.method.lower(), route.resource.canonical)
        for route in make_app(MagicMock(), None).router.routes()
        if route.method != "HEAD" and not isinstance(route.resource, web.StaticResource)
    }
    paths = description["paths"]
    assert {(method, path) for path in paths for method in paths[path]} == served
    assert all(each["summary"] for methods in paths.values() for each in methods.values())


def test_real_requests_and_answers_fit(worker, description):
    def fits(value, content):
        schema = content["application/json"]["schema"] | {"components": description["components"]}
        Draft202012Validator(schema).validate(value)

    values = {"line": "camera", "name": "event"}
    values["alert"] = worker.json("/api/alerts?open=true")[0]["episode"]
    calls = [
        ("/api/events", "", EVENTS, 200),
        ("/api/events", "", {"line": "lots", "inspected": 1, "defective": 2}, 422),
        ("/api/alerts/{alert}/ack", "", {"by": "me"}, 200),
        ("/api/lines/{line}/reset", "", {"why": "repaired"}, 200),
        ("/api/alerts", "?open=true", None, 200),
        ("/api/alerts", "?limit=0", None, 400),
        ("/api/board", "?page=0", None, 400),
        ("/api/board/line", "", None, 400),
        ("/api/board/line", "?line=absent", None, 404),
        *[("/api/board/line", f"?line={x['line']}", None, 200) for x in worker.json("/api/lines")],
    ]
    called = {path for path, *_ in calls} - {"/api/alerts", "/api/board"}
    calls += [(path, "", None, 200) for path in description["paths"].keys() - called]
    for path, query, body, status in calls:
        url = path.format(**values) + query
        answer = worker.post(url, body) if body else worker.get(url)
        assert answer.status == status, url
        operation = description["paths"][path]["post" if body else "get"]
        if body:
            fits(body, operation["requestBody"]["content"])
        responses = operation["responses"]
        content = responses.get(str(status), responses["default"])["content"]
        assert answer.headers["Content-Type"].split(";")[0] in content
        if "application/json" in content:
            fits(answer.json(), content)


def test_records_fit_their_schema(worker):
    records = validator(worker, "record")
    worker.post("/api/lines/lots/reset")
    real = [*worker.json("/api/lines"), *worker.json("/api/alerts"), *worker.json("/api/rejects")]
    assert {record["type"] for record in real} == {"estimate", "alert", "action", "reject"}
    for record in real:
        records.validate(record)
    assert not records.is_valid(real[0] | {"status": "fine"})


def test_the_event_schema_and_the_reader_agree(worker):
    events, reader = validator(worker, "event"), Reader(InputSettings())
    good = EVENTS + [json.loads(text) for text in simulation.SimulatedPlant().past(200).messages]
    bad = [
        {"line": "a"},
        {"line": "a", "inspected": 5},
        {"line": "a", "inspected": 5, "defective": -1},
        {"line": "a", "inspected": 5.5, "defective": 1},
        {"line": "a", "defects": 10**13, "exposure": 1},
        {"line": "a", "result": "pass", "inspected": 5, "defective": 1},
        {"line": "a" * 201, "result": "pass"},
    ]
    for event in good + bad:
        _, problems = reader.read(Messages(values=[json.dumps(event).encode()]))
        assert events.is_valid(event) == (not problems) == (event in good), event


def test_the_settings_schema_and_the_loader_agree(worker):
    settings = validator(worker, "settings")
    examples = [path.read_text("utf-8") for path in EXAMPLES.glob("*/settings.toml")]
    assert examples
    for text in (SETTINGS, simulation.SimulatedPlant().settings_toml(), *examples):
        settings.validate(tomllib.loads(text))
    for text in (
        "limit = 0.02",
        "[defaults]\nlimmit = 0.02",
        "[lines.a]\nlimit = -1",
        "[lines.a]\nrules_off = ['all']",
        "[lines.a]\ndefects_per_false_alert = '500'",
        "[kafka]\ntopic = 'a b'",
    ):
        assert not settings.is_valid(tomllib.loads(text))
        with pytest.raises(SettingsError):
            parse_settings(tomllib.loads(text))


def test_the_board_may_load_nothing_foreign_and_not_be_framed(worker):
    for path in ("/", "/board/index.html", "/board/main.js"):
        policy = worker.get(path).headers["Content-Security-Policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert "unsafe" not in policy
