"""The figures that need a pretrained reader: detector AUC, MAUVE and perplexity."""

import math
import random

import numpy as np

from catgan.data.corpus import Split
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError
from catgan.evaluation.measure import Groups
from catgan.evaluation.pretrained import Measures
from catgan.metrics.detection import auc, detector_scores, mauve, plain_words
from catgan.metrics.intervals import Estimate, Estimates, Floats, estimate
from catgan.metrics.likelihood import Scored, nll

SIDE, MIN_SIDE = 1000, 50
"""Sentences of each side, evenly over the categories."""
PERPLEXITY_WORDS = 3000


class Detector:
    """Sets sentences against held-out text, whose features are computed once."""

    def __init__(
        self, measures: Measures, held_out: Split, tokenizer: Tokenizer, count: int, seed: int
    ) -> None:
        self.measures, self.tokenizer, self.seed, self.k = measures, tokenizer, seed, len(held_out)
        self.each = min(count, math.ceil(SIDE / self.k), *map(len, held_out.values()))
        if self.each * self.k < MIN_SIDE or self.each < 2:
            raise CatGANError(
                f"The detector needs at least {MIN_SIDE} samples and as many held-out sentences, "
                f"evenly over the categories, and has {self.each * self.k}."
            )
        rng = random.Random(seed)
        self.real = self._features([rng.sample(rows, self.each) for rows in held_out.values()])

    def _texts(self, groups: Groups, each: int) -> list[str]:
        """The categories take turns."""
        turns = zip(*(rows[:each] for rows in groups), strict=False)
        return [render(row, self.tokenizer) for turn in turns for row in turn]

    def _features(self, groups: Groups) -> Floats:
        return self.measures.features(list(map(plain_words, self._texts(groups, self.each))))

    def figures(self, groups: Groups) -> tuple[Estimates, list[Estimates]]:
        """Of all the sentences, and of each category's. MAUVE needs them all."""
        features = self._features(groups)
        scores = detector_scores(self.real, features, self.seed)
        words = sum(np.mean(list(map(len, rows))) for rows in groups)
        nats = self.measures.nats(self._texts(groups, math.ceil(PERPLEXITY_WORDS / max(words, 1))))

        def of(rows: slice) -> Estimates:
            mean = estimate([nll(Scored(*(column[rows] for column in nats)))], seed=self.seed)
            return {
                "detector_auc": auc(*(side[rows] for side in scores)),
                "perplexity": Estimate(*map(math.exp, mean)),
            }

        together = of(slice(None)) | {"mauve": mauve(self.real, features, self.seed)}
        return together, [of(slice(index, None, self.k)) for index in range(self.k)]
