"""`GET /api/report`: the archive's counts, as rows or as a file to download."""

import asyncio
import re
import time

import msgspec
from aiohttp import web

from defectwatch.analysis.exports.formats import FORMATS
from defectwatch.analysis.report import Question, Report, Row, make_report
from defectwatch.errors import ReportError
from stream.web.context import CONTEXT, RefusedError
from stream.web.routing import Routes
from stream.worker import Worker

routes = Routes()


class ReportQuery(Question, kw_only=True):
    format: str = "json"


@routes.get("/api/report", {200: list[Row] | Report})
async def get_report(request: web.Request, query: ReportQuery) -> web.Response:
    """Counts and rates by any keys, for any period. `format=full` adds the totals, the worst few
    and the Pareto of types; `csv`, `xlsx` and `html` are files to download."""
    if query.format not in (known := ["json", "full", *FORMATS]):
        raise RefusedError(400, f"`format` must be one of {', '.join(known)}")
    try:
        return await asyncio.to_thread(_answer, request.app[CONTEXT].worker, query)
    except ReportError as error:
        raise RefusedError(400, str(error)) from error


def _answer(worker: Worker, query: ReportQuery) -> web.Response:
    download, settings = FORMATS.get(query.format), worker.settings_in_force()
    with worker.archive.reading() as snapshot:
        report = make_report(
            snapshot,
            settings,
            query,
            time.time(),
            complete_from_s=snapshot.complete_from_s,
            with_summary=download.has_summary if download else query.format == "full",
        )
    headers = {"Defectwatch-Complete-From": report.complete_from} if report.complete_from else {}
    if not download:
        body = msgspec.json.encode(report if query.format == "full" else report.records)
        return web.Response(body=body, content_type="application/json", headers=headers)
    name = "-".join(re.findall(r"[A-Za-z0-9]+", f"defects {report.period}"))
    headers["Content-Disposition"] = f'attachment; filename="{name}.{query.format}"'
    headers["X-Content-Type-Options"] = "nosniff"
    return web.Response(
        body=download.write(report),
        content_type=download.media_type,
        charset="utf-8" if download.media_type.startswith("text/") else None,
        headers=headers,
    )
