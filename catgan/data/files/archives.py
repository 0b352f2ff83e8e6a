"""Opening files and unpacking archives, within the limits on size."""

import gzip
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from catgan.data.files.problems import explained
from catgan.data.reading import MAX_CHARACTERS, MAX_FILE_BYTES
from catgan.errors import CatGANError

MAX_MEMBERS = 200_000
MAX_EXPANSION = 50
"""How many times its own size a packed file may unpack to. Real text unpacks to 3 to 10 times."""
ALWAYS_UNPACKED = 5 << 20
"""Bytes. Up to this size, `MAX_EXPANSION` does not apply."""
FOLDER_ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def check_size(name: str, size: int, verb: str = "is") -> None:
    if size > MAX_FILE_BYTES:
        raise CatGANError(f"{name} {verb} over {MAX_FILE_BYTES >> 20} MB, which is the limit.")


def expansion_limit(path: Path) -> int:
    """The most bytes that a packed file of this size may unpack to."""
    return max(ALWAYS_UNPACKED, MAX_EXPANSION * path.stat().st_size)


def check_expansion(path: Path, unpacked_bytes: int) -> None:
    """Refuse a small file that would fill the memory."""
    if unpacked_bytes > (limit := expansion_limit(path)):
        raise CatGANError(
            f"{path.name} unpacks to over {limit >> 20} MB and to over {MAX_EXPANSION} times its "
            "own size, which is the limit. If it does hold that much, save it unpacked, or as CSV."
        )


def _check_archive(path: Path, members: int, unpacked_bytes: int) -> None:
    if members > MAX_MEMBERS:
        raise CatGANError(f"{path.name} holds over {MAX_MEMBERS:,} files, which is the limit.")
    check_size(path.name, unpacked_bytes, "unpacks to")
    check_expansion(path, unpacked_bytes)


def check_zip(path: Path) -> None:
    """Check the sizes that a zip file declares. `zipfile` never unpacks more than those."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    _check_archive(path, len(members), sum(member.file_size for member in members))


def check_file(path: Path) -> None:
    """Refuse a file that is missing, too large, or only the stub that Git leaves in its place."""
    if not path.is_file():
        raise CatGANError(f"There is no file {path}.")
    check_size(path.name, path.stat().st_size)
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise CatGANError(
                f"{path.name} is a Git LFS pointer: the real file was not downloaded. Run "
                "`git lfs pull` in its repository, or download the file from its web page."
            )


def text_lines(path: Path, encoding: str, newline: str | None = None) -> Iterator[str]:
    """The lines of a text file, with their line breaks. An overlong one is refused unread."""
    with path.open(encoding=encoding, newline=newline) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_CHARACTERS + 1), ""), 1):
            if number == 1 and line.count("\0") > len(line) / 4:  # UTF-16, read byte by byte
                raise UnicodeError
            if len(line) > MAX_CHARACTERS:
                raise CatGANError(
                    f"Line {number} of {path.name} has over {MAX_CHARACTERS:,} characters, which "
                    "is the limit."
                )
            yield line


def bare_name(path: Path) -> str:
    """A file's name without the ending of an archive."""
    ending = next((e for e in (*FOLDER_ARCHIVES, ".gz") if path.name.lower().endswith(e)), "")
    return path.name[: len(path.name) - len(ending)]


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary file or folder with an archive's contents. Any other path is given as it is."""
    if not path.is_dir():
        check_file(path)
    if path.is_dir() or bare_name(path) == path.name:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, bare_name(path).strip(".") or "text")
        with explained(path.name):
            _unpack(path, target)
        yield target


def _unpack(path: Path, target: Path) -> None:
    name = path.name.lower()
    if name.endswith("gz"):  # Seeking measures what gzip would unpack, and keeps none of it.
        with gzip.open(path) as file:
            _check_archive(path, 1, file.seek(min(MAX_FILE_BYTES, expansion_limit(path)) + 1))
    if name.endswith(".zip"):
        check_zip(path)
        target.mkdir()
        with zipfile.ZipFile(path) as archive:
            archive.extractall(target)
    elif name.endswith(FOLDER_ARCHIVES):
        target.mkdir()
        with tarfile.open(path) as tar:
            members = list(islice(tar, MAX_MEMBERS + 1))
            _check_archive(path, len(members), sum(member.size for member in members))
            tar.extractall(target, filter(tarfile.TarInfo.isfile, members), filter="data")
    else:
        with gzip.open(path) as file, target.open("wb") as copy:
            shutil.copyfileobj(file, copy)
