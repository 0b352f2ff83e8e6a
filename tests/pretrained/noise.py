"""`catgan augment`'s test of usefulness on pure noise, where no text says anything of its label.

`python -m tests.pretrained.noise RUNS` prints how often each claim is made all the same.
"""

import sys
from collections import Counter

import numpy as np

from catgan.augmenting.examples import Candidate, Examples
from catgan.augmenting.usefulness import HeldOut, measure

CLAIMS = ("sentences help", "swapping words helps", "embeddings does better")


def verdict_on_noise(seed):
    """The verdict by cross-validation on 30 or 60 random rows in two or three categories."""
    rng, categories, rows = np.random.default_rng(seed), 2 + seed % 2, (30, 60)[seed // 2 % 2]

    def text():
        return " ".join(f"w{word}" for word in rng.integers(60, size=7))

    def vectors(count):
        return rng.normal(size=(count, 16)).astype(np.float32) / 4

    examples = Examples.of([(text(), str(row % categories)) for row in range(rows)], seed)
    candidates = [Candidate(text(), index % categories) for index in range(300)]
    texts, embedded = np.array(examples.texts), vectors(rows)
    masks = {fold: examples.folds == fold for fold in range(10)}
    folds = [
        HeldOut(texts[mask].tolist(), examples.labels[mask], embedded[mask], fold)
        for fold, mask in masks.items()
    ]
    return measure(examples, embedded, candidates, vectors(300), 30, folds).verdict


def false_claims(runs):
    """How many runs make each claim, and how many make any."""
    counts = Counter(dict.fromkeys([*CLAIMS, "any"], 0))
    for verdict in map(verdict_on_noise, range(runs)):
        made = [claim for claim in CLAIMS if claim in verdict]
        counts.update([*made, "any"] if made else [])
    return counts


if __name__ == "__main__":
    print(dict(false_claims(int(sys.argv[1]))))
