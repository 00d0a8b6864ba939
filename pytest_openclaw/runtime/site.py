"""The pages that a case serves. They stay on the host: the agent can only request them."""

import mimetypes

from aiohttp import web

from pytest_openclaw.relay.server import LoopbackServer
from pytest_openclaw.workspace.tree import Tree, find


class Site(LoopbackServer):
    def __init__(self) -> None:
        self.files: Tree = {}
        app = web.Application()
        app.router.add_get("/{path:.*}", self._serve)
        super().__init__(app)

    async def _serve(self, request: web.Request) -> web.Response:
        path = request.match_info["path"]
        for name in (path, f"{path}/index.html"):
            if (entry := find(self.files, name)) and entry.kind == "file":
                kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
                return web.Response(
                    body=entry.data,
                    content_type=kind,
                    charset="utf-8" if kind.startswith("text/") else None,
                    headers={"Cache-Control": "no-store"},
                )
        raise web.HTTPNotFound
