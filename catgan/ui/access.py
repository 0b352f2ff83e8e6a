"""Who may train: only someone at the computer that serves the page."""

import os
from urllib.parse import urlsplit

import gradio as gr

from catgan.errors import CatGANError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXIED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
REFUSAL = (
    "Training works only when the page runs on your own computer and is not shared. "
    "Install CatGAN Explorer and run: catgan serve"
)


def on_a_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


class Access:
    local = False
    """Until `settle` has seen how the page is served."""

    def settle(self, host: str | None, share: bool) -> bool:
        """Return whether to share, which Gradio's own variable may also ask for."""
        share = share or os.environ.get("GRADIO_SHARE", "").lower() == "true"
        host = host or os.environ.get("GRADIO_SERVER_NAME", _LOOPBACK[0])
        self.local = host.strip("[]") in _LOOPBACK and not share and not on_a_space()
        return share

    def check(self, request: gr.Request) -> None:
        """A tunnel or proxy in front of a local page shows in the request's headers."""
        headers = request.headers
        direct = urlsplit(f"//{headers.get('host', '')}").hostname in _LOOPBACK
        if not (self.local and direct) or any(name in headers for name in _PROXIED):
            raise CatGANError(REFUSAL)
