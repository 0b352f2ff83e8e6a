"""The figures that need a pretrained reader: detector AUC, MAUVE and perplexity.

If the user has named a classifier, its accuracy is measured here too.
"""

import math
import random
import sys
from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from catgan.data.corpus import Sentence, Split
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError
from catgan.evaluation.measure import Groups
from catgan.evaluation.pretrained import Measures
from catgan.metrics.detection import auc, detector_scores, mauve
from catgan.metrics.diversity import blanks
from catgan.metrics.intervals import Estimate, Estimates, Floats, Ratio, estimate
from catgan.metrics.likelihood import Scored, nll
from catgan.metrics.spelling import plain_words

MAX_SIDE, MIN_SIDE = 1000, 50
"""The most and the fewest sentences, real or sampled, evenly over the categories."""
PERPLEXITY_WORDS = 3000


class Detector:
    """Sets sentences against held-out text, whose features are computed once."""

    def __init__(
        self, measures: Measures, held_out: Split, tokenizer: Tokenizer, count: int, seed: int
    ) -> None:
        if not find_spec("mauve"):
            raise CatGANError(
                f"These measures need MAUVE. Run: {sys.executable} -m pip install mauve-text"
            )
        self.measures, self.tokenizer, self.seed = measures, tokenizer, seed
        self.categories, fewest = len(held_out), min(map(len, held_out.values()))
        self.per_category = min(count, fewest, math.ceil(MAX_SIDE / self.categories))
        if self.per_category * self.categories < MIN_SIDE or self.per_category < 2:
            raise CatGANError(
                f"The detector needs at least {MIN_SIDE} samples and as many held-out sentences, "
                f"evenly over the categories, and has {self.per_category * self.categories}."
            )
        rng = random.Random(seed)
        real = [rng.sample(rows, self.per_category) for rows in held_out.values()]
        self.real, self.names = self._features(real), list(held_out)
        self._categories_by_label: dict[str, str] = {}
        if measures.own_classifier:
            texts = dict(zip(held_out, map(self._rendered, real), strict=True))
            self._categories_by_label = measures.categories_by_label(texts)

    def _rendered(self, rows: Sequence[Sentence]) -> list[str]:
        return [render(row, self.tokenizer) for row in rows]

    def _accuracy_terms(self, groups: Groups) -> list[Ratio]:
        """For each category, which of its sentences the user's classifier assigns to it."""
        terms = []
        for name, rows in zip(self.names, groups, strict=True):
            verdicts = self.measures.verdicts(self._rendered(rows))
            right = [self._categories_by_label.get(label) == name for label in verdicts]
            terms.append(Ratio.of(np.array(right) & ~blanks(rows)))
        return terms

    def per_sentence(self, groups: Groups) -> dict[str, Floats]:
        """The figures that a single sentence has, for all the categories in order."""
        scored = self.measures.nats([text for rows in groups for text in self._rendered(rows)])
        tokens = np.where(scored.tokens, scored.tokens, np.nan)
        figures = {"perplexity": np.exp(scored.nats / tokens)}
        if self._categories_by_label:
            terms = self._accuracy_terms(groups)
            figures["classifier_accuracy"] = np.concatenate([ratio.above for ratio in terms])
        return figures

    def _texts(self, groups: Groups, count: int) -> list[str]:
        """The first `count` sentences of each category as text, with the categories interleaved."""
        turns = zip(*(rows[:count] for rows in groups), strict=False)
        return [render(row, self.tokenizer) for turn in turns for row in turn]

    def _features(self, groups: Groups) -> Floats:
        texts = self._texts(groups, self.per_category)
        return self.measures.features(list(map(plain_words, texts)))

    def figures(self, groups: Groups) -> tuple[Estimates, list[Estimates]]:
        """The figures of all the sentences, and of each category's, which have no MAUVE."""
        features = self._features(groups)
        scores = detector_scores(self.real, features, self.seed)
        words = sum(np.mean(list(map(len, rows))) for rows in groups)
        nats = self.measures.nats(self._texts(groups, math.ceil(PERPLEXITY_WORDS / max(words, 1))))

        def figures_of(rows: slice) -> Estimates:
            mean = estimate([nll(Scored(*(column[rows] for column in nats)))], seed=self.seed)
            return {
                "detector_auc": auc(*(side[rows] for side in scores)),
                "perplexity": Estimate(*map(math.exp, mean)),
            }

        together = figures_of(slice(None)) | {"mauve": mauve(self.real, features, self.seed)}
        categories = (slice(index, None, self.categories) for index in range(self.categories))
        by_category = list(map(figures_of, categories))
        if self._categories_by_label:
            terms = self._accuracy_terms(groups)
            together["classifier_accuracy"] = estimate(terms, seed=self.seed)
            for figures, ratio in zip(by_category, terms, strict=True):
                figures["classifier_accuracy"] = estimate([ratio], seed=self.seed)
        return together, by_category
