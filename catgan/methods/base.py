"""What the training loop needs from a method: a network, and phases that train it step by step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import torch
from torch import nn

from catgan.data.batches import Encoded
from catgan.data.corpus import Corpus, Split
from catgan.data.vocabulary import Vocabulary
from catgan.errors import CatGANError
from catgan.storage.judge import Judge


@dataclass(frozen=True)
class Task:
    """The text that a run trains on, with its vocabulary, seed and device."""

    corpus: Corpus
    vocabulary: Vocabulary
    seed: int
    device: torch.device
    rehearsal: Split = field(default_factory=dict)
    """A starting model's samples of categories that the corpus lacks, so that it keeps them."""

    @property
    def categories(self) -> list[str]:
        return [*self.corpus.categories, *self.rehearsal]

    @cached_property
    def judge(self) -> Judge:
        return Judge.fit(self.corpus)

    @cached_property
    def train(self) -> Encoded:
        return Encoded.of(self.corpus.train | self.rehearsal, self.vocabulary).to(self.device)

    @cached_property
    def valid(self) -> Encoded:
        return Encoded.of(self.corpus.valid, self.vocabulary).to(self.device)

    @cached_property
    def mean_length(self) -> float:
        return float(self.train.lengths.float().mean())

    def valid_batches(self) -> Iterator[Encoded]:
        """Every validation sentence once, in batches of similar length."""
        return map(self.valid.batch, self.valid.by_length(256))

    def require_real_text(self) -> None:
        if self.corpus.oracle or self.corpus.puzzle:
            raise CatGANError("A pretrained model needs real text, and this corpus is synthetic.")


@dataclass(frozen=True)
class Check:
    """The figures and samples of a model at one point in its training."""

    figures: dict[str, float]
    samples: dict[str, list[list[str]]] = field(default_factory=dict)
    loss: float = 0.0
    """The loss on validation text, by which a phase that keeps its best model chooses."""
    details: dict[str, Any] = field(default_factory=dict)
    """Anything else for the log."""


class Phase(ABC):
    """One stage of a run, such as pre-training, which the loop takes step by step.

    The loop seeds torch before every step, so a phase holds no random state. Whatever else changes
    between steps must be in `parts`, which the loop saves and restores by name.
    """

    name: str
    steps: int
    check_every: int
    time_share: float
    """Its weight when a time budget is divided among the phases."""
    parts: Mapping[str, nn.Module | torch.optim.Optimizer]
    keeps: Literal["best", "last", "healthy", "nothing"]
    """Which check's weights become the model: those with the lowest loss, the last, or the last
    whose samples have not collapsed since the phase began."""
    patience: int = 3
    """The phase ends after this many checks in a row whose weights were not kept."""
    pretraining: bool = False
    """Skipped when the run starts from a trained model."""
    logs_steps: bool = False
    stored_discriminator: nn.Module | None = None
    """Saved beside the weights whenever this phase's are kept, for the page to show at work."""

    def start(self) -> None:  # noqa: B027 - optional hook
        """Called once, before the first step, when the earlier phases have ended."""

    @abstractmethod
    def step(self, step: int, progress: float) -> dict[str, Any]:
        """Take step number `step`, counted from 1, and return a record with at least `loss`.

        `progress` runs to 1 over the steps, or faster if time would run out first.
        """

    @abstractmethod
    def check(self) -> Check:
        """Measure the model as it is."""


@dataclass(frozen=True)
class Plan:
    """A new network, and the phases that train it, in order."""

    network: nn.Module
    """What the checkpoint stores."""
    phases: list[Phase]
    pretrained: nn.Module | None = None
    """The part of the network that a starting model fills, if not all of it."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What loading needs beyond the settings. It is recorded, and a resumed run must match it."""


Planner = Callable[[Task, Any], Plan]
"""Plans a run, given a preset's settings with the user's changes."""


@dataclass(frozen=True)
class Method:
    """What a method's module gives the registry: its presets, and how to plan a run."""

    architecture: str
    """The kind of network that it trains, as `models/opening.py` names it."""
    presets: Mapping[str, Any]
    """Settings by name. Each has a `vocabulary` limit."""
    plan: Planner
    starts_from: str | None = None
    """The architecture of a model that can stand in for its pre-training, if not its own."""
