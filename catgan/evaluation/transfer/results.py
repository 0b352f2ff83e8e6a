"""What a transfer model's checkpoint records of it: its evaluations, and its alignment maps."""

from collections.abc import Mapping
from dataclasses import asdict, field, replace
from typing import Any

from catgan.evaluation.pretrained import ENCODER, LANGUAGE, SENTIMENT, cited
from catgan.evaluation.results import read_stored, write_stored
from catgan.metrics.glossary import TRANSFER
from catgan.metrics.intervals import Estimate
from catgan.settings import settings
from catgan.storage.checkpoint import Checkpoint

FORMAT, VERSION = "catgan-transfer-evaluation", 3
"""Earlier versions only lack some figures and the fields with defaults, and read as they are."""
COPY, HUMAN = "copy the input", "human rewrite"
EVALUATED = ""
"""Stands for the evaluated system among the names of the others."""
ALIGNMENT = "alignment"
"""The key, in a logged check of cross-alignment, of the map of what its discriminators see."""

Scores = dict[str, float | None]
"""A value for each figure of `TRANSFER`, or None. All but perplexity run from 0 to 100."""
Intervals = dict[str, tuple[float, float]]
"""The ends of each figure's 95% interval, by a bootstrap over the test's sentences."""


@settings
class TransferConditions:
    corpus: str
    split: str
    sentences: int
    sources_digest: str
    references: int
    pretrained: bool
    classifier: str = ""
    """The user's own, with its revision, if that measured `accuracy`."""

    def same_test(self, other: "TransferConditions") -> bool:
        """Whether figures under these two conditions can stand in one table."""
        return (self.sources_digest, self.references) == (other.sources_digest, other.references)

    @property
    def is_standard(self) -> bool:
        """Whether our own pretrained models did the measuring, as for the shipped figures."""
        return self.pretrained and not self.classifier

    def describe_test(self) -> str:
        several = f"{self.references} human rewrites"
        references = {0: "no references", 1: "one reference each"}.get(self.references, several)
        return f"{self.sentences:,} {self.split} sentences of {self.corpus}, with {references}."

    def measuring_models(self, figures: Mapping[str, object]) -> dict[str, str]:
        """For each of these `figures` that a pretrained model measured, its name and revision."""
        models = {
            "accuracy": self.classifier or cited(SENTIMENT),
            "meaning": cited(ENCODER),
            "fluency": cited(LANGUAGE),
            "perplexity": cited(LANGUAGE),
        }
        return {
            k: name for k, name in models.items() if self.pretrained and figures.get(k) is not None
        }

    def describe(self, figures: Mapping[str, object]) -> str:
        """The test, and the models that measured these `figures`."""
        parts, measured_by = [self.describe_test()], dict[str, list[str]]()
        for key, model in self.measuring_models(figures).items():
            measured_by.setdefault(model, []).append(TRANSFER[key].label.lower())
        by_classifier = self.pretrained and figures.get("accuracy") is not None
        if figures.get("judge_accuracy") is not None and not by_classifier:
            parts.append("Accuracy is by a naive Bayes judge of words and word pairs.")
        for model, labels in measured_by.items():
            verb = "are" if len(labels) > 1 else "is"
            parts.append(f"{' and '.join(labels).capitalize()} {verb} by {model}.")
        if figures.get("joint") is not None:
            parts.append(
                "A fluent rewrite has at most twice the perplexity of its source. Joint is the "
                "mean over sentences of accuracy × meaning × fluency (Krishna et al., 2020)."
            )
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
    best: dict[str, str] = field(default_factory=dict)
    """For each figure that has one, the system that is clearly ahead of all the others."""

    def cells(self, system: str | None = None) -> dict[str, Estimate | float | None]:
        """The figures of the evaluated system or of another, with intervals where there are any."""
        scores = self.systems[system] if system else self.figures
        ends = self.system_intervals.get(system, {}) if system else self.intervals
        return {
            key: Estimate(value, *ends[key]) if key in ends and value is not None else value
            for key, value in scores.items()
        }

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"measuring_models": self.conditions.measuring_models(self.figures)}

    def store(self, checkpoint: Checkpoint) -> None:
        """Replace the result under the same conditions, keeping its `systems` if this has none."""
        others, new = [], self
        for earlier in stored(checkpoint):
            if earlier.conditions != self.conditions:
                others.append(earlier)
            elif not self.systems:
                new = replace(
                    earlier, figures=self.figures, intervals=self.intervals, latent=self.latent
                )
        write_stored(checkpoint, FORMAT, VERSION, [*others, new])


def stored(checkpoint: Checkpoint) -> list[TransferEvaluation]:
    return read_stored(checkpoint, FORMAT, VERSION, TransferEvaluation)


def fullest(checkpoint: Checkpoint) -> TransferEvaluation | None:
    """The stored evaluation that the page shows: the one with the most references and figures."""
    return max(
        stored(checkpoint),
        key=lambda e: (e.conditions.references, e.conditions.is_standard, e.conditions.sentences),
        default=None,
    )


def alignment_maps(checkpoint: Checkpoint) -> list[dict[str, Any]]:
    """The maps from before cross-alignment and of the final weights, or none if one is missing."""
    maps = [entry[ALIGNMENT] for entry in checkpoint.log() if ALIGNMENT in entry and entry["kept"]]
    return [maps[0], maps[-1]] if len(maps) > 1 else []
