"""A transfer model's evaluation, and its place in the checkpoint."""

from dataclasses import asdict
from typing import Any

from catgan.evaluation.results import read_stored, write_stored
from catgan.models.store.checkpoint import Checkpoint
from catgan.settings import settings

FORMAT, VERSION = "catgan-transfer-evaluation", 1
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LANGUAGE = "distilbert/distilgpt2"
COPY, HUMAN = "copy the input", "human rewrite"

Scores = dict[str, float | None]
"""`accuracy`, `judge_accuracy`, `words_kept` (all in %), `bleu`, `source_bleu` and `perplexity`."""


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
