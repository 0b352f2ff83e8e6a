"""Training the CNN that rewards a policy-gradient generator."""

import math
from abc import abstractmethod

import torch
from torch import Tensor, nn

from catgan.data.batches import Encoded, trim
from catgan.methods.base import Task
from catgan.methods.common.adversarial import DiscriminatorTrainer, RealText, descend
from catgan.methods.rivals.rollouts import scored
from catgan.models.discriminators.text_cnn import TextCNN
from catgan.models.generators.base import GeneratorNetwork
from catgan.settings import Count, CountOrZero, Positive, Weight, settings


@settings
class CriticSettings:
    """A round draws `fakes` fresh samples, and goes over them `epochs` times beside real text."""

    fakes: Count = 64
    epochs: Count = 1
    batch: Count = 64
    """The generated sentences in a step. As many real ones go with them."""
    rate: Positive = 1e-3
    output_decay: Weight = 0.0
    """The weight of ½‖output layer‖² in the loss."""
    discriminator_warm_up: CountOrZero = 300
    """Rounds before the first iteration."""
    rounds: Count = 2
    """Rounds in each iteration."""
    warm_embedding: bool = True
    """Departure: the embedding starts from the generator's, as in our CatGAN."""
    bfloat16: bool = True


class Critic(DiscriminatorTrainer):
    """A discriminator whose scores are rewards. Each batch has equally many of each category."""

    settings: CriticSettings

    def __init__(
        self, network: nn.Module, generator: GeneratorNetwork, task: Task, settings: CriticSettings
    ) -> None:
        network.to(task.device)
        optimiser = torch.optim.Adam(network.parameters(), settings.rate, fused=True)
        super().__init__(network, optimiser, RealText(task), settings)
        self.generator = generator
        self.cnns = [part for part in network.modules() if isinstance(part, TextCNN)]

    @abstractmethod
    def loss(self, real: Encoded, fake: Encoded) -> Tensor: ...

    @abstractmethod
    def score(self, ids: Tensor, categories: Tensor) -> Tensor:
        """How real each sentence looks. Any further columns are a method's other scores."""

    def start(self) -> None:
        if self.settings.warm_embedding:
            for cnn in self.cnns:
                cnn.start_from(self.generator.word_vectors())

    def prepare_to_score(self) -> None:
        """Turn dropout off, which would disturb the rewards."""
        self.network.eval()

    def per_category(self, count: int) -> int:
        """How many of `count` sentences each category gets, rounded up."""
        return math.ceil(count / self.k)

    def train_on_samples(self) -> float:
        """Train for a round, and return the mean loss."""
        settings, count, losses = self.settings, self.per_category(self.settings.fakes), []
        fakes = self.draw(self.generator, self.generator.with_noise(self.text.categories(count)))
        self.network.train()
        for _ in range(settings.epochs):
            for rows in torch.randperm(count).split(self.per_category(settings.batch)):
                categories, real = self.text.categories(len(rows)), self.text.real(len(rows))
                fake = fakes.unflatten(0, (self.k, count))[:, rows].flatten(0, 1)
                with self.fast():
                    loss = self.loss(*(Encoded(trim(ids), categories) for ids in (real, fake)))
                outputs = (weight for cnn in self.cnns for weight in cnn.output.parameters())
                decay = sum(weight.square().sum() / 2 for weight in outputs)
                descend(self.optimiser, loss + settings.output_decay * decay)
                losses.append(loss.item())
        return sum(losses) / len(losses)

    def held_out_scores(self) -> tuple[Tensor, Tensor]:
        count = self.per_category(512)
        categories = self.text.categories(count)
        self.prepare_to_score()
        batches = self.text.real(count, held_out=True), self.draw(self.generator, categories)
        real, fake = (scored(self.score, ids, categories) for ids in batches)
        return real.view(self.k, count, -1)[..., 0], fake.view(self.k, count, -1)[..., 0]
