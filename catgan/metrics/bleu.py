"""Sentence BLEU against a whole set of references, and Self-BLEU.

Both equal NLTK's `sentence_bleu` with uniform weights and smoothing method 1. NLTK recounts every
reference for every sample; here all n-grams are numbered and counted once.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from catgan.metrics.intervals import Floats

Sentences = Sequence[Sequence[str]]
Ints = NDArray[np.int64]

_SMOOTHING = 0.1


def bleu(samples: Sentences, references: Sentences, max_order: int = 5) -> Floats:
    """(samples, max_order): column n - 1 holds each sample's BLEU-n against all references."""
    if not references:
        raise ValueError("BLEU needs at least one reference.")
    matches = []
    for owner, gram, count in _ngram_counts([*samples, *references], max_order):
        ours = owner < len(samples)
        most = np.zeros(gram.max(initial=0) + 1, dtype=np.int64)
        np.maximum.at(most, gram[~ours], count[~ours])
        clipped = np.minimum(count[ours], most[gram[ours]])
        matches.append(np.bincount(owner[ours], clipped, len(samples)))
    lengths = _lengths(samples)
    available = np.unique(_lengths(references))
    closest = available[np.abs(available - lengths[:, None]).argmin(1)]
    return _combine(np.stack(matches, 1), lengths, closest)


def self_bleu(samples: Sentences, max_order: int = 4) -> Floats:
    """(samples, max_order): each sample's BLEU-n against all the other samples."""
    if len(samples) < 2:
        raise ValueError("Self-BLEU needs at least two samples.")
    matches = []
    for owner, gram, count in _ngram_counts(samples, max_order):
        order = np.lexsort((-count, gram))
        owner, gram, count = owner[order], gram[order], count[order]
        # Only the sample with the most of an n-gram can be clipped, and then by the runner-up.
        first = np.diff(gram, prepend=-1) != 0
        runner_up = np.where(np.diff(gram, append=-1) == 0, np.roll(count, -1), 0)
        matches.append(np.bincount(owner, np.where(first, runner_up, count), len(samples)))
    lengths = _lengths(samples)
    available, times = np.unique(lengths, return_counts=True)
    gaps = np.abs(available - lengths[:, None]).astype(float)
    gaps[(gaps == 0) & (times == 1)] = np.inf  # a sample is not its own reference
    return _combine(np.stack(matches, 1), lengths, available[gaps.argmin(1)])


def _ngram_counts(sentences: Sentences, max_order: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """For n = 1, 2, ...: parallel arrays of sentence, n-gram number, and its count there."""
    numbers: dict[str, int] = {}
    words = np.fromiter(
        (numbers.setdefault(word, len(numbers)) for row in sentences for word in row), np.int64
    )
    lengths = _lengths(sentences)
    owners = np.repeat(np.arange(len(sentences)), lengths)
    ends = lengths.cumsum()[owners]
    starts, grams, base = np.arange(len(words)), words, len(words) + 1
    for order in range(1, max_order + 1):
        if order > 1:
            fits = starts + order <= ends[starts]
            starts = starts[fits]
            extended = grams[fits] * base + words[starts + order - 1]
            _, grams = np.unique(extended, return_inverse=True)
        pairs, counts = np.unique(owners[starts] * base + grams, return_counts=True)
        yield pairs // base, pairs % base, counts


def _lengths(sentences: Sentences) -> Ints:
    return np.fromiter(map(len, sentences), np.int64, len(sentences))


def _combine(matches: NDArray[np.number], lengths: Ints, closest: Ints) -> Floats:
    """BLEU from each sample's clipped matches, its length and that of its closest reference."""
    orders = np.arange(1, matches.shape[1] + 1)
    totals = np.maximum(1, lengths[:, None] - orders + 1)
    log_precision = np.log(np.where(matches > 0, matches, _SMOOTHING) / totals)
    log_brevity = np.minimum(0, 1 - closest / np.maximum(lengths, 1))
    scores = np.exp(log_precision.cumsum(1) / orders + log_brevity[:, None])
    return np.where(matches[:, :1] > 0, scores, 0.0)
