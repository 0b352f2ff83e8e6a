"""The Hugging Face Hub: addresses, a client with time-outs, and its refusals in plain words."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfApi, constants, get_session, hf_hub_url, set_client_factory
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    hf_raise_for_status,
    http_backoff,
    parse_ratelimit_headers,
    tqdm,
)

from catgan.errors import CatGANError

TIMEOUT = 30.0
"""Seconds of silence from the Hub after which a request fails."""
_SLOW = re.compile(r"/(commit|super-squash)/")
"""The Hub may take a minute to answer these routes, so their time-out is three times as long."""
_SIGN_IN = (
    "The reply did not come from the Hub. If this network has a sign-in page, open it in a "
    "browser first."
)
_REFUSALS = {
    401: "The Hub did not accept the token, or the repository is private or does not exist. "
    "Check the name, and log in with: hf auth login",
    402: "This needs a paid Hugging Face plan.",
    403: "The token may not do this. It needs write access to that user or organisation.",
    404: "There is no such repository, or it is private.",
    429: "The Hub's rate limit was reached. Try again later.",
    511: _SIGN_IN,
}


class HubError(CatGANError):
    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    @property
    def lasting(self) -> bool:
        """Whether only a change of token, name or plan can help."""
        return self.status in (401, 402, 403, 404)


def check_repo(repo: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo, re.ASCII):
        raise CatGANError(f"A Hub repository is written USER/NAME, not {repo!r}.")
    return repo


def repo_of(address: str | Path, prefix: str = "") -> str | None:
    """`user/name` if the address is `hf://user/name`, and None if it is not on the Hub."""
    match = re.fullmatch(r"hf:/+(.*?)/*", str(address))
    return check_repo(match[1].removeprefix(prefix)) if match else None


def client(token: str | None = None, endpoint: str | None = None) -> HfApi:
    return HfApi(endpoint=endpoint, token=token, library_name="catgan")


def reporting(progress: Callable[[int, int], None]) -> type:
    """A progress bar class that also calls `progress(bytes so far, size)`, drawn or not."""

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            self.done, self.size = options.get("initial", 0), options.get("total") or 0
            super().__init__(**options)  # type: ignore[no-untyped-call]

        def update(self, n: float = 1) -> bool | None:
            self.done += int(n)
            progress(self.done, self.size)
            return super().update(n)

    return Bar


def _limit_waiting(request: httpx2.Request) -> None:
    """Some of the library's calls ask for no time-out, which would overrule the client's own."""
    asked = request.extensions.get("timeout", {})
    kinds = ("connect", "read", "write", "pool")
    seconds = TIMEOUT * (3 if _SLOW.search(request.url.path) else 1)
    request.extensions["timeout"] = {kind: asked.get(kind) or seconds for kind in kinds}


@cache
def _install_time_outs() -> None:
    hooks = [*get_session().event_hooks["request"], _limit_waiting]
    set_client_factory(
        lambda: httpx2.Client(event_hooks={"request": hooks}, follow_redirects=True, timeout=None)
    )


def _retry_after(response: httpx2.Response) -> float:
    """The seconds that the Hub asks us to wait."""
    if (asked := response.headers.get("Retry-After", "").strip()).isdecimal():
        return int(asked)
    limit = parse_ratelimit_headers(response.headers)
    return limit.reset_in_seconds if limit and not limit.remaining else 0


def download(api: HfApi, repo: str, name: str, kind: str = "dataset") -> bytes:
    """A file's content in one request. The library's own call takes two, and fills a cache."""
    address = hf_hub_url(repo, name, repo_type=kind, endpoint=api.endpoint)
    response = http_backoff("GET", address, headers=build_hf_headers(token=api.token))
    hf_raise_for_status(response)
    return response.content


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Run calls to the Hub, with time-outs and no telemetry. Any failure becomes a `HubError`."""
    _install_time_outs()
    # The library would otherwise tell the Hub about this computer's software and its downloads.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        said = f" The Hub said: {error.server_message}" if error.server_message else ""
        reason = _REFUSALS.get(status, "The Hub had an error.")
        message = f"Could not {action} (HTTP {status}). {reason}{said}"
        raise HubError(message, status, _retry_after(error.response)) from None
    except (json.JSONDecodeError, UnicodeDecodeError):  # A captive portal answers with HTML.
        raise HubError(f"Could not {action}. {_SIGN_IN}") from None
    except HFValidationError as error:
        raise HubError(f"Could not {action}: {error}") from None
    except (httpx2.HTTPError, OSError) as error:
        reason = str(error).split("\n")[0] or type(error).__name__
        raise HubError(f"Could not {action}: {reason}") from None
