"""The candidates with their sentence embeddings, and the real rows that they are held against."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin_min

from catgan.augmenting.examples import FOLDS, TEST_FOLD, Candidate, Examples, Labels, Vectors
from catgan.augmenting.filters import LabelCheck, NoveltyFilter
from catgan.data.sources import Row
from catgan.metrics.intervals import Floats

MIN_TESTED = 20
_PARAPHRASE = 0.9
"""A candidate counts as a test row's paraphrase if the cosine of their embeddings is above this."""

Embed = Callable[[Sequence[str]], Vectors]


class Embedded(NamedTuple):
    """Labelled texts with their embeddings."""

    texts: NDArray[np.object_]
    labels: Labels
    vectors: Vectors

    @classmethod
    def of(cls, rows: Sequence[Row], embed: Embed) -> "Embedded":
        texts = [text for text, _ in rows]
        return cls(np.array(texts, object), np.array([row[1] for row in rows], str), embed(texts))

    def take(self, chosen: NDArray[np.bool]) -> "Embedded":
        return Embedded(self.texts[chosen], self.labels[chosen], self.vectors[chosen])


class CandidatePool:
    def __init__(self, examples: Examples, test_rows: Sequence[Row], embed: Embed) -> None:
        """With too few `test_rows`, the examples are tested by cross-validation."""
        self.examples, self.embed = examples, embed
        self.real = Embedded.of(list(zip(examples.texts, examples.labels, strict=True)), embed)
        self.test = Embedded.of(test_rows if len(test_rows) >= MIN_TESTED else [], embed)
        self.label_check = LabelCheck(self.real.vectors, examples.labels)
        self.novelty = NoveltyFilter(examples)
        self.candidates, self.vectors = list[Candidate](), self.real.vectors[:0]

    def add(self, candidates: Sequence[Candidate]) -> tuple[list[Candidate], Vectors]:
        """Take in candidates. Returns them as screened for novelty, with their embeddings."""
        screened = list(map(self.novelty.screen, candidates))
        vectors = self.embed([row.text for row in screened])
        self.candidates += screened
        self.vectors = np.concatenate([self.vectors, vectors])
        return screened, vectors

    def guess_sources(self) -> None:
        """Note the real row that each candidate from elsewhere may have been written from.

        A paraphrase makes its original easy to classify, so it must not be tested on that row. Any
        example may have been shown to the writer, but a separate test row seldom was.
        """
        if len(self.test.texts):
            similarities = _nearest(self.vectors, self.test.vectors)[1]
            seen = [[TEST_FOLD] if near else [] for near in similarities > _PARAPHRASE]
        else:
            nearest = _nearest(self.vectors, self.real.vectors)[0]
            seen = [[fold] for fold in self.examples.folds[nearest].tolist()]
        pairs = zip(self.candidates, seen, strict=True)
        self.candidates = [row._replace(seen=frozenset(folds)) for row, folds in pairs]

    def held_out(self, seen_by_writer: Sequence[bool]) -> dict[int, Embedded]:
        """By fold: the test rows, or else the examples that no writer was trained on."""
        if len(self.test.texts):
            return {TEST_FOLD: self.test}
        folds = self.examples.folds.copy()
        folds[np.flatnonzero(seen_by_writer)] = -1
        return {fold: self.real.take(folds == fold) for fold in range(FOLDS) if fold in folds}

    def details(self, wanted: Mapping[str, int]) -> pd.DataFrame:
        """The table that `Augmented.details` describes."""
        judged = self.label_check.select(self.candidates, self.vectors, wanted)
        rows, similarities = _nearest(self.vectors, self.real.vectors)
        return pd.DataFrame(
            {
                "text": [row.text for row in judged],
                "label": [row.label for row in judged],
                "kept": [not row.flaw for row in judged],
                "reason": [row.flaw for row in judged],
                "confidence": self.label_check.odds(judged, self.vectors)[0].round(3),
                "nearest_row": self.real.texts[rows],
                "nearest_label": self.real.labels[rows],
                "similarity": similarities.round(3),
            }
        )


def _nearest(vectors: Vectors, others: Vectors) -> tuple[NDArray[np.int64], Floats]:
    """For each vector, the index of the nearest of `others`, and their cosine."""
    indices, distances = pairwise_distances_argmin_min(vectors, others, metric="cosine")
    return indices, 1 - distances.astype(float)
