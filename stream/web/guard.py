"""Who may write, and how failures are answered."""

import hmac
import ipaddress
import re

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from defectwatch.errors import DefectwatchError
from defectwatch.limits import MAX_REQUEST_BYTES
from stream.sources.intake import TooManyIdsError
from stream.sources.readers import UnknownTopicError
from stream.web.context import RefusedError, json_response

_READS = {"GET", "HEAD"}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def guard(token: str | None) -> Middleware:
    """With a token, writes must carry it. Without, we are on loopback and distrust other pages."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token is None:
            _refuse_other_pages(request)
        elif request.method not in _READS:
            given = request.headers.get("Authorization", "").encode(errors="replace")
            if not hmac.compare_digest(given, f"Bearer {token}".encode()):
                raise RefusedError(
                    401,
                    "writes need the service's DEFECTWATCH_TOKEN, as `Authorization: Bearer ...`",
                )
        if (request.content_length or 0) > MAX_REQUEST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
        return await handler(request)

    return check


def _refuse_other_pages(request: web.Request) -> None:
    # A page can point its own domain at 127.0.0.1, but the browser then sends that name as Host.
    if not is_loopback(re.sub(r":\d+$", "", request.host).strip("[]").lower()):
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
    except UnknownTopicError as error:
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
