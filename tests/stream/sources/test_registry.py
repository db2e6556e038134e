"""confluent-kafka's own client and Avro serializer, against a stand-in for the registry's API."""

import base64
import json
import threading
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from defectwatch.events import Messages
from stream.sources.registry import reader_for, unframed
from tests.harness.deployment import Deployment
from tests.harness.plant_data import totals_of
from tests.reading import counts, mapping
from tests.servers.process import HOST, wait_until

AREA = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 3}
SCAN = {
    "type": "record",
    "name": "Scan",
    "fields": [
        {"name": "line", "type": ["null", "string"]},
        {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "defects", "type": "int"},
        {"name": "exposure", "type": AREA},
    ],
}
CHANGE = {"type": "record", "name": "Change", "fields": [{"name": "after", "type": "Scan"}]}
GUID = "5d1b8a3e-7c44-4f0e-9a52-0c6f1e2d3b4a"
ANSWERS = {
    f"/schemas/guids/{GUID}": {"schema": json.dumps(SCAN)},
    "/schemas/ids/1": {"schema": json.dumps(SCAN)},
    "/schemas/ids/2": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/3": {"schema": '"string"'},
    "/schemas/ids/4": {"schema": "syntax = 'proto3';", "schemaType": "PROTOBUF"},
    "/schemas/ids/5": {
        "schema": json.dumps(CHANGE),
        "references": [{"name": "Scan", "subject": "scan", "version": 1}],
    },
    "/subjects/scan/versions/1": {
        "schema": json.dumps(SCAN),
        "subject": "scan",
        "version": 1,
        "id": 1,
    },
    "/subjects/t-value/versions": {"id": 1, "guid": GUID},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests += 1
        answer = ANSWERS.get(self.path.partition("?")[0])
        status = self.server.failure or (200 if answer else 404)
        error = {"error_code": self.server.failure or 40403, "message": "no"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer if status == 200 else error).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        server.failure, server.requests = None, 0
        server.url = f"http://user:secret@{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def scan(registry):
    config = {"subject.name.strategy": lambda *_: "t-value"}
    client = SchemaRegistryClient({"url": registry.url})
    serialize = AvroSerializer(client, json.dumps(SCAN), conf=config)
    at = datetime(2027, 1, 2, 8, tzinfo=UTC)
    record = {"line": None, "ts": at, "defects": 3, "exposure": Decimal("1.250")}
    return serialize(record, SerializationContext("t", MessageField.VALUE))


def framed(schema_id, payload):
    return b"\0" + schema_id.to_bytes(4) + payload


def test_avro_json_and_plain_messages(registry, scan):
    plain = b'{"line": "a", "result": "NG"}'
    values = [scan, framed(2, plain), plain, None]
    keys = [framed(3, b"\x08coil"), None, None, None]
    reader = reader_for(mapping(schema_registry=registry.url))
    events, problems = reader.read(Messages(values=values, keys=lambda: keys))
    assert (counts(events), problems) == ([("coil", 3, 1.25), ("a", 1, 1), ("a", 1, 1)], [])
    again = unframed(reader, [scan, framed(2, plain), plain, scan[:-1]])
    assert (json.loads(again[0])["defects"], again[1:]) == (3, [plain, plain, scan[:-1]])
    assert events.time_s[0] == 1_798_876_800


def test_schema_ids_in_headers_on_kafka_and_a_reject_that_keeps_its_id(registry, kafka, redis_url):
    config = {
        "subject.name.strategy": lambda *_: "t-value",
        "schema.id.serializer": header_schema_id_serializer,
    }
    client = SchemaRegistryClient({"url": registry.url})
    serialize = AvroSerializer(client, json.dumps(SCAN), conf=config)
    settings = f'input.schema_registry = "{registry.url}"'
    with Deployment(kafka, redis_url, settings, partitions=1) as deployment:
        with deployment.producer() as producer:
            for defects in (3, -1):
                context = SerializationContext("t", MessageField.VALUE, [])
                at = datetime.now(UTC)
                record = {"line": None, "ts": at, "defects": defects, "exposure": Decimal("1.250")}
                value = serialize(record, context)
                headers = [*context.headers, ("__key_schema_id", framed(3, b""))]
                producer.send(deployment.topic, value, b"\x08coil", headers)
        worker = deployment.worker()
        (reject,) = wait_until(lambda: deployment.published("rejected"), "the reject")
        assert totals_of(worker.json("/api/lines")) == {"coil": (1, 3, 1.25)}
        kept = base64.b64decode(reject["raw_base64"])
        assert kept == b"\1" + uuid.UUID(GUID).bytes + value


def test_a_schema_that_refers_to_another(registry, scan):
    paths = {"defects": "after.defects", "exposure": "after.exposure", "default_line": "a"}
    reader = reader_for(mapping(schema_registry=registry.url, **paths))
    assert counts(reader.read(Messages(values=[framed(5, scan[5:])])).events) == [("a", 3, 1.25)]


def test_bad_frames_are_rejects(registry, scan):
    cases = {
        scan[:-1]: "does not fit Avro schema 1",
        scan + b"x": "left over",
        b"\0\0": "no schema id",
        framed(4, b""): "PROTOBUF",
        framed(9, b"{}"): "no schema 9",
        framed(2, b"{"): "not valid JSON",
    }
    registry.requests = 0
    reader = reader_for(mapping(schema_registry=registry.url))
    problems = reader.read(Messages(values=list(cases) * 50)).problems
    assert (len(problems), registry.requests) == (300, 4)
    for problem, reason in zip(problems, cases.values(), strict=False):
        assert reason in problem.reason


@pytest.mark.parametrize("failure", [401, 404, 500, "stopped"])
def test_a_registry_that_cannot_answer_rejects_nothing(registry, failure):
    reader = reader_for(mapping(schema_registry=registry.url))
    messages = Messages(values=[framed(2, b'{"line": "a", "result": "NG"}')])
    registry.failure = failure
    if failure == "stopped":
        registry.shutdown()
        registry.socket.close()
    with pytest.raises(ConnectionError) as error:
        reader.read(messages)
    assert "secret" not in str(error.value)
    if failure != "stopped":
        registry.failure = None
        assert len(reader.read(messages).events) == 1
