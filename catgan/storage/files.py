"""Reading and writing the JSON and safetensors files that everything stored is made of."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from catgan.errors import CatGANError
from catgan.settings import T, parse

_WAITS = 60 if os.name == "nt" else 0
_WAIT_SECONDS = 0.05


def _when_free(action: Callable[[], T]) -> T:
    """Call `action`, and on Windows call it again while another process has its file open.

    Windows cannot replace a file that is being read, as the page reads those of a run in training.
    """
    for _ in range(_WAITS):
        with suppress(PermissionError):
            return action()
        time.sleep(_WAIT_SECONDS)
    return action()


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash at any moment, `path` holds either its old content or the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _when_free(lambda: partial.replace(path))
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_json(path: Path, value: object, indent: int | None = 1) -> None:
    text = json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False)
    write_atomically(path, f"{text}\n".encode())


def write_tensors(path: Path, tensors: Mapping[str, Tensor], header: object = None) -> None:
    """Store tensors and a JSON header in one file, so that they always change together."""
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(copies, {"header": json.dumps(header)}))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a missing, truncated or foreign file by name."""
    try:
        yield
    except CatGANError:
        raise
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise CatGANError(f"{path} is missing, damaged or not ours ({error}).") from None


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(_when_free(path.read_bytes))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    with reading(path), safetensors.safe_open(path, framework="pt") as file:
        names = file.keys()
        tensors = {name: file.get_tensor(name).clone() for name in names}
        return tensors, json.loads(file.metadata()["header"])


def has_checksum(path: Path, checksum: str) -> bool:
    """Compare with the Hub's checksum: SHA-256 for a large file, and Git's hash for a small one."""
    is_git = len(checksum) == 40
    digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if is_git else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == checksum


def check_format(path: Path, header: Any, name: str, version: int) -> None:
    """Refuse a file of another kind, or from a release newer than this one."""
    ours = isinstance(header, dict) and header.get("format") == name
    if not ours or not isinstance(header.get("version"), int):
        raise CatGANError(f"{path} is not a {name} file.")
    if header["version"] > version:
        raise CatGANError(
            f"{path} has format version {header['version']}, and this release reads up to "
            f"{version}. Upgrade CatGAN Explorer."
        )


def write_record(path: Path, name: str, version: int, record: Any, indent: int | None = 1) -> None:
    """Write a dataclass as JSON, with the name and version of its format."""
    write_json(path, {"format": name, "version": version, **asdict(record)}, indent)


def read_record(path: Path, name: str, version: int, cls: type[T]) -> T:
    check_format(path, values := read_json(path), name, version)
    try:
        return parse(cls, {k: v for k, v in values.items() if k not in ("format", "version")})
    except CatGANError as error:
        raise CatGANError(f"{path} is damaged. {error}") from None
