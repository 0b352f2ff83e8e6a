"""Every figure that describes a set of samples, overall and for each category."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from catgan.metrics.bleu import Sentences, bleu, self_bleu
from catgan.metrics.diversity import blanks, distinct, unique
from catgan.metrics.intervals import Estimates, Ratio, estimate

Terms = dict[str, list[Ratio]]
"""For each figure, the per-sentence terms of each category."""

_HARMONIC = frozenset(
    {"bleu2", "bleu3", "bleu4", "bleu5", "nll_gen_paper", "nll_div_paper", "nll_oracle"}
)
_ACROSS_CATEGORIES = {"distinct4": distinct, "unique": unique}


def lower(rows: Sentences) -> list[list[str]]:
    return [[word.lower() for word in row] for row in rows]


def text_terms(samples: Sequence[Sentences], references: Sequence[Sentences]) -> Terms:
    """The figures that need only each category's samples and references."""
    samples, references = list(map(lower, samples)), list(map(lower, references))
    scores = [bleu(ours, theirs) for ours, theirs in zip(samples, references, strict=True)]
    terms = {f"bleu{n}": [Ratio.of(score[:, n - 1]) for score in scores] for n in range(2, 6)}
    terms["self_bleu4"] = [_self_bleu_terms(rows) for rows in samples]
    for key, figure in _ACROSS_CATEGORIES.items():
        terms[key] = [figure(rows) for rows in samples]
    terms["length_ratio"] = [
        Ratio.of(list(map(len, ours)), np.mean(list(map(len, theirs))))
        for ours, theirs in zip(samples, references, strict=True)
    ]
    return terms


def _self_bleu_terms(samples: Sentences) -> Ratio:
    """Each sample's Self-BLEU-4. A blank scores the worst, or it would pass for diversity."""
    if len(samples) < 2:
        return Ratio.of([])
    return Ratio.of(np.where(blanks(samples), 1.0, self_bleu(samples)[:, 3]))


def blank_terms(samples: Sequence[Sentences]) -> Terms:
    return {"blank": [Ratio.of(blanks(rows)) for rows in samples]}


def overall(terms: Terms, samples: Sequence[Sentences], resamples: int, seed: int) -> Estimates:
    """`merged`, with the diversity figures counted over the samples of all categories at once."""
    everything = lower(list(chain.from_iterable(samples)))
    pooled = {key: [figure(everything)] for key, figure in _ACROSS_CATEGORIES.items()}
    return merged({**terms, **pooled}, resamples, seed)


def merged(terms: Terms, resamples: int, seed: int) -> Estimates:
    """Merge the categories: by their harmonic mean where the paper does, or else by pooling."""
    return {
        key: estimate(groups, key in _HARMONIC, resamples, seed) for key, groups in terms.items()
    }


def of_category(terms: Terms, index: int, resamples: int, seed: int) -> Estimates:
    return {key: estimate([groups[index]], False, resamples, seed) for key, groups in terms.items()}
