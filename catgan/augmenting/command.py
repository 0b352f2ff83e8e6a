"""Writing candidate sentences, keeping the good ones, and testing whether they help."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from tqdm import tqdm

from catgan.augmenting.examples import MIN_ROWS, Candidate, Examples, words_of
from catgan.augmenting.filters import LabelCheck, NoveltyFilter, Vectors
from catgan.augmenting.result import Augmented, destination
from catgan.augmenting.usefulness import MIN_TESTED, HeldOut, Usefulness, measure
from catgan.augmenting.writers import BATCH, FewShotWriter, ModelWriter, Writer
from catgan.data.loading import load_rows
from catgan.data.reading import Reading
from catgan.data.sources import Row
from catgan.device import choose_device
from catgan.errors import CatGANError, whole_number
from catgan.models.opening import open_generator
from catgan.models.pretrained.base import DEFAULT, READER
from catgan.models.pretrained.reader import TextEncoder
from catgan.models.text_generator import TextGenerator
from catgan.seeds import MAX_SEED
from catgan.storage.finding import find

MAX_EACH, MAX_NEW = 2000, 20_000
_ATTEMPTS = 12
"""A category is given up after this many candidates for each sentence that is asked for."""
_MOST_TESTED = 3000
_UNRELIABLE = 70
"""Under this accuracy in %, the label check earns a warning."""
logger = logging.getLogger(__name__)


def augment(
    data: str | Path,
    reading: Reading,
    out: str | Path | None,
    n: int,
    *,
    model: TextGenerator | str | Path | None,
    base: str | Path | None,
    reader: str | Path | None,
    seed: int,
    force: bool,
    device: str,
    progress: bool,
) -> Augmented:
    """The work of `catgan.augment`, which describes the arguments."""
    n = whole_number("The number of new sentences", n, 1, MAX_EACH)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    if model and base:
        raise CatGANError("Give a model or a base, not both.")
    splits, notes = load_rows(data, reading)
    examples = Examples.of(splits["train"], seed)
    if n * len(examples.categories) > MAX_NEW:
        raise CatGANError(f"The limit is {MAX_NEW:,} new sentences in all. Ask for fewer.")
    if out:
        destination(out, data, force)
    for note in notes:
        logger.warning("Note: %s", note)
    writer: Writer
    if model:
        if not isinstance(model, TextGenerator):
            model = open_generator(find(model), device)
        writer = ModelWriter(examples, model, seed)
    else:
        writer = FewShotWriter(examples, str(base or DEFAULT), seed, device)
    pool = _CandidatePool(examples, TextEncoder(str(reader or READER), choose_device(device)))
    _write(pool, writer, n, progress)

    kept, dropped = pool.label_check.select(pool.candidates, pool.vectors, n)
    rows = [(candidate.text, examples.categories[candidate.category]) for candidate in kept]
    counts = dict.fromkeys(examples.categories, 0) | Counter(label for _, label in rows)
    tests = [_held_out(pool, writer, splits.get("test") or splits.get("valid") or [])]
    if len(tests[0].texts) < MIN_TESTED:
        tests = _folds(pool, writer)
    usefulness = measure(examples, pool.example_vectors, pool.candidates, pool.vectors, n, tests)
    result = Augmented(
        rows=rows,
        counts=counts,
        dropped=dict(pool.novelty.dropped + dropped),
        usefulness=usefulness,
        warnings=list(_warnings(examples, counts, n, usefulness)),
        data=data,
    )
    if out:
        result.save(out, force)
    return result


class _CandidatePool:
    """The candidates that are new, whoever wrote them, with their sentence embeddings."""

    def __init__(self, examples: Examples, reader: TextEncoder) -> None:
        self.examples, self.reader = examples, reader
        self.example_vectors = self.embed(examples.texts)
        every_row = np.ones(len(examples.texts), bool)
        self.label_check = LabelCheck(examples, self.example_vectors, every_row)
        self.novelty = NoveltyFilter(examples.texts)
        self.candidates, self.vectors = list[Candidate](), self.example_vectors[:0]

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self.reader.meanings(texts).cpu().numpy()

    def add(self, candidates: Sequence[Candidate], wanted: int) -> int:
        """Take in the new ones. Returns how many of them, up to `wanted`, pass the label check."""
        novel = list(filter(self.novelty.admits, candidates))
        vectors = self.embed([candidate.text for candidate in novel])
        self.candidates += novel
        self.vectors = np.concatenate([self.vectors, vectors])
        return len(self.label_check.select(novel, vectors, wanted)[0])


def _write(pool: _CandidatePool, writer: Writer, n: int, progress: bool) -> None:
    """Fill the pool until `n` of each category pass the checks, or the attempts run out."""
    categories = len(pool.examples.categories)
    with tqdm(desc="Writing", total=n * categories, unit=" kept", disable=not progress) as bar:
        for category in range(categories):
            wanted = n
            for turn in range(math.ceil(_ATTEMPTS * n / BATCH) + 1):
                passed = pool.add(writer.write(category, turn), wanted)
                bar.update(passed)
                wanted -= passed
                if not wanted:
                    break


def _held_out(pool: _CandidatePool, writer: Writer, rows: Sequence[Row]) -> HeldOut:
    """The user's test rows, without those that are training rows or that the writer has seen."""
    names, training = pool.examples.categories, set(pool.novelty.given)
    rows = [
        (text, label) for text, label in rows if label in names and words_of(text) not in training
    ]
    rows = Random(0).sample(rows, min(len(rows), _MOST_TESTED))
    seen = writer.has_seen([text for text, _ in rows])
    rows = [row for row, was_seen in zip(rows, seen, strict=True) if not was_seen]
    texts, labels = [text for text, _ in rows], [names.index(label) for _, label in rows]
    return HeldOut(texts, np.array(labels), pool.embed(texts), fold=None)


def _folds(pool: _CandidatePool, writer: Writer) -> list[HeldOut]:
    """Each fold of the examples, without the rows that the writer was trained on."""
    examples = pool.examples
    unseen = ~np.array(writer.has_seen(examples.texts))
    texts = np.array(examples.texts, object)
    masks = {fold: unseen & (examples.folds == fold) for fold in set(examples.folds.tolist())}
    return [
        HeldOut(texts[mask].tolist(), examples.labels[mask], pool.example_vectors[mask], fold)
        for fold, mask in masks.items()
    ]


def _warnings(
    examples: Examples, counts: dict[str, int], n: int, usefulness: Usefulness | None
) -> Iterator[str]:
    for name, count in examples.too_small.items():
        yield f"“{name}” was left out: it needs {MIN_ROWS} different rows, and has {count}."
    for name, count in counts.items():
        if count < n:
            yield (
                f"“{name}” yielded only {count:,} of {n:,}. Give it more rows, which are "
                "unlike each other and unlike the other categories'."
            )
    if len(counts) == 1:
        yield "With one category, no label was checked and no classifier was tried."
    elif usefulness is None:
        yield (
            f"No classifier was tried, as that needs {MIN_TESTED} rows that the writer was "
            "not trained on."
        )
    elif (accuracy := usefulness.accuracy["embeddings"]) < _UNRELIABLE:
        yield (
            f"The label check is itself right on only {accuracy:.0f}% of real rows, so read the "
            "new sentences before you use them."
        )
