"""Puts the routes together and serves them."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from defectwatch.errors import DefectwatchError
from defectwatch.limits import MAX_REQUEST_BYTES
from stream.web import actions, openapi, posts, reads, reports, suggestions
from stream.web.board import routes as board
from stream.web.context import CONTEXT, Context
from stream.web.guard import Tokens, errors_as_json, guard, is_loopback

_SHUTDOWN_S = 1.0


def bind(host: str, port: int, tokens: Tokens | None) -> socket.socket:
    """Done before anything is stored, so that a start that cannot succeed changes nothing."""
    if not tokens and not is_loopback(host):
        raise DefectwatchError("off loopback, requests need a token: set DEFECTWATCH_TOKEN")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise DefectwatchError(f"cannot listen on {host} port {port}: {error.strerror}") from error


def make_app(context: Context, tokens: Tokens | None, host: str = "127.0.0.1") -> web.Application:
    app = web.Application(
        middlewares=[errors_as_json, guard(tokens, is_loopback(host))],
        client_max_size=MAX_REQUEST_BYTES,
    )
    app[CONTEXT] = context
    posts.add_to(app)
    actions.routes.add_to(app)
    reads.routes.add_to(app)
    reports.routes.add_to(app)
    suggestions.routes.add_to(app)
    openapi.routes.add_to(app)
    board.add_to(app)
    return app


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_S)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
