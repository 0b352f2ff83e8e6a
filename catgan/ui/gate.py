"""The one place where each request is sent to the visitors' page or to the owner's.

These are two Gradio apps. The visitors' app is built without the owner's models and without the
Your text tab, so none of its tabs or routes can reveal them.
"""

import json
import re
from typing import NamedTuple

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from catgan.ui.access import LOOPBACK, OwnerKey, looks_direct

OWNERS_PATH = "/owner/"
"""Followed by the secret, this gives the cookie to a browser at the far end of an SSH tunnel."""
_GRADIO_API = "/gradio_api/"
_FOR_VISITORS = re.compile(
    r"(queue|call|run|api|heartbeat|component_server|cancel|reset|info|openapi\.json|app_id"
    r"|startup-events|theme\.css)(/.*)?"
)
"""The routes under `_GRADIO_API` that visitors need. Others store, serve or fetch files."""
_ASKED = "catgan-asked"
_FETCH_KEY = """<!doctype html><title>CatGAN Explorer</title><script>
function reopen() {
  document.cookie = "%(asked)s=1; max-age=10";
  if (document.cookie.includes("%(asked)s")) location.reload();
  else location.search += "&%(asked)s";
}
if (%(loopback)s.includes(location.hostname)) {
  const request = new Image();
  request.onload = request.onerror = reopen;
  request.src = `http://${location.hostname}:%(port)d/`;
} else reopen();
</script>"""
"""A page that asks the second port for the key, and then loads the address again."""


class OwnersSide(NamedTuple):
    app: ASGIApp
    key: OwnerKey


class Gate:
    """Middleware around the visitors' app. A page that is not local has no `owners` side."""

    def __init__(self, app: ASGIApp, owners: OwnersSide | None) -> None:
        self.visitors_app, self.owners = app, owners

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_request = scope["type"] != "lifespan"
        app = self._app_for(HTTPConnection(scope)) if is_request else self.visitors_app
        await app(scope, receive, send)

    def _app_for(self, request: HTTPConnection) -> ASGIApp:
        path = request.scope["path"]
        if self.owners and looks_direct(request.headers):
            key = self.owners.key
            if path.startswith(OWNERS_PATH) and key.matches(path.removeprefix(OWNERS_PATH)):
                return RedirectResponse("/", headers={"Set-Cookie": key.set_cookie})
            if key.matches(request.cookies.get(key.cookie_name, "")):
                return self.owners.app
            opens_page = path == "/" and "text/html" in request.headers.get("accept", "")
            if opens_page and _ASKED not in {*request.cookies, *request.query_params}:
                values = {"asked": _ASKED, "loopback": json.dumps(LOOPBACK), "port": key.port}
                return HTMLResponse(_FETCH_KEY % values, headers={"Cache-Control": "no-store"})
        _, is_api, route = path.partition(_GRADIO_API)
        sends_files = "multipart/" in request.headers.get("content-type", "").lower()
        if sends_files or (is_api and not _FOR_VISITORS.fullmatch(route)):
            return PlainTextResponse("Only the owner of this page may do that.", 403)
        return self.visitors_app
