"""Giving each model a name of the form `CORPUS/METHOD`, and keeping the names up to date."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

from catgan.errors import CatGANError
from catgan.storage.checkpoint import EVALUATION, MANIFEST, WEIGHT_FILES, Checkpoint

_RENAMED = (
    ("/catgan-compact", "/catgan-cnn"),
    ("/catgan-compact", "/catgan"),
    ("/catgan", "/fluent"),
)
"""Release 441ba45's name and its successor. The first successor that exists is the right one."""
logger = logging.getLogger(__name__)


class ModelIndex:
    """Checkpoints by name. A name is never treated as a path."""

    def __init__(self, shipped: Mapping[str, Checkpoint], named: Iterable[Checkpoint]) -> None:
        """The `shipped` models keep their names, and the `named` ones are given free names."""
        self.checkpoints = dict(shipped)
        self.named = [_add(self.checkpoints, checkpoint) for checkpoint in named]
        """The names of the models that the user asked for, in the order of asking."""
        self._modified: dict[str, list[int]] = {}

    def scanned(self, candidates: Iterable[Checkpoint]) -> tuple[dict[str, Checkpoint], list[str]]:
        """The models as their files are now, and the names of those whose files have changed.

        New `candidates` get a name. A model that has been deleted or damaged is left out.
        """
        checkpoints = {
            name: checkpoint
            for name, checkpoint in self.checkpoints.items()
            if (checkpoint.folder / MANIFEST).exists()
        }
        for candidate in candidates:
            _add(checkpoints, candidate)
        changed = []
        for name, checkpoint in list(checkpoints.items()):
            times = _modification_times(checkpoint.folder)
            if self._modified.setdefault(name, times) != times:
                changed.append(name)
                try:
                    checkpoints[name] = Checkpoint.open(checkpoint.folder)
                    self._modified[name] = times
                except CatGANError as error:
                    logger.warning("Skipping a model: %s", error)
                    del checkpoints[name]
        return checkpoints, changed

    def resolve(self, name: object) -> str:
        """The model that a stored name or a page's address means, or else the name unchanged.

        The name may be in another letter case, or be one that an earlier release used.
        """
        given = str(name)
        for spelling in (given, given.strip().lower()):
            for candidate in (spelling, *(spelling.replace(old, new) for old, new in _RENAMED)):
                if candidate in self.checkpoints:
                    return candidate
        return given

    def name_of(self, folder: Path) -> str | None:
        return _name_of(self.checkpoints, folder)

    def name_of_weights(self, digest: str, corpus: str) -> str | None:
        """The name of the model of `corpus` whose weights have this digest."""
        for name, checkpoint in self.checkpoints.items():
            if checkpoint.manifest.corpus == corpus and checkpoint.weights_digest == digest:
                return name
        return None


def _modification_times(folder: Path) -> list[int]:
    watched = (folder / name for name in (MANIFEST, *WEIGHT_FILES, EVALUATION))
    return [path.stat().st_mtime_ns for path in watched if path.exists()]


def _name_of(checkpoints: Mapping[str, Checkpoint], folder: Path) -> str | None:
    folder = folder.resolve()
    return next((name for name, c in checkpoints.items() if c.folder.resolve() == folder), None)


def _add(checkpoints: dict[str, Checkpoint], checkpoint: Checkpoint) -> str:
    """Add a model, and return its name. A part of the name that is taken gets a number.

    The corpus's name counts as taken if it stands for other text.
    """
    if name := _name_of(checkpoints, checkpoint.folder):
        return name
    manifest, digest = checkpoint.manifest, checkpoint.manifest.corpus_digest
    digests = {name.partition("/")[0]: c.manifest.corpus_digest for name, c in checkpoints.items()}
    corpus = next(c for c in _numbered(manifest.corpus) if digests.get(c, digest) == digest)
    name = next(n for n in _numbered(f"{corpus}/{manifest.name}") if n not in checkpoints)
    checkpoints[name] = checkpoint
    return name


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))
