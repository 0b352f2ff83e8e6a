"""What sentences are measured against, whoever wrote them: a corpus's held-out text and judge."""

import random
from dataclasses import replace
from functools import cached_property

from catgan.data.corpus import Corpus, Split, digest_of
from catgan.data.text.detokenize import render
from catgan.errors import one_of, whole_number
from catgan.evaluation.detector import Detector
from catgan.evaluation.measure import Groups, judge_terms, oracle_terms
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.results import Conditions, Figures, Result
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
        self.split, self.warnings = one_of("split", split, ("test", "valid")), list[str]()
        if self.split == "test" and not all(corpus.test.values()):
            self.split = "valid"
            self.warnings.append("The data lacks test text, so its validation text is used.")
        self.held_out: Split = getattr(corpus, self.split)
        self.judge = judge or Judge.fit(corpus)
        # Distinct-4 depends on how many sentences there are, so real text must match the samples.
        self._real_is_valid = self.split == "test" and min(map(len, corpus.valid.values())) >= count
        self._real = sample_of(
            corpus.valid if self._real_is_valid else corpus.train, count, self.seed
        )

    @cached_property
    def detector(self) -> Detector | None:
        text = (self.held_out, self.corpus.tokenizer)
        count = min(map(len, self._real.values()))
        return Detector(self.measures, *text, count, self.seed) if self.measures else None

    def result(
        self, groups: Groups, temperature: float | None, more: Terms | None = None
    ) -> Result:
        """Every figure that the sentences alone give, and those whose terms are in `more`."""
        terms = text_terms(groups, list(self.held_out.values())) | judge_terms(self.judge, groups)
        terms |= blank_terms(groups) | (more or {})
        together = overall(terms, groups, RESAMPLES, self.seed)
        by_category = [
            of_category(terms, index, RESAMPLES, self.seed) for index in range(len(groups))
        ]
        if self.detector:
            read, read_by_category = self.detector.figures(groups)
            together, by_category = (
                together | read,
                [a | b for a, b in zip(by_category, read_by_category, strict=True)],
            )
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

    def real(self) -> Result:
        """Other real sentences, scored as if they were samples."""
        held_out = list(self.held_out.values())
        more = judge_terms(self.judge, held_out) | oracle_terms(self.corpus.oracle, held_out)
        return replace(self.result(list(self._real.values()), None, more), examples={})

    def conditions(self, max_length: int, unknown_share: float = 0.0) -> Conditions:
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
            unknown_share=round(unknown_share, 4),
            real_text=f"{sum(map(len, self._real.values())):,} {kind} sentences; "
            f"copied and accuracy on the {self.split} text",
            convention=CONVENTION,
        )
