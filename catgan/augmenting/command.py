"""The work of `catgan augment`."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from tqdm import tqdm

from catgan.augmenting import usefulness
from catgan.augmenting.examples import MIN_ROWS, Candidate, Examples, words_of
from catgan.augmenting.filters import LabelCheck, Novelty, Vectors
from catgan.augmenting.result import Augmented, check_destination
from catgan.augmenting.usefulness import MIN_TESTED, Trial
from catgan.augmenting.writers import BATCH, FewShot, Trained, Writer
from catgan.data.loading import load_rows
from catgan.data.reading import Reading
from catgan.data.sources import Row
from catgan.device import choose_device
from catgan.errors import CatGANError, whole_number
from catgan.models.catalogue import find, open_generator
from catgan.models.pretrained.base import DEFAULT, READER
from catgan.models.pretrained.reader import Reader
from catgan.models.text_generator import TextGenerator
from catgan.seeds import MAX_SEED

MAX_EACH, MAX_NEW = 2000, 20_000
_ATTEMPTS = 12
"""A category is given up after this many candidates for each sentence that is asked for."""
_MOST_TESTED, _UNRELIABLE = 3000, 70
logger = logging.getLogger(__name__)


def augment(
    data: str | Path,
    out: str | Path | None = None,
    n: int = 100,
    *,
    model: TextGenerator | str | Path | None = None,
    seed: int = 0,
    base: str | Path | None = None,
    reader: str | Path = READER,
    reading: Reading | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Augmented:
    """Write `n` new sentences for each category of `data`, and say whether they are of use.

    `base` writes them from examples, unless a trained `model` is given. `reader` checks the labels.
    """
    n = whole_number("The number of new sentences", n, 1, MAX_EACH)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    if model and base:
        raise CatGANError("Give a model or a base, not both.")
    splits, notes = load_rows(data, reading or Reading())
    examples = Examples.of(splits["train"], seed)
    if n * len(examples.categories) > MAX_NEW:
        raise CatGANError(f"The limit is {MAX_NEW:,} new sentences in all. Ask for fewer.")
    if out:
        check_destination(Path(out).expanduser(), Path(data).expanduser())
    for note in notes:
        logger.warning("Note: %s", note)
    writer: Writer
    if model:
        own = model if isinstance(model, TextGenerator) else open_generator(find(model), device)
        writer = Trained(examples, own, seed)
    else:
        writer = FewShot(examples, str(base or DEFAULT), seed, device)
    work = _Work(examples, writer, Reader(str(reader), choose_device(device)))
    work.write(n, progress)
    result = work.result(n, splits.get("test") or splits.get("valid") or [])
    if out:
        result.save(Path(out).expanduser())
    return result


class _Work:
    def __init__(self, examples: Examples, writer: Writer, reader: Reader) -> None:
        self.examples, self.writer, self.reader = examples, writer, reader
        self.real = self._vectors(examples.texts)
        self.check = LabelCheck(examples, self.real, np.ones(len(self.real), bool))
        self.novelty = Novelty(examples.texts)
        self.candidates, self.vectors = list[Candidate](), self.real[:0]

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        return self.reader.meanings(texts).cpu().numpy()

    def write(self, n: int, progress: bool) -> None:
        k = len(self.examples.categories)
        with tqdm(desc="Writing", total=n * k, unit=" kept", disable=not progress) as bar:
            for category in range(k):
                wanted = n
                for turn in range(-(-_ATTEMPTS * n // BATCH) + 1):
                    new = list(filter(self.novelty.admits, self.writer.write(category, turn)))
                    vectors = self._vectors([candidate.text for candidate in new])
                    self.candidates += new
                    self.vectors = np.concatenate([self.vectors, vectors])
                    passed = len(self.check.select(new, vectors, wanted)[0])
                    bar.update(passed)
                    if not (wanted := wanted - passed):
                        break

    def result(self, n: int, held_out: Sequence[Row]) -> Augmented:
        names = self.examples.categories
        kept, dropped = self.check.select(self.candidates, self.vectors, n)
        counts = Counter(dict.fromkeys(names, 0))
        counts.update(names[candidate.category] for candidate in kept)
        trials, method = [self._held_out(held_out)], "from your own test or validation part"
        if len(trials[0].texts) < MIN_TESTED:
            trials, method = self._folds(), "each tested without the sentences that saw it"
        offered = self.candidates, self.vectors
        found = usefulness.measure(self.examples, self.real, offered, n, trials, method)
        return Augmented(
            rows=[(candidate.text, names[candidate.category]) for candidate in kept],
            counts=dict(counts),
            dropped=dict(self.novelty.dropped + dropped),
            usefulness=found,
            warnings=list(self._warnings(counts, n, found)),
        )

    def _held_out(self, rows: Sequence[Row]) -> Trial:
        names, given = self.examples.categories, set(self.novelty.given)
        rows = [row for row in rows if row[1] in names and words_of(row[0]) not in given]
        rows = Random(0).sample(rows, min(len(rows), _MOST_TESTED))
        seen = self.writer.has_seen([text for text, _ in rows])
        texts = [text for (text, _), known in zip(rows, seen, strict=True) if not known]
        labels = [names.index(row[1]) for row, known in zip(rows, seen, strict=True) if not known]
        return Trial(texts, np.array(labels), self._vectors(texts), fold=-1)

    def _folds(self) -> list[Trial]:
        examples = self.examples
        unseen, texts = (
            ~np.array(self.writer.has_seen(examples.texts)),
            np.array(examples.texts, object),
        )
        parts = {fold: unseen & (examples.folds == fold) for fold in set(examples.folds.tolist())}
        return [
            Trial(texts[part].tolist(), examples.labels[part], self.real[part], fold)
            for fold, part in parts.items()
        ]

    def _warnings(
        self, counts: Counter[str], n: int, found: usefulness.Usefulness | None
    ) -> Iterator[str]:
        for name, count in self.examples.too_small.items():
            yield f"“{name}” was left out: it needs {MIN_ROWS} different rows, and has {count}."
        for name, count in counts.items():
            if count < n:
                yield (
                    f"“{name}” yielded only {count:,} of {n:,}. Give it more rows, which are "
                    "unlike each other and unlike the other categories'."
                )
        if len(counts) == 1:
            yield "With one category, no label was checked and no classifier was tried."
        elif found is None:
            yield (
                f"No classifier was tried, as that needs {MIN_TESTED} rows that the writer was "
                "not trained on."
            )
        elif (right := found.accuracy["embeddings"]) < _UNRELIABLE:
            yield (
                f"The label check is itself right on only {right:.0f}% of real rows, so read the "
                "new sentences before you use them."
            )
