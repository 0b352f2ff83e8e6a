"""Scored systems that the user keeps, for the page and for `compare`."""

import logging
import re
from collections.abc import Container
from functools import lru_cache
from pathlib import Path

from catgan import paths
from catgan.data.corpus import Corpus, TransferTest, digest_of
from catgan.data.names import name_key
from catgan.errors import CatGANError, Option
from catgan.evaluation.comparison import REWRITES, SAMPLES
from catgan.evaluation.outside.outputs import Outputs, Rewrites
from catgan.evaluation.results import Evaluation
from catgan.evaluation.transfer.results import TransferEvaluation
from catgan.settings import T, settings
from catgan.storage import files

FORMAT, VERSION = "catgan-scored", 2
"""Version 1 holds an earlier version of the evaluation, and reads as it is."""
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

    def save(self, force: bool = False) -> Path:
        """Write it to the data folder. See `check_free` for what it may replace."""
        check_free(self.name, self.text, self.outputs, force)
        path = _path(self.name, self.text)
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_record(path, FORMAT, VERSION, self, indent=None)
        return path


def distinct_name(name: str, others: Container[str]) -> str:
    """The name of the user's system in a table where another may have the same."""
    return name + YOURS if name in others else name


def check_free(name: str, text: str, outputs: Outputs | Rewrites, force: bool) -> None:
    """Raise unless `outputs` can be saved under `name` without loss.

    Without `force`, only an earlier score of the same outputs under just that name is replaced.
    """
    if not re.fullmatch(r"\w[\w .,+()=%&-]{0,39}", name):
        raise CatGANError(
            f"{name[:60]!r} cannot name a system. Give ",
            Option("name"),
            " up to 40 letters, digits, spaces and simple marks.",
        )
    path = _path(name, text)
    if force or not path.exists():
        return
    advice = (" Choose another ", Option("name"), ", or replace it with ", Option("force"), ".")
    try:
        earlier = files.read_record(path, FORMAT, VERSION, System)
    except CatGANError as error:
        raise CatGANError(error.message, *advice) from None
    if earlier.name != name or not _same_outputs(earlier.outputs, outputs):
        raise CatGANError(f"Another system is saved as {earlier.name!r} on this text.", *advice)


def _same_outputs(earlier: Outputs | Rewrites, new: Outputs | Rewrites) -> bool:
    """Whether `new` are the outputs that were saved, perhaps with more samples after them."""
    if isinstance(earlier, Outputs) and isinstance(new, Outputs):
        return earlier == new.at_most(earlier.count)
    return earlier == new


def _path(name: str, text: str) -> Path:
    return paths.home() / "scored" / text / f"{name_key(name)}.json"


class Saved:
    """The systems of one name, in any letter case. It stands in for the file that was scored."""

    def __init__(self, name: str) -> None:
        self.name = name
        systems = (system for system in on_text("*") if name_key(system.name) == name_key(name))
        self.by_text = {system.text: system.outputs for system in systems}
        self.kinds = {
            REWRITES if isinstance(outputs, Rewrites) else SAMPLES
            for outputs in self.by_text.values()
        }

    def samples_of(self, corpus: Corpus) -> Outputs:
        return self._scored_on(corpus.digest, Outputs)

    def rewrites_of(self, test: TransferTest) -> Rewrites:
        return self._scored_on(digest_of(test.sources), Rewrites)

    def _scored_on(self, digest: str, kind: type[T]) -> T:
        if not isinstance(outputs := self.by_text.get(digest), kind):
            raise CatGANError(
                f"{self.name} was scored on other text. Give the DATA and the options that it was "
                "scored with, or a file of its outputs for this text."
            )
        return outputs


def on_text(digest: str) -> list[System]:
    """The systems that were scored on the text with this digest. Damaged ones are left out."""
    systems = []
    for path in sorted(paths.home().glob(f"scored/{digest}/*.json")):
        try:
            systems.append(_read(path, path.stat().st_mtime_ns))
        except CatGANError as error:
            logger.warning("Leaving out a scored system: %s", error)
    return systems


@lru_cache(64)
def _read(path: Path, _changed: int) -> System:
    """Read a saved system. The file's time of change is only a part of the cache's key."""
    return files.read_record(path, FORMAT, VERSION, System)
