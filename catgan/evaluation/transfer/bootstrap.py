"""Scoring rewrites, with a bootstrap in which every system meets the same resamples."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from catgan.data.corpus import Sentence, Split, TransferTest, digest_of, labels, sentences
from catgan.errors import CatGANError, one_of, whole_number
from catgan.evaluation.measure import warn_of_blanks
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
from catgan.metrics.diversity import blanks
from catgan.metrics.intervals import Estimate, Estimates, Floats, percentile_interval
from catgan.metrics.transfer import bleu_counts, bleu_of, words_kept
from catgan.seeds import MAX_SEED
from catgan.storage.judge import Judge

RESAMPLES = 500
Replicates = dict[str, Floats]
"""By figure: its value on the whole test, and then on each resample."""
logger = logging.getLogger(__name__)


def estimates(replicates: Replicates) -> Estimates:
    """Each figure with its interval, to two decimals."""
    return {
        key: Estimate(*np.round(percentile_interval(values), 2).tolist())
        for key, values in replicates.items()
    }


def gaps(ours: Replicates, theirs: Replicates) -> Estimates:
    """Our figures minus theirs, with intervals over the paired resamples."""
    return estimates({key: ours[key] - theirs[key] for key in ours if key in theirs})


def _scores(replicates: Replicates) -> Scores:
    values = {key: figure.value for key, figure in estimates(replicates).items()}
    return dict.fromkeys(COLUMNS) | values


def _intervals(replicates: Replicates) -> Intervals:
    return {key: (figure.low, figure.high) for key, figure in estimates(replicates).items()}


def _perplexity(sums: Floats) -> float:
    nats, tokens = sums
    return float(np.exp(nats / max(tokens, 1)))


class Scorer:
    """Scores rewrites of a test's sentences, each of which should be in the other style.

    `judge_accuracy` needs a judge. `accuracy` is the same, unless there are pretrained `measures`:
    it is then their classifier's, if that knows the styles. The other figures need neither.
    """

    def __init__(
        self, test: TransferTest, judge: Judge | None, measures: Measures | None, seed: int = 0
    ) -> None:
        styles = [name.casefold() for name in (judge.categories if judge else test.sources)]
        if len(styles) != 2:
            raise CatGANError(f"Rewrites need two styles, and {test.name} has {len(styles)}.")
        self.test, self.judge, self.measures = test, judge, measures
        self.seed = whole_number("The seed", seed, 0, MAX_SEED)
        opposite = [
            styles[1 - styles.index(one_of("style", name, styles))] for name in test.sources
        ]
        self.targets = [opposite[label] for label in labels(test.sources)]
        self.classifier_fits = measures is not None and set(measures.labels) == set(styles)
        if measures and not self.classifier_fits:
            logger.warning(
                "The pretrained classifier knows only %s, so it gives no accuracy.",
                " and ".join(measures.labels),
            )
        if not (judge or self.classifier_fits):
            logger.warning(
                "There is no judge of %s and %s, so accuracy is missing. catgan score fits one "
                "if DATA also has training text, as train/%s.txt and train/%s.txt.",
                *styles,
                *styles,
            )

    def _resampled(self, terms: Floats, figure: Callable[[Floats], float]) -> Floats:
        """`figure` of the sum of `terms`, which has a row for each sentence."""
        rng, count = np.random.default_rng(self.seed), len(terms)
        sums = (terms[rng.integers(count, size=count)].sum(0) for _ in range(RESAMPLES))
        return np.array([figure(terms.sum(0)), *map(figure, sums)])

    def _percent(self, terms: ArrayLike) -> Floats:
        values = np.asarray(terms, float)
        return self._resampled(values, lambda total: float(100 * total / len(values)))

    def _accuracy(self, rewrites: list[Sentence], styles: Sequence[str]) -> Floats:
        """`styles` has the style that each rewrite was judged to be in. A blank always fails."""
        return self._percent(np.equal(styles, self.targets) & ~blanks(rewrites))

    def replicates(self, rewrites: Split, references: bool = True) -> Replicates:
        """Every figure that can be measured. Without `references`, `bleu` is left out."""
        rows, sources = sentences(rewrites), sentences(self.test.sources)
        figures = {
            "source_bleu": self._resampled(bleu_counts(rows, [sources]), bleu_of),
            "words_kept": self._percent(list(map(words_kept, sources, rows))),
            "blank": self._percent(blanks(rows)),
        }
        if references and self.test.references:
            counts = bleu_counts(rows, list(map(sentences, self.test.references)))
            figures["bleu"] = self._resampled(counts, bleu_of)
        if self.judge:
            styles = [style.casefold() for style in self.judge.verdicts(rows)]
            figures["judge_accuracy"] = self._accuracy(rows, styles)
        if self.measures:
            texts = [" ".join(row).lower() for row in rows]
            if self.classifier_fits:
                figures["accuracy"] = self._accuracy(rows, self.measures.verdicts(texts))
            nats = np.stack(self.measures.nats(texts), 1)
            figures["perplexity"] = self._resampled(nats, _perplexity)
        elif self.judge:
            figures["accuracy"] = figures["judge_accuracy"]
        return {key: figures[key] for key in COLUMNS if key in figures}

    def other_systems(self) -> dict[str, Replicates]:
        """The input, the published systems, and a human rewrite, which is itself a reference."""
        test = self.test
        outputs = {COPY: test.sources, **test.systems}
        systems = {name: self.replicates(rewrites) for name, rewrites in outputs.items()}
        if test.references and len(test.sources) > 1:
            systems[HUMAN] = self.replicates(test.references[0], references=False)
        return systems

    @property
    def conditions(self) -> TransferConditions:
        return TransferConditions(
            corpus=self.test.name,
            split=self.test.split,
            sentences=len(self.targets),
            sources_digest=digest_of(self.test.sources),
            references=len(self.test.references),
            pretrained=bool(self.measures),
        )

    def evaluation(self, rewrites: Split, systems: bool) -> TransferEvaluation:
        """With `systems`, the test's other systems are scored too, and the gap to each."""
        warn_of_blanks(sentences(rewrites), "rewrites")
        ours, others = self.replicates(rewrites), self.other_systems() if systems else {}
        return TransferEvaluation(
            weights="",
            conditions=self.conditions,
            figures=_scores(ours),
            systems={name: _scores(theirs) for name, theirs in others.items()},
            latent=None,
            intervals=_intervals(ours),
            system_intervals={name: _intervals(theirs) for name, theirs in others.items()},
            gaps={name: {**gaps(ours, theirs)} for name, theirs in others.items()},
        )
