"""A set of rewrites' figures on resamples of the test. Every system meets the same resamples."""

from collections.abc import Callable, Sequence

import numpy as np

from catgan.data.corpus import Split, TransferTest, digest_of, labels, sentences
from catgan.errors import CatGANError, one_of, whole_number
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.results import (
    COLUMNS,
    COPY,
    HUMAN,
    Intervals,
    Scores,
    TransferConditions,
    TransferEvaluation,
)
from catgan.metrics.intervals import Estimate, Estimates, Floats
from catgan.metrics.transfer import bleu_counts, bleu_of, words_kept
from catgan.seeds import MAX_SEED
from catgan.storage.judge import Judge

RESAMPLES = 500
Replicates = dict[str, Floats]
"""By figure: its value on the whole test, and then on each resample."""


def estimates(found: Replicates) -> Estimates:
    rounded = {
        key: np.round([own[0], *np.percentile(own[1:], [2.5, 97.5])], 2)
        for key, own in found.items()
    }
    return {key: Estimate(*three.tolist()) for key, three in rounded.items()}


def values(found: Replicates) -> Scores:
    return dict.fromkeys(COLUMNS) | {key: one.value for key, one in estimates(found).items()}


def _intervals(found: Replicates) -> Intervals:
    return {key: (one.low, one.high) for key, one in estimates(found).items()}


def gaps(ours: Replicates, theirs: Replicates) -> Estimates:
    return estimates({key: ours[key] - theirs[key] for key in ours if key in theirs})


class Scorer:
    def __init__(
        self,
        test: TransferTest,
        judge: Judge,
        measures: Measures | None,
        seed: int = 0,
        targets: Sequence[str] = (),
    ) -> None:
        """`targets` has the target of each source style, which is otherwise the other style."""
        styles = [name.casefold() for name in judge.categories]
        if len(styles) != 2:
            raise CatGANError(f"Rewrites need two styles, and {test.name} has {len(styles)}.")
        if measures and set(measures.labels) != set(styles):
            raise CatGANError("The pretrained classifier knows only negative and positive.")
        self.test, self.judge, self.measures = test, judge, measures
        self.seed = whole_number("The seed", seed, 0, MAX_SEED)
        targets = targets or [
            styles[1 - styles.index(one_of("style", s, styles))] for s in test.sources
        ]
        self.wanted = [targets[label].casefold() for label in labels(test.sources)]

    def _resampled(self, terms: Floats, figure: Callable[[Floats], float]) -> Floats:
        """`figure` of the sum of `terms`, which has a row for each sentence."""
        rng, count = np.random.default_rng(self.seed), len(terms)
        sums = (terms[rng.integers(count, size=count)].sum(0) for _ in range(RESAMPLES))
        return np.array([figure(terms.sum(0)), *map(figure, sums)])

    def _percent(self, terms: Sequence[float]) -> Floats:
        return self._resampled(
            np.array(terms, float), lambda total: float(100 * total / len(terms))
        )

    def _accuracy(self, verdicts: list[str]) -> Floats:
        return self._percent(
            [v.casefold() == w for v, w in zip(verdicts, self.wanted, strict=True)]
        )

    def replicates(self, rewrites: Split, references: bool = True) -> Replicates:
        rows, sources = sentences(rewrites), sentences(self.test.sources)
        found = {
            "judge_accuracy": self._accuracy(self.judge.verdicts(rows)),
            "source_bleu": self._resampled(bleu_counts(rows, [sources]), bleu_of),
            "words_kept": self._percent(list(map(words_kept, sources, rows))),
        }
        found["accuracy"] = found["judge_accuracy"]
        if references and self.test.references:
            counts = bleu_counts(rows, list(map(sentences, self.test.references)))
            found["bleu"] = self._resampled(counts, bleu_of)
        if self.measures:
            texts = [" ".join(row).lower() for row in rows]
            found["accuracy"] = self._accuracy(self.measures.verdicts(texts))
            nats = np.stack(self.measures.nats(texts), 1)
            found["perplexity"] = self._resampled(nats, lambda s: np.exp(s[0] / max(s[1], 1)))
        return {key: found[key] for key in COLUMNS if key in found}

    def others(self) -> dict[str, Replicates]:
        """The input, the published systems, and a human rewrite, which is itself a reference."""
        test = self.test
        found = {n: self.replicates(own) for n, own in {COPY: test.sources, **test.systems}.items()}
        if test.references and len(test.sources) > 1:
            found[HUMAN] = self.replicates(test.references[0], references=False)
        return found

    @property
    def conditions(self) -> TransferConditions:
        return TransferConditions(
            corpus=self.test.name,
            split=self.test.split,
            sentences=len(self.wanted),
            sources_digest=digest_of(self.test.sources),
            references=len(self.test.references),
            pretrained=bool(self.measures),
        )

    def evaluation(self, rewrites: Split, systems: bool) -> TransferEvaluation:
        ours, others = self.replicates(rewrites), self.others() if systems else {}
        return TransferEvaluation(
            weights="",
            conditions=self.conditions,
            figures=values(ours),
            systems={name: values(theirs) for name, theirs in others.items()},
            latent=None,
            intervals=_intervals(ours),
            system_intervals={name: _intervals(theirs) for name, theirs in others.items()},
            gaps={name: {**gaps(ours, theirs)} for name, theirs in others.items()},
        )
