"""Unpacking archives, within the limit on size, and naming a file that cannot be read."""

import csv
import gzip
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from catgan.data.reading import MAX_FILE_BYTES
from catgan.errors import CatGANError

MAX_MEMBERS = 200_000
_TARS = (".tar.gz", ".tgz", ".tar")
_DAMAGE = (
    *(zipfile.BadZipFile, gzip.BadGzipFile, tarfile.TarError, zlib.error, EOFError),
    *(pa.ArrowException, csv.Error, ParseError, KeyError, ValueError, RuntimeError),
)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns the libraries' errors into ours."""
    try:
        yield
    except CatGANError:
        raise
    except UnicodeError as error:
        raise CatGANError(
            f"{name} is in another encoding than expected ({error}). Save it as UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except _DAMAGE as error:
        reason = " ".join(str(error).split())[:200].rstrip(".")
        raise CatGANError(f"{name} is damaged, or is not what its name says: {reason}.") from None


def check_size(name: str, size: int, verb: str = "is") -> None:
    if size > MAX_FILE_BYTES:
        raise CatGANError(f"{name} {verb} over {MAX_FILE_BYTES >> 20} MB, which is the limit.")


def check_zip(path: Path) -> None:
    """`zipfile` never unpacks more than an archive declares."""
    with zipfile.ZipFile(path) as archive:
        _check_members(path.name, [member.file_size for member in archive.infolist()])


def _check_members(name: str, sizes: list[int]) -> None:
    check_size(name, sum(sizes), "unpacks to")
    if len(sizes) > MAX_MEMBERS:
        raise CatGANError(f"{name} holds over {MAX_MEMBERS:,} files, which is the limit.")


def bare_name(path: Path) -> str:
    """A file's name without the ending of an archive."""
    ending = next((e for e in (*_TARS, ".zip", ".gz") if path.name.lower().endswith(e)), "")
    return path.name[: len(path.name) - len(ending)]


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The path itself, or a temporary file or folder with what the archive there holds."""
    if path.is_file():
        check_size(path.name, path.stat().st_size)
    if not path.is_file() or bare_name(path) == path.name:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, bare_name(path).strip(".") or "text")
        with explained(path.name):
            _unpack(path, target)
        yield target


def _unpack(path: Path, target: Path) -> None:
    name = path.name.lower()
    if name.endswith("gz"):
        with gzip.open(path) as file:
            check_size(path.name, file.seek(MAX_FILE_BYTES + 1), "unpacks to")
    if name.endswith(".zip"):
        check_zip(path)
        target.mkdir()
        with zipfile.ZipFile(path) as archive:
            archive.extractall(target)
    elif name.endswith(_TARS):
        target.mkdir()
        with tarfile.open(path) as tar:
            members = [member for member in tar if member.isfile()]
            _check_members(path.name, [member.size for member in members])
            tar.extractall(target, members, filter="data")
    else:
        with gzip.open(path) as file, target.open("wb") as copy:
            shutil.copyfileobj(file, copy)
