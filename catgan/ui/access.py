"""Telling the owner, who sits at the computer that serves the page, from every other visitor.

Headers cannot do that alone, because a proxy may add none and rewrite `Host`. So the owner's
browser holds a key in a cookie. It fetches the key by itself from a second port on loopback, which
a proxy in front of the page does not forward.
"""

import hashlib
import os
import secrets
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
KEY_FILE = "owner-key"
_KEY_BYTES, _COOKIE_SECONDS = 16, 365 * 24 * 3600
REFUSAL = (
    "Training works only when the page runs on your own computer and is not shared. "
    "Install CatGAN Explorer and run: catgan serve"
)


def on_a_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


def looks_direct(headers: Any) -> bool:
    """Whether a request is addressed to loopback and carries no proxy's header."""
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        return False
    return host in LOOPBACK and not any(name in headers for name in _PROXY_HEADERS)


def is_local(host: str | None, share: bool) -> bool:
    """Whether a page is on loopback and not shared. Only such a page has an owner's side."""
    host = host or os.environ.get("GRADIO_SERVER_NAME", LOOPBACK[0])
    return host.strip("[]") in LOOPBACK and not share and not on_a_space()


class OwnerKey:
    """The owner's secret, and the server on a second port that gives it to local browsers."""

    def __init__(self, path: Path) -> None:
        """The secret is kept in `path`, so that an open page stays the owner's after a restart."""
        self.secret = _stored_secret(path)
        # All ports of a host share cookies, and two pages may have different data folders.
        self.cookie_name = f"catgan-{hashlib.sha256(self.secret.encode()).hexdigest()[:8]}"
        self.set_cookie = set_cookie = (
            f"{self.cookie_name}={self.secret}; Max-Age={_COOKIE_SECONDS}; "
            "Path=/; HttpOnly; SameSite=Lax"
        )

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(204)
                self.send_header("Cache-Control", "no-store")
                if looks_direct(self.headers):
                    self.send_header("Set-Cookie", set_cookie)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer((LOOPBACK[0], 0), Handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def matches(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(errors="replace"), self.secret.encode())

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def _stored_secret(path: Path) -> str:
    """Read the secret, or make one. In a read-only data folder, it lasts until the page stops."""
    with suppress(OSError, ValueError):
        if len(stored := bytes.fromhex(path.read_text("ascii"))) == _KEY_BYTES:
            return stored.hex()
    secret = secrets.token_hex(_KEY_BYTES)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text(secret, "ascii")
    return secret
