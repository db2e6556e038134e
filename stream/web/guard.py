"""Who may read and write, and how failures are answered."""

import hmac
import ipaddress
import os
import re
from typing import NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from defectwatch.errors import DefectwatchError, ReportError
from defectwatch.limits import MAX_REQUEST_BYTES
from stream.sources.intake import TooManyIdsError
from stream.sources.readers import UnknownTopicError
from stream.web.context import RefusedError, json_response

# The board's files hold no data, and the page must load to ask for a token.
OPEN_PATHS = {"/", "/board", "/healthz", "/readyz"}

_READS = {"GET", "HEAD"}


class Tokens(NamedTuple):
    write: str  # it reads too
    read: str | None = None


def tokens_from_environment() -> Tokens | None:
    """A token that was read from a file often ends in a newline, which no header can hold."""
    write, read = (
        os.environ.get(name, "").strip() for name in ("DEFECTWATCH_TOKEN", "DEFECTWATCH_READ_TOKEN")
    )
    if read and (not write or read == write):
        raise DefectwatchError("DEFECTWATCH_READ_TOKEN needs a different DEFECTWATCH_TOKEN too")
    return Tokens(write, read or None) if write else None


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def guard(tokens: Tokens | None, on_loopback: bool) -> Middleware:
    """Without tokens we are on loopback, and distrust other web pages."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if tokens is None:
            _refuse_other_pages(request)
        elif request.method not in _READS:
            _require(request, [tokens.write], "writes need the service's DEFECTWATCH_TOKEN")
        elif not _is_open(request) and (tokens.read or not (on_loopback and _is_local(request))):
            needs = "reads need the service's DEFECTWATCH_READ_TOKEN or DEFECTWATCH_TOKEN"
            _require(request, list(filter(None, tokens)), needs)
        if (request.content_length or 0) > MAX_REQUEST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
        return await handler(request)

    return check


def _require(request: web.Request, tokens: list[str], needs: str) -> None:
    given = request.headers.get("Authorization", "").encode(errors="replace")
    if not any(hmac.compare_digest(given, f"Bearer {token}".encode()) for token in tokens):
        raise RefusedError(401, f"{needs}, as `Authorization: Bearer ...`")


def _is_open(request: web.Request) -> bool:
    resource = request.match_info.route.resource
    return resource is not None and resource.canonical in OPEN_PATHS


def _is_local(request: web.Request) -> bool:
    """A page can point its own domain at 127.0.0.1, but the browser then sends that as Host."""
    return is_loopback(re.sub(r":\d+$", "", request.host).strip("[]").lower())


def _refuse_other_pages(request: web.Request) -> None:
    if not _is_local(request):
        raise RefusedError(
            403, "without DEFECTWATCH_TOKEN, the service answers only as localhost or 127.0.0.1"
        )
    origin = request.headers.get("Origin")
    if request.method not in _READS and origin not in (None, f"http://{request.host}"):
        raise RefusedError(403, "another web page may not write to this service")


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RefusedError as error:
        status, reason = error.status, str(error)
    except TooManyIdsError as error:
        status, reason = 413, str(error)
    except (UnknownTopicError, ReportError) as error:
        status, reason = 400, str(error)
    except (DefectwatchError, ConnectionError) as error:
        status, reason = 503, str(error)
    except web.HTTPRequestEntityTooLarge:
        status, reason = 413, f"a request may hold {MAX_REQUEST_BYTES:,} bytes: send it in parts"
    except web.RequestPayloadError as error:
        status, reason = 400, f"the body cannot be read: {error}"
    except web.HTTPClientError as error:
        status, reason = error.status, f"{error.reason}: {request.method} {request.path}"
    return json_response({"error": reason}, status)
