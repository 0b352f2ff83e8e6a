"""What a corpus is made of. `assets/corpora/` holds hashes and line numbers, and no text."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from catgan import paths
from catgan.errors import CatGANError, one_of
from catgan.settings import parse, settings

FORMAT, VERSION = "catgan-corpus", 1
FOLDER = paths.ASSETS / "corpora"


@settings
class SourceFile:
    """A public file, and how to read its lines."""

    size: int
    sha256: str
    encoding: str = "utf-8"
    field: int | str | None = None
    """Where the text is in each record, if the file is JSON. A record then counts as a line."""
    entities: bool = False
    """It has HTML entities that were split into tokens, such as `& amp ;`."""


@settings
class CorpusFile:
    sources: list[str]
    """Their lines are numbered as one sequence, from 1."""
    lines: int
    sha256: str


@settings
class Manifest:
    name: str
    about: str
    credit: str
    terms: str
    repository: str
    """`OWNER/NAME` on GitHub."""
    commit: str
    sources: dict[str, SourceFile]
    """By path in the repository."""
    files: dict[str, CorpusFile]
    """By path in the corpus's folder."""

    @classmethod
    def of(cls, name: str) -> "Manifest":
        name = one_of("corpus", name, names())
        path = FOLDER / f"{name}.json"
        values = json.loads(path.read_bytes())
        if (values.pop("format", None), values.pop("version", None)) != (FORMAT, VERSION):
            raise CatGANError(f"{path} is not a {FORMAT} file of version {VERSION}.")
        return parse(cls, {"name": name, **values})

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}/tree/{self.commit}"

    @property
    def download_bytes(self) -> int:
        return sum(source.size for source in self.sources.values())

    def line_numbers(self) -> dict[str, list[int]]:
        """For each file, the numbers of its source lines. A file with no entry takes them all."""
        path = FOLDER / f"{self.name}.npz"
        if not path.exists():
            return {}
        with np.load(path, allow_pickle=False) as stored:
            return {file: numbers.tolist() for file, numbers in stored.items()}


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.json"))


def are_public(files: Iterable[Path]) -> bool:
    """Whether each of these is a file of one of the corpora, byte for byte."""
    hashes = {file.sha256 for name in names() for file in Manifest.of(name).files.values()}
    return all(path.suffix == ".txt" and sha256_of(path) in hashes for path in files)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
