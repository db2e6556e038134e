"""Serves the board's files and its data."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import msgspec
from aiohttp import web
from msgspec import Meta, Struct, field

from defectwatch.limits import MAX_NAME_CHARS
from stream.web.board import periods
from stream.web.board.archived import ArchivedLines
from stream.web.board.live import LiveBoard
from stream.web.board.pages import LinePage, Overview, ShownStatus
from stream.web.board.series import Window
from stream.web.board.windows import Range
from stream.web.context import CONTEXT
from stream.web.routing import Routes

STATIC = Path(__file__).with_name("static")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_SHARED_S = 0.9


class OverviewQuery(Struct, frozen=True):
    search: Annotated[str, Meta(max_length=MAX_NAME_CHARS, description="Words in the name")] = ""
    status: ShownStatus | None = None
    area: Annotated[str, Meta(max_length=MAX_NAME_CHARS)] | None = None
    page: Annotated[int, Meta(ge=1, le=10**6)] = 1


_Time = Annotated[float, Meta(ge=-1e10, le=1e11, description="Seconds since 1970")]


class LineQuery(Struct, frozen=True):
    line: str
    range: Range | None = None
    from_s: _Time | None = field(default=None, name="from")
    to_s: _Time | None = field(default=None, name="to")

    def __post_init__(self) -> None:
        if (self.from_s, self.to_s) != (None, None) and not isinstance(self.span, Window):
            raise ValueError("give both `from` and a later `to`, or neither")

    @property
    def span(self) -> Range | Window | None:
        if self.from_s is None or self.to_s is None or self.from_s >= self.to_s:
            return self.range
        return Window("time_s", self.from_s, self.to_s)


class _Answers:
    """Works out one answer at a time, and gives it to everyone who asks the same soon after."""

    def __init__(self, board: LiveBoard) -> None:
        self.board = board
        self._turn = asyncio.Lock()
        self._recent: dict[Struct, tuple[float, bytes]] = {}

    async def to(self, query: Struct, work: Callable[[], Struct]) -> web.Response:
        async with self._turn:
            now_s = time.monotonic()
            self._recent = {key: kept for key, kept in self._recent.items() if kept[0] > now_s}
            if query not in self._recent:
                body = msgspec.json.encode(await asyncio.to_thread(work))
                self._recent[query] = (time.monotonic() + _SHARED_S, body)
            response = web.Response(body=self._recent[query][1], content_type="application/json")
        response.enable_compression()
        return response


_ANSWERS = web.AppKey("board_answers", _Answers)
_ARCHIVED = web.AppKey("board_archived", ArchivedLines)
routes = Routes()


def add_to(app: web.Application) -> None:
    app[_ANSWERS] = _Answers(LiveBoard(app[CONTEXT]))
    app[_ARCHIVED] = ArchivedLines(app[CONTEXT].worker)
    routes.add_to(app)
    periods.routes.add_to(app)
    app.router.add_static("/board", STATIC)
    app.on_response_prepare.append(_add_headers)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


@routes.get("/", {200: "text/html"})
async def get_board(_: web.Request) -> web.FileResponse:
    """The board."""
    return web.FileResponse(STATIC / "index.html")


@routes.get("/api/board", {200: Overview})
async def get_overview(request: web.Request, query: OverviewQuery) -> web.Response:
    """What the board's overview shows. Its form may change with the board."""
    answers = request.app[_ANSWERS]
    return await answers.to(
        query, lambda: answers.board.overview(query.search, query.status, query.area, query.page)
    )


@routes.get("/api/board/line", {200: LinePage})
async def get_line_page(request: web.Request, query: LineQuery) -> web.Response:
    """What the board shows of one line, with its history. Its form may change with the board."""
    answers = request.app[_ANSWERS]
    archived = await request.app[_ARCHIVED].of(query.line)
    return await answers.to(query, lambda: answers.board.line(query.line, query.span, archived))
