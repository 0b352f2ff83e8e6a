"""`catgan augment`'s recommendation on pure noise, where no text says anything of its label.

`python -m tests.pretrained.noise RUNS` prints how often each setup is recommended all the same.
"""

import sys
from collections import Counter

import numpy as np

from catgan.augmenting.examples import Candidate, Examples
from catgan.augmenting.pool import CandidatePool
from catgan.augmenting.usefulness import measure


def recommended_on_noise(seed):
    """The setup chosen by cross-validation on 30 or 60 random rows in two or three categories."""
    rng, categories, rows = np.random.default_rng(seed), 2 + seed % 2, (30, 60)[seed // 2 % 2]

    def labelled(count):
        texts = [" ".join(f"w{word}" for word in rng.integers(60, size=7)) for _ in range(count)]
        return [(text, str(index % categories)) for index, text in enumerate(texts)]

    def embed(texts):
        vectors = rng.normal(size=(len(texts), 16)).astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    examples = Examples.of(labelled(rows), seed)
    pool = CandidatePool(examples, [], embed)
    pool.add([Candidate(*row) for row in labelled(300)])
    return measure(pool, dict.fromkeys(examples.categories, 30)).recommended


if __name__ == "__main__":
    print(dict(Counter(map(recommended_on_noise, range(int(sys.argv[1]))))))
