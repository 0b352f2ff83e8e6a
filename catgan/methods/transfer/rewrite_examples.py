"""What `rewrite` learns from: real sentences of both styles, each with a rough input."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from random import Random

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from catgan.data.corpus import Corpus, Split, labels, sentences
from catgan.data.loading import load_corpus
from catgan.data.text.user_text import is_word
from catgan.errors import CatGANError
from catgan.methods.base import Task
from catgan.methods.transfer.opposites import Counts, Opposites
from catgan.methods.transfer.rough_flips import Pair, RoughFlips
from catgan.models.pretrained.seq2seq import Seq2Seq
from catgan.models.pretrained.subwords import as_written
from catgan.models.rewriters.verdicts import ENGLISH, written

_SPARE = 1.2
"""This many times the pairs that are needed are drawn."""
_LONGEST = 30
_TRIAL, _FITTED_ON = 50, 500
"""Sentences of each style."""


def _in_english(corpus: Corpus, split: Split) -> Split:
    """Each sentence once, in the tokens that the rules and the search work on."""
    found = {}
    for name, rows in split.items():
        texts = (as_written(list(row), corpus.tokenizer) for row in dict.fromkeys(map(tuple, rows)))
        tokens = map(ENGLISH.tokenize, texts)
        found[name] = [row for row in tokens if len(row) <= _LONGEST and any(map(is_word, row))]
    return found


def _further_text(task: Task, data: str) -> Split:
    corpus, styles = load_corpus(data), [name.casefold() for name in task.categories]
    by_name = {name.casefold(): rows for name, rows in _in_english(corpus, corpus.train).items()}
    if set(by_name) != set(styles):
        raise CatGANError(
            f"{data} must have the styles {' and '.join(task.categories)}, and has: "
            f"{', '.join(corpus.categories)}."
        )
    return {name: by_name[name.casefold()] for name in task.categories}


class Examples(nn.Module):
    """Its one buffer is what the base said of single words, which is slow to ask again."""

    logits: Tensor

    def __init__(
        self, rewriter: Seq2Seq, task: Task, also: str, also_share: float, asked_words: int
    ) -> None:
        super().__init__()
        self.rewriter, self.task = rewriter, task
        self.texts, self.shares = [_in_english(task.corpus, task.corpus.train)], [1.0]
        if also:
            self.texts.append(_further_text(task, also))
            self.shares = [1 - also_share, also_share]
        self.counts = self._counts()
        self.asked = self.counts.candidates(asked_words)
        self.register_buffer("logits", torch.zeros(len(self.asked)))

    def _counts(self) -> Counts:
        """The words of a small further text count for more, though not for its whole share."""
        by_style, sizes = [Counter[str](), Counter[str]()], [len(sentences(t)) for t in self.texts]
        for text, share, size in zip(self.texts, self.shares, sizes, strict=True):
            times = max(1, round(share * sizes[0] / max(size, 1) / 1.5))
            for counts, rows in zip(by_style, text.values(), strict=True):
                counts.update({w: times * n for w, n in Counter(chain(*rows)).items()})
        if not all(by_style):
            raise CatGANError(f"Each style needs sentences of at most {_LONGEST} words and marks.")
        return Counts(by_style)

    def consult(self, trust_above: float) -> None:
        """Fit the base's verdict if need be, and ask it the style of single words."""
        rewriter = self.rewriter
        texts, styles = self._labelled(_TRIAL)
        right = (torch.tensor(rewriter.logits(texts)) > 0) == torch.tensor(styles)
        if right.float().mean() < trust_above:
            texts, styles = self._labelled(_FITTED_ON)
            answers = rewriter.answers(texts)
            scale = float(answers.std(0).mean())
            fitted = LogisticRegression(C=0.05, max_iter=1000, class_weight="balanced")
            fitted.fit(answers.numpy() / scale, styles)
            rewriter.verdict.copy_(torch.tensor([*fitted.coef_[0] / scale, *fitted.intercept_]))
        self.logits.copy_(torch.tensor(rewriter.logits(self.asked)))

    def _labelled(self, each: int) -> tuple[list[str], list[int]]:
        rng = Random(self.task.seed)
        part = {
            name: rng.sample(rows, min(each, len(rows))) for name, rows in self.texts[0].items()
        }
        return list(map(written, sentences(part))), labels(part)

    @cached_property
    def flips(self) -> RoughFlips:
        whole = {name: [row for text in self.texts for row in text[name]] for name in self.texts[0]}
        logits = dict(zip(self.asked, self.logits.tolist(), strict=True))
        with torch.random.fork_rng():
            torch.manual_seed(self.task.seed)
            opposites = Opposites(self.rewriter, whole, self.counts, logits)
        return RoughFlips(whole, self.counts, opposites)

    def _weights(self, text: Split) -> list[list[float]]:
        return [self.flips.weights(rows, style) for style, rows in enumerate(text.values())]

    @cached_property
    def _totals(self) -> list[list[list[float]]]:
        return list(map(self._weights, self.texts))

    def _pair(
        self,
        rows: Sequence[list[str]],
        totals: list[float],
        style: int,
        special: float,
        rng: Random,
    ) -> Pair | None:
        flips, found = self.flips, None
        if special and rng.random() < special:
            found = rng.choice([flips.draw_neutral, flips.draw_negating])(rows, totals, style, rng)
        return found or flips.draw(rows, totals, style, rng)

    def pairs(self, count: int, special: float, seed: int) -> list[Pair]:
        """`special` is the share that teaches adding words, or negating. Labels are noisy, so more
        are drawn, and those whose answers least have their style are left out.
        """
        rng, found = Random(seed), []
        texts = rng.choices(range(len(self.texts)), self.shares, k=round(_SPARE * count))
        for index, text in enumerate(texts):
            style = index % 2
            rows = self.texts[text][self.task.categories[style]]
            found.append(self._pair(rows, self._totals[text][style], style, special, rng))
        if not any(found):
            raise CatGANError(
                "No word was found that tells these two styles apart, so there is nothing to "
                "learn from. The method rewrite needs more text, in English."
            )
        styled = [pair for pair in found if pair and pair.style is not None]
        logits = self.rewriter.logits([written(pair.real) for pair in styled])
        margins = [logit if p.style else -logit for p, logit in zip(styled, logits, strict=True)]
        order = sorted(range(len(styled)), key=lambda index: -margins[index])
        negations = [pair for pair in found if pair and pair.style is None]
        return [*negations, *(styled[index] for index in order)][:count]

    def held_out(self, count: int, special: float) -> list[Pair]:
        corpus, rng = self.task.corpus, Random(self.task.seed)
        text = _in_english(corpus, corpus.valid)
        styles = enumerate(zip(text.values(), self._weights(text), strict=True))
        found = [
            self._pair(rows, totals, style, special, rng)
            for style, (rows, totals) in styles
            for _ in range(-(-count // 2))
        ]
        return list(filter(None, found)) or self.pairs(count, special, self.task.seed)
