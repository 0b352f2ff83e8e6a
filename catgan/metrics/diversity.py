"""Distinct n-grams and unique sentences.

Resampling sentences would create duplicates and so change both figures. Each sentence's term is
therefore what the count loses without it (its jackknife influence), plus an equal share of the
rest. The terms add up to the exact count, and resampling them gives a slightly wide interval.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from unicodedata import category

import numpy as np
from numpy.typing import NDArray

from catgan.metrics.bleu import Sentences
from catgan.metrics.intervals import Ratio


def blanks(samples: Sentences) -> NDArray[np.bool]:
    """Whether each sentence has nothing but punctuation, spaces and invisible characters."""
    characters = ("".join(row) for row in samples)
    return np.array([all(category(c)[0] in "PZC" for c in text) for text in characters], bool)


def distinct(samples: Sentences) -> Ratio:
    """Different 4-grams ÷ all 4-grams."""
    return _different([[tuple(row[i : i + 4]) for i in range(len(row) - 3)] for row in samples])


def unique(samples: Sentences) -> Ratio:
    """Different sentences ÷ all sentences. A blank is never a different sentence."""
    rows = zip(samples, blanks(samples), strict=True)
    return Ratio.of(_different([[] if blank else [tuple(row)] for row, blank in rows]).above)


def _different(items: Sequence[Sequence[Hashable]]) -> Ratio:
    """Different items ÷ all items, given the items of each sentence."""
    sets = [set(row) for row in items]
    owners = Counter(item for row in sets for item in row)
    unshared = np.array([sum(owners[item] == 1 for item in row) for row in sets], dtype=float)
    sizes = np.array([len(row) for row in items], dtype=float)
    return Ratio(unshared + (len(owners) - unshared.sum()) / max(len(items), 1), sizes)
