"""Training a discriminator, for CatGAN and all its rivals: its optimiser, warm-up and accuracy."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from catgan.methods.base import Check, Phase


def clip_gradient(weights: list[nn.Parameter], limit: float) -> None:
    if not nn.utils.clip_grad_norm_(weights, limit).isfinite():
        raise FloatingPointError("a gradient is not finite")


class DiscriminatorTrainer(ABC):
    """A discriminator and its optimiser. A method adds the batches and the loss."""

    def __init__(
        self,
        network: nn.Module,
        optimiser: torch.optim.Adam,
        warm_up_steps: int,
        clip: float | None = None,
    ) -> None:
        self.network, self.optimiser = network, optimiser
        self.warm_up_steps, self.clip = warm_up_steps, clip
        self.parts: dict[str, nn.Module | torch.optim.Optimizer] = {
            "discriminator": network,
            "its optimiser": optimiser,
        }

    @abstractmethod
    def start(self) -> None:
        """Set the discriminator up once pre-training has ended, before its first step."""

    @abstractmethod
    def train_on_samples(self) -> float:
        """Train against fresh samples of the generator as it is, and return the loss."""

    @abstractmethod
    def held_out_scores(self) -> tuple[Tensor, Tensor]:
        """How real some held-out sentences and fresh samples look: each (categories, sentences)."""

    def descend(self, loss: Tensor) -> None:
        """Take one step of the optimiser."""
        self.optimiser.zero_grad()
        loss.backward()
        if self.clip:
            clip_gradient(list(self.network.parameters()), self.clip)
        self.optimiser.step()

    @torch.no_grad()
    def accuracy(self) -> float:
        """How often a held-out sentence looks more real than a sample of its category."""
        real, fake = self.held_out_scores()
        return (real[:, :, None] > fake[:, None, :]).float().mean().item()


class WarmUp(Phase):
    """The discriminator learns against the pre-trained generator, which stays as it is."""

    name = "discriminator"
    keeps = "nothing"

    def __init__(self, discriminator: DiscriminatorTrainer, time_share: float = 0.1) -> None:
        self.discriminator, self.parts = discriminator, discriminator.parts
        self.steps = self.check_every = discriminator.warm_up_steps
        self.time_share = time_share

    def start(self) -> None:
        self.discriminator.start()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        return {"loss": self.discriminator.train_on_samples()}

    def check(self) -> Check:
        return Check({"discriminator": self.discriminator.accuracy()})
