"""The words that carry each style, and what could stand for them in the other.

No dictionary is used. A word is a marker if the corpus and the base agree on its style. Its
opposites are the other style's markers that are nearest to it, in meaning and in use.
"""

import math
from collections import Counter
from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.data.corpus import Split
from catgan.data.text.negation import NEGATIVES
from catgan.data.vocabulary import Vocabulary
from catgan.models.pretrained.seq2seq import Seq2Seq
from catgan.models.rewriters.word_vectors import word_vectors

_SMOOTHING = 8
_AGREEING, _TOGETHER, _PLAIN = 0.9, 3.2, 2.4
"""Logits: the least from the base, from it and the corpus together, and from the base alone for
a word that has no near opposite."""
_NEAR, _SPREAD = 0.36, 0.05
"""Cosines: that of a near opposite, and the loss that makes one e times less likely."""
_BY_COUNT = 0.35


class Counts:
    """How often each word occurs in each of two styles."""

    def __init__(self, by_style: Sequence[Counter[str]]) -> None:
        self.by_style, self.all = by_style, by_style[0] + by_style[1]
        self._totals = [counts.total() for counts in by_style]

    def leaning(self, word: str) -> float:
        """The log of how much commoner the word is in the second style."""
        first, second = (
            (counts[word] + _SMOOTHING) / total
            for counts, total in zip(self.by_style, self._totals, strict=True)
        )
        return math.log(second / first)

    def candidates(self, most: int) -> list[str]:
        words = (w for w in self.all if w.isalpha() and len(w) > 2 and w not in NEGATIVES)
        return sorted(words, key=lambda w: -abs(self.leaning(w)) * math.log1p(self.all[w]))[:most]


class Opposites:
    def __init__(
        self, network: Seq2Seq, text: Split, counts: Counts, logits: dict[str, float]
    ) -> None:
        """`logits` are the base's verdicts on single words."""
        middle = sorted(logits.values())[len(logits) // 2] if logits else 0
        strengths = {
            word: (logit - middle) * math.copysign(1, counts.leaning(word))
            for word, logit in logits.items()
        }
        words = [
            word
            for word, strength in strengths.items()
            if strength > _AGREEING and strength + abs(counts.leaning(word)) > _TOGETHER
        ]
        self.styles: dict[str, int] = {}
        """The style of each marker."""
        self._odds: dict[str, list[float]] = {}
        self._words = words
        second = torch.tensor([counts.leaning(word) > 0 for word in words], dtype=torch.bool)
        if second.all() or not second.any():
            return
        likeness = _likeness(network, text, counts, words, second)
        likeness = likeness.masked_fill(second[:, None] == second, -math.inf)
        plain = torch.tensor([strengths[word] > _PLAIN for word in words])
        marker = plain | (likeness.amax(1) > _NEAR)
        common = _BY_COUNT * torch.tensor([math.log(counts.all[word]) for word in words])
        common = common.masked_fill(~marker, -1e4)
        # By Bayes' rule, so that undoing a swap leads each word, however rare, to its nearest.
        odds = ((likeness / _SPREAD + common).log_softmax(1).T + common).softmax(1)
        for index in marker.nonzero()[:, 0].tolist():
            self.styles[words[index]] = int(second[index])
            self._odds[words[index]] = odds[index].tolist()

    def of(self, marker: str, rng: Random) -> str:
        return rng.choices(self._words, self._odds[marker])[0]


def _likeness(
    network: Seq2Seq, text: Split, counts: Counts, words: list[str], second: Tensor
) -> Tensor:
    """The mean cosine by the base's embedding, by its encoder and by neighbours in the text."""
    vocabulary, table = Vocabulary(list(counts.all)), network.model.get_input_embeddings().weight
    in_use = word_vectors(Encoded.of(text, vocabulary), len(vocabulary), 64)
    views = [
        torch.stack([table[row[:-1]].mean(0) for row in network.ids(words)]).cpu(),
        network.meanings(words),
        in_use[vocabulary.encode(words)],
    ]
    total = torch.zeros(len(words), len(words))
    for view in map(F.normalize, views):
        styles = torch.stack([view[~second].mean(0), view[second].mean(0)])
        unstyled = F.normalize(view - styles[second.long()])
        total += unstyled @ unstyled.T
    return total / len(views)
