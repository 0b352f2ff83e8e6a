"""A transfer model's evaluation, and its place in the checkpoint."""

from dataclasses import asdict, field
from typing import Any

from catgan.evaluation.results import read_stored, write_stored
from catgan.metrics.intervals import Estimate
from catgan.settings import settings
from catgan.storage.checkpoint import Checkpoint

FORMAT, VERSION = "catgan-transfer-evaluation", 2
"""Version 1 lacks only the intervals and the gaps, and reads as it is."""
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LANGUAGE = "distilbert/distilgpt2"
COPY, HUMAN = "copy the input", "human rewrite"

Scores = dict[str, float | None]
"""`accuracy`, `judge_accuracy`, `words_kept` (all in %), `bleu`, `source_bleu` and `perplexity`."""
Intervals = dict[str, tuple[float, float]]
"""95%, by a bootstrap over the test's sentences."""
COLUMNS = ("accuracy", "bleu", "perplexity", "judge_accuracy", "source_bleu", "words_kept")


@settings
class TransferConditions:
    corpus: str
    split: str
    sentences: int
    sources_digest: str
    references: int
    pretrained: bool

    def describe(self) -> str:
        judge = f"by {SENTIMENT}; perplexity by {LANGUAGE}" if self.pretrained else "by our judge"
        several = f"{self.references} human rewrites"
        references = {0: "no references", 1: "one reference each"}.get(self.references, several)
        return (
            f"{self.sentences:,} {self.split} sentences of {self.corpus}, with {references}. "
            f"Accuracy is {judge}."
        )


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
    latent: Latent | None
    intervals: Intervals = field(default_factory=dict)
    system_intervals: dict[str, Intervals] = field(default_factory=dict)
    gaps: dict[str, dict[str, tuple[float, float, float]]] = field(default_factory=dict)
    """Its own figures less each other system's, with the interval over paired sentences."""

    def cells(self, system: str | None = None) -> dict[str, Estimate | float | None]:
        """Its own figures or another system's, with their intervals where it has them."""
        scores = self.systems[system] if system else self.figures
        ends = self.system_intervals.get(system, {}) if system else self.intervals
        return {k: Estimate(v or 0, *ends[k]) if k in ends else v for k, v in scores.items()}

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def stored(checkpoint: Checkpoint) -> list[TransferEvaluation]:
    return read_stored(checkpoint, FORMAT, VERSION, TransferEvaluation)


def fullest(checkpoint: Checkpoint) -> TransferEvaluation | None:
    """The stored evaluation that the page shows."""
    return max(
        stored(checkpoint),
        key=lambda e: (e.conditions.references, e.conditions.pretrained, e.conditions.sentences),
        default=None,
    )


def store(checkpoint: Checkpoint, new: TransferEvaluation) -> None:
    others = [found for found in stored(checkpoint) if found.conditions != new.conditions]
    write_stored(checkpoint, FORMAT, VERSION, [*others, new])
