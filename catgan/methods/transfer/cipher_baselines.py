"""Decipherment with no network: each rule reads the two training halves and guesses a key."""

from collections import Counter
from collections.abc import Callable
from itertools import chain

import torch

from catgan.data.batches import Encoded
from catgan.data.corpus import Corpus
from catgan.data.vocabulary import Vocabulary
from catgan.models.rewriters.word_vectors import word_vectors

Key = dict[str, str]
"""From a scrambled word to a plain one. A word that it lacks stays as it is."""
_SIZE = 64


def _unshared_words(corpus: Corpus) -> tuple[list[str], list[str]]:
    """The words that only the plain half has, and those that only the other has, commonest first.

    Ties go by spelling, which says nothing of a cipher's key.
    """
    plain, scrambled = (Counter(chain.from_iterable(rows)) for rows in corpus.train.values())

    def ranked(counts: Counter[str], other: Counter[str]) -> list[str]:
        return sorted(counts.keys() - other.keys(), key=lambda word: (-counts[word], word))

    return ranked(plain, scrambled), ranked(scrambled, plain)


def by_frequency(corpus: Corpus) -> Key:
    """The paper's unigram matching: pair scrambled and plain words by their frequency ranks."""
    plain, scrambled = _unshared_words(corpus)
    return dict(zip(scrambled, plain, strict=False))


def by_neighbours(corpus: Corpus) -> Key:
    """Pair each scrambled word with the plain word whose vector of neighbours is nearest."""
    plain, scrambled = _unshared_words(corpus)
    if not (plain and scrambled):
        return {}
    vocabulary = Vocabulary.build(corpus.counts, len(corpus.counts))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        vectors = word_vectors(Encoded.of(corpus.train, vocabulary), len(vocabulary), _SIZE)
    likeness = vectors[vocabulary.encode(scrambled)] @ vectors[vocabulary.encode(plain)].T
    nearest = [plain[index] for index in likeness.argmax(1).tolist()]
    return dict(zip(scrambled, nearest, strict=True))


RULES: dict[str, Callable[[Corpus], Key]] = {
    "copy": lambda corpus: {},
    "unigram": by_frequency,
    "neighbours": by_neighbours,
}
