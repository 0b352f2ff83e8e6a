"""Training the CNN that rewards a policy-gradient generator."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from catgan.data.batches import Encoded, trim
from catgan.device import fast_products
from catgan.methods.base import Task
from catgan.methods.common.batches import RealText
from catgan.methods.rivals.rollouts import scored
from catgan.models.decoding.gumbel_softmax import gumbel, noise_shape
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.text_cnn import TextCNN
from catgan.models.generators.base import GeneratorNetwork
from catgan.settings import Count, CountOrZero, Positive, Weight, settings

_DRAWN = 2048
"""Fakes whose noise exists at once."""


@settings
class CriticSettings:
    """A round draws `fakes` fresh samples, and goes over them `epochs` times beside real text."""

    fakes: Count = 64
    epochs: Count = 1
    batch: Count = 64
    """Fakes in a step, beside as many real sentences."""
    rate: Positive = 1e-3
    output_decay: Weight = 0.0
    """The weight of ½‖output layer‖² in the loss."""
    discriminator_warm_up: CountOrZero = 300
    """Rounds before the first iteration."""
    rounds: Count = 2
    """In each iteration."""
    warm_embedding: bool = True
    """Departure: the embedding starts from the generator's, as in our CatGAN."""
    bfloat16: bool = True


class Critic(RealText, ABC):
    """A method gives it a loss and a score. Every batch has its categories in equal shares."""

    def __init__(
        self, network: nn.Module, generator: GeneratorNetwork, task: Task, settings: CriticSettings
    ) -> None:
        super().__init__(task)
        self.network, self.generator, self.settings = network.to(task.device), generator, settings
        self.readers = [part for part in network.modules() if isinstance(part, TextCNN)]
        self.optimiser = torch.optim.Adam(network.parameters(), settings.rate, fused=True)
        self.parts: dict[str, nn.Module | torch.optim.Optimizer] = {
            "discriminator": network,
            "its optimiser": self.optimiser,
        }

    @abstractmethod
    def loss(self, real: Encoded, fake: Encoded) -> Tensor: ...

    @abstractmethod
    def score(self, ids: Tensor, categories: Tensor) -> Tensor:
        """How real each sentence looks. If there are several columns, the first says that."""

    def start(self) -> None:
        if self.settings.warm_embedding:
            for reader in self.readers:
                reader.start_from(self.generator.word_vectors())

    def ready(self) -> None:
        """Prepare to `score` a batch: dropout must not disturb a reward."""
        self.network.eval()

    def fast(self) -> torch.autocast:
        return fast_products(self.task.device, self.settings.bfloat16)

    def write(self, asked: Tensor) -> Tensor:
        """The generator's samples, at temperature 1."""
        blocks = []
        for block in asked.split(_DRAWN):
            shape = noise_shape(len(block), self.max_length, self.generator.vocabulary_size)
            noise = gumbel(torch.rand(shape, device=self.task.device))
            with self.fast():
                blocks.append(draw(self.generator.eval(), block, noise).ids)
        return torch.cat(blocks)

    def share(self, count: int) -> int:
        """Each category's part of `count` sentences."""
        return math.ceil(count / self.k)

    def round(self) -> float:
        """Train for a round, and return the mean loss."""
        s, count, losses = self.settings, self.share(self.settings.fakes), []
        fakes = self.write(self.generator.with_noise(self.categories(count)))
        self.network.train()
        for _ in range(s.epochs):
            for rows in torch.randperm(count).split(self.share(s.batch)):
                categories = self.categories(len(rows))
                fake = fakes.unflatten(0, (self.k, count))[:, rows].flatten(0, 1)
                batches = (Encoded(trim(ids), categories) for ids in (self.real(len(rows)), fake))
                with self.fast():
                    loss = self.loss(*batches)
                outputs = (p for reader in self.readers for p in reader.output.parameters())
                self.optimiser.zero_grad()
                (loss + s.output_decay * sum(p.square().sum() / 2 for p in outputs)).backward()
                self.optimiser.step()
                losses.append(loss.item())
        return sum(losses) / len(losses)

    def accuracy(self) -> float:
        """How often a held-out sentence looks more real than a sample of its category."""
        count = self.share(512)
        categories = self.categories(count)
        self.ready()
        real, fake = (
            scored(self.score, ids, categories).view(self.k, count, -1)[..., 0]
            for ids in (self.real(count, held_out=True), self.write(categories))
        )
        return (real[:, :, None] > fake[:, None, :]).float().mean().item()

    warm_up_step, warm_up_accuracy = round, accuracy
