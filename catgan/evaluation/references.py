"""What sentences are measured against, whoever wrote them: a corpus's held-out text and judge."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from catgan.data.corpus import Corpus, Split, digest_of
from catgan.data.text.detokenize import render
from catgan.errors import one_of, whole_number
from catgan.evaluation.detector import Detector
from catgan.evaluation.measure import Groups, judge_terms, oracle_terms, warn_of_blanks
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.results import Conditions, Evaluation, Figures, Result
from catgan.metrics.figures import Terms, blank_terms, of_category, overall, text_terms
from catgan.seeds import MAX_SEED
from catgan.storage.judge import Judge

RESAMPLES = 500
EXAMPLES = 4
TRAINING_SENTENCES = 5000
"""The most of each category that are scored for NLL_gen in the paper's convention."""
CONVENTION = (
    "Lower-cased tokens, nothing filtered. BLEU: NLTK's sentence BLEU, smoothing method 1, "
    "harmonic mean over categories. NLL: nats a token, end mark counted; NLL_gen at T = 1. "
    "*_paper: divided by the maximum length, harmonic mean over categories, NLL_gen on up to "
    f"{TRAINING_SENTENCES:,} training sentences a category."
)
logger = logging.getLogger(__name__)


def sample_of(split: Split, count: int, seed: int) -> Split:
    """Up to `count` random sentences of each category."""
    rng = random.Random(seed)
    return {name: rng.sample(rows, min(count, len(rows))) for name, rows in split.items()}


class References:
    """Measures sets of `count` sentences a category. `measures` adds the pretrained figures."""

    def __init__(
        self,
        corpus: Corpus,
        split: str,
        count: int,
        seed: int,
        judge: Judge | None = None,
        measures: Measures | None = None,
    ) -> None:
        self.corpus, self.count, self.measures = corpus, count, measures
        self.seed = whole_number("The seed", seed, 0, MAX_SEED)
        self.split, self.held_out = corpus.held_out(split)
        self.lacks_test = self.split != one_of("split", split, ("test", "valid"))
        self.judge = judge or Judge.fit(corpus)
        # Distinct-4 depends on how many sentences there are, so real text must match the samples.
        self._real_is_valid = self.split == "test" and min(map(len, corpus.valid.values())) >= count
        self._real = sample_of(
            corpus.valid if self._real_is_valid else corpus.train, count, self.seed
        )

    @cached_property
    def detector(self) -> Detector | None:
        if self.measures is None:
            return None
        count = min(map(len, self._real.values()))
        return Detector(self.measures, self.held_out, self.corpus.tokenizer, count, self.seed)

    def _terms(self, groups: Groups) -> Terms:
        terms = text_terms(groups, list(self.held_out.values())) | judge_terms(self.judge, groups)
        return terms | blank_terms(groups)

    def per_sentence(self, groups: Groups) -> pd.DataFrame:
        """A row for each sentence, with those figures that a single sentence has."""
        texts = [
            {"category": name, "text": render(row, self.corpus.tokenizer)}
            for name, rows in zip(self.corpus.categories, groups, strict=True)
            for row in rows
        ]
        figures = {
            key: np.concatenate([ratio.above / ratio.below for ratio in ratios])
            for key, ratios in self._terms(groups).items()
            if key not in ("distinct4", "unique")
        }
        if self.detector:
            figures |= self.detector.per_sentence(groups)
        return pd.DataFrame(texts).assign(**figures).round(4)

    def result(self, groups: Groups, temperature: float | None, extra_terms: Terms) -> Result:
        """Every figure that the sentences alone give, and those of `extra_terms`."""
        terms = self._terms(groups) | extra_terms
        together = overall(terms, groups, RESAMPLES, self.seed)
        by_category = [
            of_category(terms, index, RESAMPLES, self.seed) for index in range(len(groups))
        ]
        if self.detector:
            detected, detected_by_category = self.detector.figures(groups)
            together |= detected
            for figures, detected in zip(by_category, detected_by_category, strict=True):
                figures.update(detected)
        names, tokenizer = self.corpus.categories, self.corpus.tokenizer
        return Result(
            **vars(Figures.of(together)),
            temperature=temperature,
            categories=dict(zip(names, map(Figures.of, by_category), strict=True)),
            examples={
                name: [render(row, tokenizer) for row in rows[:EXAMPLES]]
                for name, rows in zip(names, groups, strict=True)
            },
            read=len(self.detector.real) if self.detector else 0,
        )

    def evaluation(
        self, sweep: list[Result], drawn: Sequence[Groups], warnings: list[str], max_length: int
    ) -> Evaluation:
        """Add the conditions and real text's figures to `sweep`, and log the warnings.

        `drawn` has the sentences of each result. Other real sentences are scored like them.
        """
        if self.lacks_test:
            warnings = [*warnings, "The data lacks test text, so its validation text is used."]
        for warning in warnings:
            logger.warning(warning)
        samples = [row for groups in drawn for rows in groups for row in rows]
        held_out = list(self.held_out.values())
        terms = judge_terms(self.judge, held_out) | oracle_terms(self.corpus.oracle, held_out)
        return Evaluation(
            weights="",
            conditions=self._conditions(max_length),
            warnings=warnings + warn_of_blanks(samples, "samples"),
            real=replace(self.result(list(self._real.values()), None, terms), examples={}),
            sweep=sweep,
        )

    def _conditions(self, max_length: int) -> Conditions:
        kind = "validation" if self._real_is_valid else "training"
        return Conditions(
            corpus=self.corpus.name,
            split=self.split,
            references={name: len(rows) for name, rows in self.held_out.items()},
            references_digest=digest_of(self.held_out),
            samples=self.count * len(self.held_out),
            seed=self.seed,
            resamples=RESAMPLES,
            max_length=max_length,
            unknown_share=0.0,
            real_text=f"{sum(map(len, self._real.values())):,} {kind} sentences; "
            f"copied and accuracy on the {self.split} text",
            convention=CONVENTION,
            classifier=self.measures.own_classifier if self.measures else "",
        )
