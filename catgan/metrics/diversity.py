"""Distinct n-grams and unique sentences.

Resampling sentences would create duplicates and so change both figures. Each sentence's term is
therefore what the count loses without it (its jackknife influence), plus an equal share of the
rest. The terms add up to the exact count, and resampling them gives a slightly wide interval.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from catgan.metrics.bleu import Sentences
from catgan.metrics.intervals import Ratio


def distinct(samples: Sentences, order: int = 4) -> Ratio:
    """Different n-grams ÷ all n-grams."""
    return _different(
        [[tuple(row[i : i + order]) for i in range(len(row) - order + 1)] for row in samples]
    )


def unique(samples: Sentences) -> Ratio:
    """Different sentences ÷ all sentences."""
    return _different([[tuple(row)] for row in samples])


def _different(items: Sequence[Sequence[Hashable]]) -> Ratio:
    sets = [set(row) for row in items]
    owners = Counter(item for row in sets for item in row)
    own = np.array([sum(owners[item] == 1 for item in row) for row in sets], dtype=float)
    sizes = np.array([len(row) for row in items], dtype=float)
    return Ratio(own + (len(owners) - own.sum()) / max(len(items), 1), sizes)
