"""The systems that `compare` is given by name: models, files of outputs, and saved scores."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from catgan.data.corpus import digest_of
from catgan.data.loading import load_corpus, load_transfer_test
from catgan.data.reading import Reading
from catgan.errors import CatGANError
from catgan.evaluation import equal_diversity
from catgan.evaluation.best_rule import choose_rule
from catgan.evaluation.outside import saved
from catgan.evaluation.outside.outputs import Rewrites
from catgan.evaluation.outside.scoring import judge_for
from catgan.evaluation.outside.table import OutputTable
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer import paired
from catgan.evaluation.transfer.scoring import judge_of
from catgan.models.catalogue import find, open_model
from catgan.models.decoding.truncation import Truncation
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel

_Saved = dict[str, saved.System]
"""The systems of one name, by the text that each was scored on."""
_Entry = TextGenerator | TransferModel | OutputTable | _Saved


def _open(name: str, encoding: str, device: str) -> _Entry:
    if Path(name).expanduser().is_file():
        return OutputTable(Path(name).expanduser(), encoding)
    try:
        checkpoint = find(name)
    except CatGANError as error:
        if found := saved.named(name):
            return found
        raise CatGANError(f"{error} Nor is it a file, or a name saved by catgan score.") from None
    return open_model(checkpoint, device)


def _rewrites(entry: _Entry) -> set[bool]:
    """Whether it does. A saved name may stand for both kinds."""
    if isinstance(entry, dict):
        return {isinstance(system.outputs, Rewrites) for system in entry.values()}
    return {entry.rewrites if isinstance(entry, OutputTable) else isinstance(entry, TransferModel)}


class Lineup:
    def __init__(
        self,
        models: Sequence[str],
        controls: Sequence[str],
        data: str,
        reading: Reading,
        device: str,
    ) -> None:
        self.models, self.controls, self.data, self.reading = models, controls, data, reading
        self.entries = {
            name: _open(name, reading.encoding, device) for name in (*models, *controls)
        }
        if not (kinds := set.intersection(*map(_rewrites, self.entries.values()))):
            raise CatGANError("Samples and rewrites cannot be compared with each other.")
        self.rewrites = min(kinds)
        live = [e for e in self.entries.values() if isinstance(e, TextGenerator | TransferModel)]
        self.first = live[0] if live else None
        self.tokenizer = self.first.manifest.tokenizer if self.first else None

    def _sides(self, digest: str, read: Callable[[OutputTable], object]) -> list[dict[str, Any]]:
        def one(name: str) -> object:
            entry = self.entries[name]
            if not isinstance(entry, dict):
                return read(entry) if isinstance(entry, OutputTable) else entry
            if digest not in entry:
                raise CatGANError(f"{name} was scored on other text. Give its file instead.")
            return entry[digest].outputs

        return [{name: one(name) for name in side} for side in (self.models, self.controls)]

    def compare_samples(
        self,
        draws: int,
        samples: int,
        seed: int,
        split: str,
        measures: Measures | None,
        rule: Truncation,
        best_rule: bool,
    ) -> dict[str, Any]:
        corpus = load_corpus(self.data, self.reading, self.tokenizer)
        (ours, theirs), rules = self._sides(corpus.digest, lambda t: t.samples_of(corpus)), {}
        for name, control in list(theirs.items()):
            if isinstance(control, TextGenerator):
                best = [choose_rule(control, corpus, samples, seed)] if best_rule else []
                for own in (own for own in (rule, *best) if own.rules):
                    theirs[f"{name}, {own}"], rules[f"{name}, {own}"] = control, own
        options = (draws, samples, seed, split)
        return equal_diversity.compare(
            ours, theirs, corpus, *options, progress=True, truncations=rules, measures=measures
        )

    def compare_rewrites(
        self, samples: int, seed: int, split: str, measures: Measures | None
    ) -> dict[str, Any]:
        test = load_transfer_test(self.data, split, self.reading, self.tokenizer)
        if all(isinstance(entry, TransferModel) for entry in self.entries.values()):
            test = test.at_most(samples, seed)
        ours, theirs = self._sides(digest_of(test.sources), lambda table: table.rewrites_of(test))
        if isinstance(self.first, TransferModel):
            judge = judge_of(self.first, test)
        else:
            judge = judge_for(test, self.data, self.reading)
        return paired.compare(ours, theirs, test, judge, seed, measures)
