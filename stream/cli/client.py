"""Talks to a running service over HTTP, for the commands."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
import urllib3

from defectwatch.errors import DefectwatchError
from stream.sources.receipt import Receipt


class ServiceUnavailableError(DefectwatchError):
    """No answer, or one that says to try again. A write may or may not have been counted."""


class Client:
    def __init__(self, url: str) -> None:
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._pool = urllib3.PoolManager(retries=False, timeout=urllib3.Timeout(connect=5, read=60))
        token = os.environ.get("DEFECTWATCH_TOKEN") or os.environ.get("DEFECTWATCH_READ_TOKEN")
        self._headers: dict[str, str] = {}
        if token:  # as UTF-8, though a header's text is sent as Latin-1
            self._headers["Authorization"] = f"Bearer {token.strip()}".encode().decode("latin-1")

    def get(self, path: str) -> bytes:
        return self._request("GET", path)

    def get_each(self, path: str, kind: Any) -> Iterator[Any]:
        """The records of a log, which the service sends as an array with one on each line."""
        decode = msgspec.json.Decoder(list[kind]).decode
        with self._answer("GET", path) as answer:
            answer.auto_close = False
            for line in io.BufferedReader(answer, 2**20):
                yield from decode(b"[%b]" % line.strip(b"[],\n"))

    def post(self, path: str, body: dict[str, Any]) -> bytes:
        return self._request("POST", path, msgspec.json.encode(body))

    def post_events(self, messages: Sequence[bytes], topic: str | None = None) -> Receipt:
        """Send messages as JSON Lines, so that a broken one does not spoil the others."""
        body = b"\n".join([message.replace(b"\n", b" ") for message in messages])
        path = "/api/events" + (f"?{urlencode({'topic': topic})}" if topic else "")
        answer = self._request("POST", path, body, "application/x-ndjson")
        return msgspec.json.decode(answer, type=Receipt)

    def _request(
        self, method: str, path: str, body: bytes | None = None, kind: str = "application/json"
    ) -> bytes:
        with self._answer(method, path, body, kind) as answer:
            return bytes(answer.data)

    @contextmanager
    def _answer(
        self, method: str, path: str, body: bytes | None = None, kind: str = "application/json"
    ) -> Iterator[Any]:
        headers = self._headers | {"Content-Type": kind}
        try:
            answer = self._pool.request(
                method, self._url + path, body=body, headers=headers, preload_content=False
            )
            # 422 is a receipt in which every event was rejected.
            if answer.status >= 300 and answer.status != 422:
                raise self._refusal(answer)
            yield answer
        except urllib3.exceptions.HTTPError as error:
            raise ServiceUnavailableError(
                f"no answer from {self._url}: is `defectwatch serve` running there?"
            ) from error

    def _refusal(self, answer: urllib3.BaseHTTPResponse) -> DefectwatchError:
        try:
            reason = answer.json()["error"]
        except (ValueError, KeyError, TypeError):
            reason = f"{self._url} answered {answer.status} {answer.reason}"
        return (ServiceUnavailableError if answer.status >= 500 else DefectwatchError)(reason)


def line_path(line: str) -> str:
    # Dots too, or a line named ".." would be taken for a step up the path.
    return "/api/lines/" + quote(line, safe="").replace(".", "%2E")
