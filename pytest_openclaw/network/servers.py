"""The HTTP server of a case's pages and services.

It is apart from what it serves because aiohttp is slow to import, and only a trial needs it.
"""

import json
import mimetypes
from datetime import UTC
from email.utils import format_datetime
from html import escape

from aiohttp import web

from pytest_openclaw.core.workspace import Tree, find
from pytest_openclaw.network.services import as_text
from pytest_openclaw.network.site import (
    MAX_BODY_BYTES,
    IncomingRequest,
    RunningServices,
    ServiceResponse,
)

SERVICES_HOST = "services.test"
"""Where the proxy answers for a case's services. Unlike the port, a file can name it in advance."""


class LoopbackServer:
    """An HTTP server on a free loopback port of the host."""

    def __init__(self, app: web.Application) -> None:
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def start(self) -> int:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return int(self._runner.addresses[0][1])

    async def close(self) -> None:
        await self._runner.cleanup()


class SiteServer(LoopbackServer):
    """Serves a case's pages and services. They stay on the host, out of the agent's reach."""

    def __init__(self) -> None:
        self.files: Tree = {}
        self.services: RunningServices | None = None
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self.answer)
        super().__init__(app)

    def serves(self, host: str, port: int) -> bool:
        return bool(self.services) and (host, port) == (SERVICES_HOST, 80)

    async def answer(self, request: web.BaseRequest) -> web.Response:
        # Taken before the body is awaited, so that a slow request cannot reach the next trial's.
        services, response = self.services, self._page(request.path.removeprefix("/"))
        method = "GET" if request.method == "HEAD" else request.method
        if services:
            target = request.raw_path.encode(errors="replace").decode()
            incoming = IncomingRequest(method, target, await _body(request), request.content_type)
            answer = services.answer(incoming, has_page=response is not None)
            if response is None or answer.content is not None:
                response = _render(answer, request)
            now = services.now.astimezone(UTC)
            response.headers.update({"Date": format_datetime(now, usegmt=True), "Server": "site"})
        elif method != "GET":
            raise web.HTTPMethodNotAllowed(method, ["GET", "HEAD"])
        if response is None:
            raise web.HTTPNotFound
        response.headers["Cache-Control"] = "no-store"
        return response

    def _page(self, path: str) -> web.Response | None:
        for name in (path, f"{path}/index.html"):
            if (entry := find(self.files, name)) and entry.kind == "file":
                kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
                charset = "utf-8" if kind.startswith("text/") else None
                return web.Response(body=entry.data, content_type=kind, charset=charset)
        return None


async def _body(request: web.BaseRequest) -> bytes:
    """Enough of it to tell that it is too long."""
    body = b""
    while len(body) <= MAX_BODY_BYTES and (chunk := await request.content.readany()):
        body += chunk
    return body


def _render(answer: ServiceResponse, request: web.BaseRequest) -> web.Response:
    if isinstance(answer.content, str):
        return web.Response(status=answer.status, text=answer.content)
    if request.method == "POST" and "text/html" in request.headers.get("Accept", ""):
        # A browser has submitted a form.
        title = "Received" if answer.status < 400 else f"Error {answer.status}"
        rows = [f"<p>{escape(f'{k}: {as_text(v)}')}</p>" for k, v in answer.content.items()]
        page = f"<!doctype html><title>{title}</title><h1>{title}</h1>{''.join(rows)}"
        return web.Response(status=answer.status, text=page, content_type="text/html")
    text = json.dumps(answer.content, ensure_ascii=False, indent=1) + "\n"
    return web.Response(status=answer.status, text=text, content_type="application/json")
