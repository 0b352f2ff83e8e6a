"""What the models of one corpus share: the category judge and the copy check.

The judge is naive Bayes over words and word pairs. It learns from real training text and never
guides a generator. Both hold hashes only, but those can confirm a guess at the text, so a private
model is published without them.
"""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from catgan.data.corpus import Corpus, Sentence, labels, sentences
from catgan.storage.files import check_format, read_tensors, reading, write_tensors

FORMAT, VERSION = "catgan-judge", 1


def _features(sentence: Sentence) -> list[int]:
    words = [word.lower() for word in sentence]
    grams = {*words, *map(" ".join, pairwise(words))}
    return sorted({zlib.crc32(gram.encode()) >> 1 for gram in grams})


def _fingerprints(rows: Sequence[Sentence]) -> NDArray[np.int64]:
    digests = (hashlib.blake2b(" ".join(row).lower().encode(), digest_size=8) for row in rows)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), dtype="<i8")


@dataclass(frozen=True)
class Judge:
    categories: list[str]
    features: NDArray[np.int32]
    """Sorted hashes of the words and word pairs in the training text."""
    weights: NDArray[np.float16]
    """(features, categories): log-probabilities, less each row's mean."""
    fingerprints: NDArray[np.int64]
    """Sorted hashes of the training sentences."""

    @classmethod
    def fit(cls, corpus: Corpus) -> "Judge":
        from scipy.sparse import csr_array  # noqa: PLC0415 - the page never fits a judge
        from sklearn.naive_bayes import MultinomialNB  # noqa: PLC0415

        rows = sentences(corpus.train)
        hashed = [_features(row) for row in rows]
        features, columns = np.unique(np.concatenate(hashed), return_inverse=True)
        starts = np.cumsum([0, *map(len, hashed)])
        table = csr_array((np.ones(len(columns)), columns, starts))
        weights = MultinomialNB().fit(table, labels(corpus.train)).feature_log_prob_.T
        weights = (weights - weights.mean(1, keepdims=True)).astype(np.float16)
        fingerprints = np.unique(_fingerprints(rows))
        return cls(corpus.categories, features.astype(np.int32), weights, fingerprints)

    def probabilities(self, rows: Sequence[Sentence]) -> NDArray[np.float64]:
        """(sentences, categories), with every category equally likely beforehand."""
        scores = np.zeros((len(rows), len(self.categories)))
        for score, row in zip(scores, rows, strict=True):
            hashed = np.array(_features(row), dtype=np.int32)
            places = self.features.searchsorted(hashed) % len(self.features)
            score += self.weights[places[self.features[places] == hashed]].sum(0, dtype=float)
        return torch.from_numpy(scores).softmax(1).numpy()

    def verdicts(self, rows: Sequence[Sentence]) -> list[str]:
        return [self.categories[index] for index in self.probabilities(rows).argmax(1)]

    def copied(self, rows: Sequence[Sentence]) -> list[bool]:
        """Whether each sentence is a training sentence, word for word, in any letter case."""
        hashed = _fingerprints(rows)
        places = self.fingerprints.searchsorted(hashed) % len(self.fingerprints)
        return (self.fingerprints[places] == hashed).tolist()

    def save(self, path: Path) -> None:
        arrays = ("features", "weights", "fingerprints")
        tensors = {name: torch.from_numpy(getattr(self, name)) for name in arrays}
        header = {"format": FORMAT, "version": VERSION, "categories": self.categories}
        write_tensors(path, tensors, header)

    @classmethod
    def load(cls, path: Path) -> "Judge":
        tensors, header = read_tensors(path)
        check_format(path, header, FORMAT, VERSION)
        with reading(path):
            return cls(header["categories"], **{name: t.numpy() for name, t in tensors.items()})
