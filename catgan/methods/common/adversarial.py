"""What CatGAN and its rivals share: real batches, a discriminator's trainer, and two phases."""

import math
from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from catgan.data.batches import Encoded
from catgan.data.vocabulary import PAD, UNKNOWN
from catgan.device import fast_products
from catgan.methods.base import Check, Phase, Task
from catgan.models.decoding.gumbel_softmax import gumbel, noise_shape
from catgan.models.decoding.sampling import draw
from catgan.models.generators.base import GeneratorNetwork
from catgan.seeds import derive
from catgan.settings import Count, Positive, Weight, settings

_DRAWN_AT_ONCE = 2048
"""Samples whose noise is held at once."""


@settings
class AdversarialSettings:
    """What the settings of CatGAN's rivals have in common."""

    iterations: Count = 200
    batch: Count = 64
    """Sentences, over all categories."""
    rate: Positive = 3e-4
    clip: Positive = 5.0
    checks: Count = 6
    likelihood_weight: Weight = 1.0
    """Departure: the generator's loss includes its NLL on a real batch, as our CatGAN's does."""


def new_seed() -> int:
    return derive(int(torch.randint(2**62, ())))


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, clip: float | None = None) -> None:
    """Take one step of the optimiser. Each group of weights has its gradient clipped by itself."""
    groups = [group["params"] for group in optimiser.param_groups]
    optimiser.zero_grad()
    loss.backward(inputs=[weight for weights in groups for weight in weights])
    for weights in groups:
        if clip and not nn.utils.clip_grad_norm_(weights, clip).isfinite():
            raise FloatingPointError("a gradient is not finite")
    optimiser.step()


def likelihood_term(
    generator: GeneratorNetwork, real: Tensor, categories: Tensor, weight: float
) -> Tensor | float:
    """`weight` times the generator's NLL on a real batch, in nats a token."""
    if not weight:
        return 0.0
    nats = generator.summed_nll(real, generator.with_noise(categories))
    return weight * nats / generator.scored(real).sum()


class RealText:
    """Random batches of training or validation sentences, of one width, category by category."""

    def __init__(self, task: Task) -> None:
        self.task, self.max_length = task, task.corpus.max_length
        self.k = len(task.corpus.categories)
        """The number of categories, as in the paper."""
        self._train, self._valid = self._by_category(task.train), self._by_category(task.valid)

    def _by_category(self, text: Encoded) -> list[Tensor]:
        """Departure: sentences with an unknown word are left out, as it would give them away."""
        width = self.max_length + 1
        ids = torch.nn.functional.pad(text.ids, (0, width - text.ids.shape[1]), value=PAD)
        usable = (text.lengths <= width) & (ids != UNKNOWN).all(1)
        groups = (text.categories == category for category in range(self.k))
        return [ids[rows & usable] if (rows & usable).any() else ids[rows] for rows in groups]

    def categories(self, count: int) -> Tensor:
        """The category of each row of a batch that has `count` sentences of each."""
        return torch.arange(self.k, device=self.task.device).repeat_interleave(count)

    def real(self, count: int, held_out: bool = False) -> Tensor:
        """`count` sentences of each category, drawn with replacement."""
        pools = self._valid if held_out else self._train
        return torch.cat([pool[torch.randint(len(pool), (count,))] for pool in pools])


class ReplayBuffer(nn.Module):
    """Keeps the features of each category's latest samples, newest first, to train against."""

    features: Tensor
    count: Tensor

    def __init__(self, categories: int, capacity: int, size: int) -> None:
        super().__init__()
        self.register_buffer("features", torch.zeros(categories, capacity, size))
        self.register_buffer("count", torch.zeros((), dtype=torch.long))

    def add(self, features: Tensor) -> None:
        categories, capacity, _ = self.features.shape
        new = features.unflatten(0, (categories, -1))
        self.features.copy_(torch.cat([new, self.features], 1)[:, :capacity])
        self.count.add_(new.shape[1]).clamp_(max=capacity)

    def batch(self, count: int) -> Tensor:
        return self.features[:, torch.randint(int(self.count), (count,))]


class DiscriminatorTrainer(ABC):
    """A discriminator and its optimiser. A method adds the batches and the loss."""

    def __init__(
        self, network: nn.Module, optimiser: torch.optim.Adam, text: RealText, settings: Any
    ) -> None:
        """`settings` has at least `discriminator_warm_up` and `bfloat16`."""
        self.network, self.optimiser, self.settings = network, optimiser, settings
        self.text, self.task, self.k = text, text.task, text.k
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

    def fast(self) -> torch.autocast:
        """A context in which products use bfloat16, if the settings and the device allow it."""
        return fast_products(self.task.device, self.settings.bfloat16)

    def draw(self, generator: GeneratorNetwork, asked: Tensor, temperature: float = 1.0) -> Tensor:
        """The ids of one fresh sample for each category that is `asked` for."""
        blocks = []
        for block in asked.split(_DRAWN_AT_ONCE):
            shape = noise_shape(len(block), self.text.max_length, generator.vocabulary_size)
            noise = gumbel(torch.rand(shape, device=self.task.device))
            with self.fast():
                blocks.append(draw(generator.eval(), block, noise, temperature).ids)
        return torch.cat(blocks)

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
        self.steps = self.check_every = discriminator.settings.discriminator_warm_up
        self.time_share = time_share

    def start(self) -> None:
        self.discriminator.start()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        return {"loss": self.discriminator.train_on_samples()}

    def check(self) -> Check:
        return Check({"discriminator": self.discriminator.accuracy()})


class AdversarialPhase(Phase):
    """Runs until it has finished or the generator has collapsed.

    Its checks are those of the generator's `likelihood` phase, plus the discriminator's accuracy.
    """

    name = "adversarial"
    time_share = 0.6
    keeps = "healthy"

    def __init__(
        self, likelihood: Phase, discriminator: DiscriminatorTrainer, iterations: int, checks: int
    ) -> None:
        self.likelihood, self.discriminator = likelihood, discriminator
        self.steps, self.check_every = iterations, math.ceil(iterations / checks)

    def start(self) -> None:
        if not self.discriminator.settings.discriminator_warm_up:
            self.discriminator.start()

    def check(self) -> Check:
        check = self.likelihood.check()
        check.figures["discriminator"] = self.discriminator.accuracy()
        return check
