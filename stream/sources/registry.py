"""Messages framed by a Schema Registry: a schema's id before JSON or Avro, or in a header.

The id is a zero byte and a number, or a one and a GUID.
"""

import io
import os
import uuid
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import msgspec

from defectwatch.errors import SettingsError
from defectwatch.events import Messages, Problem, Reading
from defectwatch.input.reader import Reader
from defectwatch.limits import MAX_MESSAGE_BYTES
from defectwatch.settings.input import InputSettings

URL_VARIABLE = "DEFECTWATCH_SCHEMA_REGISTRY"

_ID_BYTES = {0: 5, 1: 17}  # by the first
_NO_SUCH_SCHEMA = 40403

_Unpack = Callable[[bytes], bytes]


class Reads(Protocol):
    def read(self, messages: Messages) -> Reading: ...


class _Unframeable(Exception):
    """The fault is in the message, not in the registry."""


def reader_for(mapping: InputSettings) -> Reads:
    """A reader of this mapping's messages, framed or not."""
    url = os.environ.get(URL_VARIABLE) or mapping.schema_registry
    return RegistryReader(mapping, url) if url else Reader(mapping)


def framed_for(reader: Reads, messages: Messages) -> Messages:
    """With the schema ids from their headers put in front, where a reject then keeps them too."""
    if not (isinstance(reader, RegistryReader) and messages.headers):
        return messages
    headers = [dict(each or ()) for each in messages.headers()]

    def with_ids(parts: Sequence[bytes | None], name: str) -> list[bytes | None]:
        return [
            part if part is None else (found.get(name) or b"") + part
            for part, found in zip(parts, headers, strict=True)
        ]

    keys = messages.keys
    return msgspec.structs.replace(
        messages,
        values=with_ids(messages.values, "__value_schema_id"),
        keys=keys and (lambda: with_ids(keys(), "__key_schema_id")),
        headers=None,
    )


def unframed(reader: Reads, values: Sequence[bytes]) -> list[bytes]:
    """Each as plain JSON, or else as it is."""
    if not isinstance(reader, RegistryReader):
        return list(values)
    plain, _ = reader.unframe(values, {})
    return [new or old for new, old in zip(plain, values, strict=True)]


class RegistryReader:
    """Takes the framing off values and keys. Plain JSON, such as an HTTP post's, passes through.

    `read` raises ConnectionError while the registry cannot answer, so that no event is rejected
    for the registry's fault.
    """

    def __init__(self, mapping: InputSettings, url: str) -> None:
        try:
            import fastavro  # noqa: F401
            from confluent_kafka.schema_registry import SchemaRegistryClient
        except ImportError as error:
            raise SettingsError(
                "schema_registry needs an extra: pip install 'defectwatch[schema-registry]'"
            ) from error
        try:
            self._client = SchemaRegistryClient({"url": url, "timeout": 5, "max.retries": 0})
        except ValueError:
            raise SettingsError("schema_registry must be an http:// or https:// URL") from None
        self._reader = Reader(mapping)
        self._unpackers: dict[bytes, _Unpack] = {}

    def read(self, messages: Messages) -> Reading:
        messages = framed_for(self, messages)
        unknown: dict[bytes, str] = {}  # asked for once a call, as it may yet be registered
        values, problems = self.unframe(messages.values, unknown)
        fetch_keys = messages.keys
        keys = fetch_keys and (lambda: [self._key(key, unknown) for key in fetch_keys()])
        reading = self._reader.read(msgspec.structs.replace(messages, values=values, keys=keys))
        return Reading(reading.events, sorted(problems + reading.problems))

    def unframe(
        self, framed: Sequence[bytes | None], unknown: dict[bytes, str]
    ) -> tuple[list[bytes | None], list[Problem]]:
        values, problems = list(framed), []
        for row, value in enumerate(values):
            if value and value[0] in _ID_BYTES:
                try:
                    values[row] = self._unframe(value, unknown)
                except _Unframeable as error:
                    values[row] = None
                    problems.append(Problem(row, str(error)))
        return values, problems

    def _key(self, key: bytes | None, unknown: dict[bytes, str]) -> bytes | None:
        if not key or key[0] not in _ID_BYTES:
            return key
        try:
            name = msgspec.json.decode(self._unframe(key, unknown))
        except (_Unframeable, ValueError, RecursionError):
            return None
        return str(name).encode() if isinstance(name, str | int) else None

    def _unframe(self, value: bytes, unknown: dict[bytes, str]) -> bytes:
        header = value[: _ID_BYTES[value[0]]]
        unpack = self._unpackers.get(header)
        if unpack is None:
            if header not in unknown:
                try:
                    unpack = self._unpackers[header] = self._unpacker(header)
                except _Unframeable as error:
                    unknown[header] = str(error)
            if unpack is None:
                raise _Unframeable(unknown[header])
        return unpack(value[len(header) :])

    def _unpacker(self, header: bytes) -> _Unpack:
        number = int.from_bytes(header[1:], signed=True)
        if len(header) < _ID_BYTES[header[0]] or (header[0] == 0 and number < 0):
            raise _Unframeable(
                f"the message starts with the byte {header[0]}, but has no schema id"
            )
        if header[0] == 0:
            schema_id, schema = str(number), self._ask(self._client.get_schema, number)
        else:
            schema_id = str(uuid.UUID(bytes=header[1:]))
            schema = self._ask(self._client.get_schema_by_guid, schema_id)
        if schema.schema_type == "JSON":
            return bytes
        if schema.schema_type not in (None, "AVRO"):
            raise _Unframeable(f"schema {schema_id} is {schema.schema_type}, not JSON or Avro")
        return _avro_unpacker(self._parsed(schema, {}), schema_id)

    def _parsed(self, schema: Any, named: dict[str, Any]) -> Any:
        import fastavro

        for reference in schema.references or []:
            found = self._ask(self._client.get_version, reference.subject, reference.version)
            if reference.name not in named:
                self._parsed(found.schema, named)
        try:
            return fastavro.parse_schema(msgspec.json.decode(schema.schema_str), named)
        except Exception as error:
            raise _Unframeable(f"its Avro schema cannot be read: {error}") from None

    @staticmethod
    def _ask(request: Callable[..., Any], *arguments: object) -> Any:
        try:
            return request(*arguments)
        except Exception as error:
            if getattr(error, "error_code", None) == _NO_SUCH_SCHEMA:
                raise _Unframeable(f"the Schema Registry has no schema {arguments[0]}") from None
            # The client's own message may hold the URL, and with it a password.
            status = getattr(error, "http_status_code", None)
            why = f"HTTP {status}" if status else type(error).__name__
            raise ConnectionError(f"the Schema Registry did not give a schema ({why})") from None


def _avro_unpacker(schema: Any, schema_id: str) -> _Unpack:
    from fastavro import schemaless_reader

    encode = msgspec.json.Encoder(decimal_format="number").encode

    def unpack(payload: bytes) -> bytes:
        if len(payload) > MAX_MESSAGE_BYTES:
            raise _Unframeable(f"the message is above the limit of {MAX_MESSAGE_BYTES:,} bytes")
        source = io.BytesIO(payload)
        try:
            record = encode(schemaless_reader(source, schema))
        except Exception as error:  # bad bytes raise all kinds
            raise _Unframeable(f"does not fit Avro schema {schema_id}: {error!r:.100}") from None
        if source.read(1):
            raise _Unframeable(f"does not fit Avro schema {schema_id}: bytes are left over")
        return record

    return unpack
