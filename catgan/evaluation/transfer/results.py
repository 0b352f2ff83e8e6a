"""A transfer model's evaluation, and its place in the checkpoint."""

from collections.abc import Mapping
from dataclasses import asdict, field, replace
from typing import Any

from catgan.evaluation.pretrained import LANGUAGE, SENTIMENT
from catgan.evaluation.results import read_stored, write_stored
from catgan.metrics.intervals import Estimate
from catgan.settings import settings
from catgan.storage.checkpoint import Checkpoint

FORMAT, VERSION = "catgan-transfer-evaluation", 2
"""Version 1 lacks only the intervals and the gaps, and reads as it is."""
COPY, HUMAN = "copy the input", "human rewrite"

Scores = dict[str, float | None]
"""A value for each of `COLUMNS`, or None. All but the BLEUs and perplexity are in %."""
Intervals = dict[str, tuple[float, float]]
"""The ends of each figure's 95% interval, by a bootstrap over the test's sentences."""
COLUMNS = ("accuracy", "bleu", "perplexity", "judge_accuracy", "source_bleu", "words_kept", "blank")


@settings
class TransferConditions:
    corpus: str
    split: str
    sentences: int
    sources_digest: str
    references: int
    pretrained: bool

    def same_test(self, other: "TransferConditions") -> bool:
        """Whether figures under these two conditions can stand in one table."""
        return (self.sources_digest, self.references) == (other.sources_digest, other.references)

    def describe_test(self) -> str:
        several = f"{self.references} human rewrites"
        references = {0: "no references", 1: "one reference each"}.get(self.references, several)
        return f"{self.sentences:,} {self.split} sentences of {self.corpus}, with {references}."

    def describe(self, figures: Mapping[str, object]) -> str:
        """The test, and the models that measured these `figures`."""
        parts = [self.describe_test()]
        if figures.get("accuracy") is not None:
            parts.append(f"Accuracy is by {SENTIMENT if self.pretrained else 'our judge'}.")
        if figures.get("perplexity") is not None:
            parts.append(f"Perplexity is by {LANGUAGE}.")
        return " ".join(parts)


@settings
class Latent:
    """The content vectors z of sentences that the probe did not learn from."""

    probe: float
    """The accuracy, in %, of a logistic regression that guesses the style from z."""
    points: dict[str, list[tuple[float, float]]]
    """By style: the probe's logit, and the direction of most variance across it."""


@settings
class TransferEvaluation:
    weights: str
    conditions: TransferConditions
    figures: Scores
    systems: dict[str, Scores]
    """The figures of the other systems whose outputs came with the test."""
    latent: Latent | None
    intervals: Intervals = field(default_factory=dict)
    system_intervals: dict[str, Intervals] = field(default_factory=dict)
    gaps: dict[str, dict[str, tuple[float, float, float]]] = field(default_factory=dict)
    """`figures` minus each other system's, with the interval over paired sentences."""

    def cells(self, system: str | None = None) -> dict[str, Estimate | float | None]:
        """The figures of the evaluated system or of another, with intervals where there are any."""
        scores = self.systems[system] if system else self.figures
        ends = self.system_intervals.get(system, {}) if system else self.intervals
        return {
            key: Estimate(value or 0, *ends[key]) if key in ends else value
            for key, value in scores.items()
        }

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def stored(checkpoint: Checkpoint) -> list[TransferEvaluation]:
    return read_stored(checkpoint, FORMAT, VERSION, TransferEvaluation)


def fullest(checkpoint: Checkpoint) -> TransferEvaluation | None:
    """The stored evaluation that the page shows: the one with the most references and figures."""
    return max(
        stored(checkpoint),
        key=lambda e: (e.conditions.references, e.conditions.pretrained, e.conditions.sentences),
        default=None,
    )


def store(checkpoint: Checkpoint, new: TransferEvaluation) -> None:
    """Replace the result under the same conditions, keeping its `systems` if `new` has none."""
    others = []
    for earlier in stored(checkpoint):
        if earlier.conditions != new.conditions:
            others.append(earlier)
        elif not new.systems:
            new = replace(earlier, figures=new.figures, intervals=new.intervals, latent=new.latent)
    write_stored(checkpoint, FORMAT, VERSION, [*others, new])
