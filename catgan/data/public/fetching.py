"""Public files from GitHub, a mirror or a folder, checked against their hashes."""

import hashlib
import os
from pathlib import Path

import httpx2

from catgan.data.public.manifest import Manifest
from catgan.errors import CatGANError

ORIGIN = "https://raw.githubusercontent.com"
VARIABLE = "CATGAN_SOURCES"
TIMEOUT = 30.0
"""Seconds of silence after which a download fails."""


def fetch(manifest: Manifest, file: str, origin: str | Path | None = None) -> bytes:
    """One of a corpus's sources. `origin` is a folder or URL that holds OWNER/REPO/COMMIT/PATH."""
    origin = str(origin or os.environ.get(VARIABLE) or ORIGIN)
    path, expected = f"{manifest.repository}/{manifest.commit}/{file}", manifest.sources[file]
    if origin.lower().startswith(("http://", "https://")):
        place = f"{origin.rstrip('/')}/{path}"
        content = _download(place, expected.size)
    else:
        place = str(Path(origin).expanduser() / path)
        content = _read(Path(place))
    if len(content) < expected.size:
        problem = f"is cut short: it has {len(content):,} of {expected.size:,} bytes"
    elif hashlib.sha256(content).hexdigest() != expected.sha256:
        problem = f"has the wrong hash: its SHA-256 should be {expected.sha256}"
    else:
        return content
    raise CatGANError(f"{place} {problem}. Nothing was written. Try again, or use another copy.")


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise CatGANError(
            f"There is no file {path}. A folder of sources is laid out as OWNER/REPO/COMMIT/PATH."
        )
    return path.read_bytes()


def _download(url: str, size: int) -> bytes:
    """Stops once it has more than `size` bytes, which cannot be the right file."""
    content = bytearray()
    try:
        with httpx2.stream("GET", url, timeout=TIMEOUT, follow_redirects=True) as response:
            response.raise_for_status()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > size:
                    break
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if isinstance(error, httpx2.HTTPStatusError):
            reason = f"the server answered HTTP {error.response.status_code}"
        elif content:
            reason = f"it was cut short after {len(content):,} of {size:,} bytes"
        else:
            reason = str(error).rstrip(".") or type(error).__name__
        raise CatGANError(
            f"Could not download {url}: {reason}. Nothing was written. Try again, or set "
            f"{VARIABLE} to a folder or URL that has a copy of the sources."
        ) from None
    return bytes(content)
