"""Scored systems that the user keeps, for the page and for `compare`."""

import logging
import re
from functools import lru_cache
from pathlib import Path

from catgan import paths
from catgan.data.names import name_key
from catgan.errors import CatGANError
from catgan.evaluation.outside.outputs import Outputs, Rewrites
from catgan.evaluation.results import Evaluation
from catgan.evaluation.transfer.results import TransferEvaluation
from catgan.settings import settings
from catgan.storage import files

FORMAT, VERSION = "catgan-scored", 1
YOURS = " (yours)"

logger = logging.getLogger(__name__)


@settings
class System:
    name: str
    text: str
    """The digest of the corpus's training text, or of a transfer test's sources."""
    outputs: Outputs | Rewrites
    evaluation: Evaluation | TransferEvaluation

    @property
    def label(self) -> str:
        return self.name + YOURS

    def save(self) -> Path:
        """It replaces a system of the same name on the same text."""
        path = paths.home() / "scored" / self.text / f"{name_key(self.name)}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_record(path, FORMAT, VERSION, self, indent=None)
        return path


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .,+()=%&-]{0,39}", name):
        raise CatGANError(
            f"{name[:60]!r} cannot name a system. Give --name up to 40 letters, digits, spaces "
            "and simple marks."
        )
    return name


def named(name: str) -> dict[str, System]:
    """By the text that each was scored on."""
    return {
        system.text: system for system in on_text("*") if name_key(system.name) == name_key(name)
    }


def on_text(digest: str) -> list[System]:
    found = []
    for path in sorted(paths.home().glob(f"scored/{digest}/*.json")):
        try:
            found.append(_read(path, path.stat().st_mtime_ns))
        except CatGANError as error:
            logger.warning("Leaving out a scored system: %s", error)
    return found


@lru_cache(64)
def _read(path: Path, _changed: int) -> System:
    return files.read_record(path, FORMAT, VERSION, System)
