"""Scoring rewrites, with a bootstrap in which every system meets the same resamples."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from tqdm import tqdm

from catgan.data.corpus import Sentence, Split, TransferTest, digest_of, labels, sentences
from catgan.errors import CatGANError, Message, Option, one_of, whole_number
from catgan.evaluation.measure import warn_of_blanks
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.results import (
    COPY,
    EVALUATED,
    HUMAN,
    Intervals,
    Scores,
    TransferConditions,
    TransferEvaluation,
)
from catgan.metrics.diversity import blanks
from catgan.metrics.glossary import TRANSFER
from catgan.metrics.intervals import Estimate, Estimates, Floats, leaders, percentile_interval
from catgan.metrics.transfer import bleu_counts, bleu_of, fluent, meaning_kept, words_kept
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


def best_systems(systems: Mapping[str, Replicates]) -> dict[str, str]:
    """For each figure that has one, the system that is clearly ahead of all the others."""

    def gap(key: str, first: str, second: str) -> Estimate:
        return percentile_interval(systems[first][key] - systems[second][key])

    names = [name for name in systems if name not in (COPY, HUMAN)]
    return leaders(names, {key: TRANSFER[key].better for key in systems[names[0]]}, gap)


def _scores(replicates: Replicates) -> Scores:
    values = {key: figure.value for key, figure in estimates(replicates).items()}
    return dict.fromkeys(TRANSFER) | values


def _intervals(replicates: Replicates) -> Intervals:
    return {key: (figure.low, figure.high) for key, figure in estimates(replicates).items()}


def _perplexity(sums: Floats) -> float:
    nats, tokens = sums
    return float(np.exp(nats / tokens)) if tokens else np.nan


def _figure(key: str, count: int) -> Callable[[Floats], float]:
    """How the figure called `key` is computed from the sum of `count` sentences' terms."""
    if key == "perplexity":
        return _perplexity
    if key in ("bleu", "source_bleu"):
        return partial(bleu_of, one_sentence=count == 1)
    return lambda total: float(100 * total / count)


def _lower_case(rows: Sequence[Sentence]) -> list[str]:
    return [" ".join(row).lower() for row in rows]


class Scorer:
    """Scores rewrites of a test's sentences, each of which should be in the other style.

    `judge_accuracy` needs a judge. `accuracy` is the same, unless there are pretrained `measures`:
    it is then their classifier's, if that knows the styles. `meaning`, `fluency`, `joint` and
    `perplexity` need those measures.
    """

    def __init__(
        self, test: TransferTest, judge: Judge | None, measures: Measures | None, seed: int = 0
    ) -> None:
        styles = [name.casefold() for name in (judge.categories if judge else test.sources)]
        if len(styles) != 2:
            raise CatGANError(f"Rewrites need two styles, and {test.name} has {len(styles)}.")
        self.test, self.judge, self.measures = test, judge, measures
        self.own_classifier = measures.own_classifier if measures else ""
        self.seed = whole_number("The seed", seed, 0, MAX_SEED)
        self.sources = sentences(test.sources)
        present = {one_of("style", name, styles): rows for name, rows in test.sources.items()}
        opposite = [styles[1 - styles.index(style)] for style in present]
        self.targets = [opposite[label] for label in labels(test.sources)]
        self._styles_by_label: dict[str, str] = {}
        if measures:
            real = {style: self._for_classifier(present.get(style, [])) for style in styles}
            self._styles_by_label = measures.categories_by_label(real)
        if not (judge or self._styles_by_label):
            advice = (
                f"There is no judge of {styles[0]} and {styles[1]}, so accuracy is missing. Name "
                "yours with ",
                Option("classifier"),
                f", or add training text to DATA, as train/{styles[0]}.txt and "
                f"train/{styles[1]}.txt.",
            )
            logger.warning(Message(*advice))

    def _for_classifier(self, rows: Sequence[Sentence]) -> list[str]:
        """The rows as text. Capitals may mark a style, so the user's classifier gets them."""
        return list(map(" ".join, rows)) if self.own_classifier else _lower_case(rows)

    def _words(self, split: Split) -> list[Sentence]:
        """The sentences for counting words, without capitals that were kept for a classifier."""
        rows = sentences(split)
        return [list(map(str.lower, row)) for row in rows] if self.own_classifier else rows

    def _in_target_style(self, rewrites: list[Sentence], styles: Sequence[str]) -> Floats:
        """1 for each rewrite that is not blank and whose judged style is its target, or else 0."""
        return (np.equal(styles, self.targets) & ~blanks(rewrites)).astype(float)

    def _terms(self, rewrites: Split, references: bool) -> dict[str, Floats]:
        """For every figure that can be measured, each sentence's contribution to it."""
        rows, words, sources = sentences(rewrites), *map(self._words, (rewrites, self.test.sources))
        terms: dict[str, Floats] = {
            "source_bleu": bleu_counts(words, [sources]),
            "words_kept": np.array(list(map(words_kept, sources, words))),
            "blank": blanks(rows).astype(float),
        }
        if references and self.test.references:
            terms["bleu"] = bleu_counts(words, list(map(self._words, self.test.references)))
        if self.judge:
            styles = [style.casefold() for style in self.judge.verdicts(rows)]
            terms["judge_accuracy"] = self._in_target_style(rows, styles)
        if self.measures:
            terms |= self._pretrained_terms(rows, self.measures)
            if (style := terms.get("accuracy", terms.get("judge_accuracy"))) is not None:
                terms["joint"] = style * terms["meaning"] * terms["fluency"]
        elif self.judge:
            terms["accuracy"] = terms["judge_accuracy"]
        return {key: terms[key].astype(float) for key in TRANSFER if key in terms}

    def _pretrained_terms(self, rows: list[Sentence], measures: Measures) -> dict[str, Floats]:
        texts, sources, written = _lower_case(rows), _lower_case(self.sources), ~blanks(rows)
        scored, source_styles = measures.nats(texts), labels(self.test.sources)
        terms = {
            "meaning": meaning_kept(*map(measures.embeddings, (sources, texts))) * written,
            "fluency": fluent(measures.nats(sources), scored, source_styles) * written,
            "perplexity": np.stack(scored, 1),
        }
        if self._styles_by_label:
            verdicts = measures.verdicts(self._for_classifier(rows))
            styles = [self._styles_by_label.get(label, "") for label in verdicts]
            terms["accuracy"] = self._in_target_style(rows, styles)
        return terms

    def replicates(self, rewrites: Split, references: bool = True) -> Replicates:
        """Every figure that can be measured. Without `references`, `bleu` is left out."""
        count, replicates = len(self.sources), {}
        for key, terms in self._terms(rewrites, references).items():
            rng, figure = np.random.default_rng(self.seed), _figure(key, count)
            sums = (terms[rng.integers(count, size=count)].sum(0) for _ in range(RESAMPLES))
            replicates[key] = np.array([figure(terms.sum(0)), *map(figure, sums)])
        return {key: values for key, values in replicates.items() if np.isfinite(values[0])}

    def other_systems(self) -> dict[str, Split]:
        """The input, the test's systems, and a human rewrite, which is itself a reference."""
        systems = {COPY: self.test.sources, **self.test.systems}
        if self.test.references and len(self.test.sources) > 1:
            systems[HUMAN] = self.test.references[0]
        return systems

    def per_sentence(self, name: str, rewrites: Split) -> pd.DataFrame:
        """A row for each rewrite, with its own figures. Its `category` is the target style."""
        columns = {
            "model": name,
            "category": self.targets,
            "source": list(map(" ".join, self.sources)),
            "text": list(map(" ".join, sentences(rewrites))),
        }
        terms = self._terms(rewrites, references=name != HUMAN)
        figures = {key: list(map(_figure(key, 1), rows)) for key, rows in terms.items()}
        return pd.DataFrame(columns | figures).round(2)

    @property
    def conditions(self) -> TransferConditions:
        return TransferConditions(
            corpus=self.test.name,
            split=self.test.split,
            sentences=len(self.targets),
            sources_digest=digest_of(self.test.sources),
            references=len(self.test.references),
            pretrained=bool(self.measures),
            classifier=self.own_classifier,
        )

    def evaluation(self, rewrites: Split, systems: bool) -> TransferEvaluation:
        """With `systems`, the test's other systems are scored too, and the gap to each."""
        warn_of_blanks(sentences(rewrites), "rewrites")
        ours, outputs = self.replicates(rewrites), self.other_systems() if systems else {}
        others = {
            name: self.replicates(outputs[name], references=name != HUMAN)
            for name in tqdm(outputs, "systems", disable=not (outputs and self.measures))
        }
        return TransferEvaluation(
            weights="",
            conditions=self.conditions,
            figures=_scores(ours),
            systems={name: _scores(theirs) for name, theirs in others.items()},
            latent=None,
            intervals=_intervals(ours),
            system_intervals={name: _intervals(theirs) for name, theirs in others.items()},
            gaps={name: {**gaps(ours, theirs)} for name, theirs in others.items()},
            best=best_systems({EVALUATED: ours} | others),
        )
