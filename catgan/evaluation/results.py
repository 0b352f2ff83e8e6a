"""Evaluation results, and the file that stores them with a checkpoint."""

import math
from collections.abc import Mapping
from dataclasses import asdict, field, replace
from typing import Any, Literal, Self

from catgan.metrics.curves import Curve
from catgan.metrics.glossary import METRICS
from catgan.metrics.intervals import Estimate
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.settings import T, parse, settings
from catgan.storage import files
from catgan.storage.checkpoint import EVALUATION, Checkpoint

FORMAT, VERSION = "catgan-evaluation", 3
"""Version 2 lacks only `drafts`, `chooser` and `classifier`, and version 1 `truncation` and `read`
too. Both read as they are."""
Chooser = Literal["discriminator", "classifier"]
"""What kept the best of several drafts. A classifier is lent to a control by another model."""


@settings
class Figures:
    figures: dict[str, float | None]
    """Each figure's value, or None where it does not apply or was not measured."""
    intervals: dict[str, tuple[float, float]]
    """The ends of each figure's 95% interval."""

    @classmethod
    def of(cls, estimates: Mapping[str, Estimate]) -> "Figures":
        figures: dict[str, float | None] = dict.fromkeys(METRICS)
        intervals = {}
        for key, (value, low, high) in estimates.items():
            if math.isfinite(value):
                figures[key], intervals[key] = round(value, 6), (round(low, 6), round(high, 6))
        return cls(figures=figures, intervals=intervals)

    def filled_from(self, other: "Figures") -> Self:
        """A copy that takes from `other` each figure that is missing here."""
        missing = {k: v for k, v in other.figures.items() if self.figures.get(k) is None}
        return replace(
            self, figures=self.figures | missing, intervals=other.intervals | self.intervals
        )

    def estimate(self, key: str) -> Estimate | None:
        value = self.figures.get(key)
        return None if value is None else Estimate(value, *self.intervals[key])


@settings
class Result(Figures):
    """One set of sentences: a model's at one temperature, or real ones."""

    temperature: float | None
    categories: dict[str, Figures]
    examples: dict[str, list[str]] = field(default_factory=dict)
    """The first samples of each category. Empty for real text."""
    read: int = 0
    """How many of the sentences the pretrained reader was given, beside as many held-out ones."""

    @property
    def label(self) -> str:
        return "as given" if self.temperature is None else f"T = {self.temperature:g}"

    def completed_by(self, other: "Result | None") -> "Result":
        """`filled_from`, in every category too. `other` must be of the same sentences."""
        if other is None:
            return self
        categories = {
            name: figures.filled_from(other.categories[name])
            for name, figures in self.categories.items()
        }
        return replace(self.filled_from(other), categories=categories, read=self.read or other.read)

    def of_category(self, category: str | None) -> Figures:
        return self if category is None else self.categories[category]


@settings
class Conditions:
    corpus: str
    split: str
    references: dict[str, int]
    references_digest: str
    samples: int
    seed: int
    resamples: int
    max_length: int
    unknown_share: float
    """The share of the references' tokens that the model does not know. NLL_gen omits them."""
    real_text: str
    """Which real sentences were scored as if they were samples."""
    convention: str
    truncation: Truncation = NONE
    drafts: int = 1
    chooser: Chooser | None = None
    classifier: str = ""
    """The user's own judge, with its revision, if one measured `classifier_accuracy`."""

    def describe_references(self) -> str:
        return f"{sum(self.references.values()):,} {self.split} sentences"


@settings
class Evaluation:
    weights: str
    """The digest of the weights that were measured."""
    conditions: Conditions
    warnings: list[str]
    real: Result
    sweep: list[Result]
    """A result for each temperature, in rising order."""

    @property
    def basis(self) -> tuple[str, int]:
        """What must be the same for two evaluations' figures to compare."""
        return self.conditions.references_digest, self.conditions.samples

    def nearest(self, temperature: float, having: str | None = None) -> Result:
        """The result nearest to `temperature`, among those `having` a figure if any has it."""
        results = [result for result in self.sweep if having and result.estimate(having)]
        results = results or self.sweep
        return min(results, key=lambda result: abs((result.temperature or 0) - temperature))

    @property
    def figures(self) -> dict[str, float | None]:
        """The figures at T = 1, or at the nearest temperature that was measured."""
        return self.nearest(1.0).figures

    def curve(self, diversity: str, quality: str, category: str | None = None) -> Curve:
        """The two figures at each temperature that has both."""
        points = (result.of_category(category) for result in self.sweep)
        pairs = ((point.estimate(diversity), point.estimate(quality)) for point in points)
        return [(x, y) for x, y in pairs if x and y]

    def as_json(self) -> dict[str, Any]:
        """The result at T = 1, or the nearest measured, then the conditions and the whole sweep."""
        return {**asdict(self.nearest(1.0)), **asdict(self)}

    def store(self, checkpoint: Checkpoint) -> None:
        """Add to the stored results. Those taken under the same conditions merge into one sweep."""
        others, by_temperature, real = [], dict[float, Result](), None
        for evaluation in [*stored(checkpoint), self]:
            if evaluation.conditions == self.conditions:
                real = evaluation.real.completed_by(real)
                for result in evaluation.sweep:
                    key = result.temperature or 0
                    by_temperature[key] = result.completed_by(by_temperature.get(key))
            else:
                others.append(evaluation)
        sweep = [by_temperature[key] for key in sorted(by_temperature)]
        merged = replace(self, real=real or self.real, sweep=sweep)
        write_stored(checkpoint, FORMAT, VERSION, [*others, merged])


def stored(checkpoint: Checkpoint) -> list[Evaluation]:
    """The evaluations of the checkpoint's present weights."""
    return read_stored(checkpoint, FORMAT, VERSION, Evaluation)


def read_stored(checkpoint: Checkpoint, name: str, version: int, cls: type[T]) -> list[T]:
    """Read the format called `name`. Evaluations of earlier weights are left out."""
    path = checkpoint.folder / EVALUATION
    if not path.exists():
        return []
    content = files.read_json(path)
    files.check_format(path, content, name, version)
    with files.reading(path):
        entries, digest = content["evaluations"], checkpoint.weights_digest
        return [parse(cls, entry) for entry in entries if entry["weights"] == digest]


def write_stored(checkpoint: Checkpoint, name: str, version: int, evaluations: list[Any]) -> None:
    content = {"format": name, "version": version, "evaluations": list(map(asdict, evaluations))}
    files.write_json(checkpoint.folder / EVALUATION, content, indent=None)


def widest(checkpoint: Checkpoint, truncated: bool = False) -> Evaluation | None:
    """The stored evaluation that the page shows, among those with or without a truncation rule.

    It has the most temperatures. Ties go to test text, and then to the most drafts.
    """

    def preference(evaluation: Evaluation) -> tuple[int, bool, int]:
        conditions = evaluation.conditions
        return len(evaluation.sweep), conditions.split == "test", conditions.drafts

    candidates = (
        evaluation
        for evaluation in stored(checkpoint)
        if bool(evaluation.conditions.truncation.rules) == truncated
        and evaluation.conditions.chooser != "classifier"
    )
    return max(candidates, key=preference, default=None)
