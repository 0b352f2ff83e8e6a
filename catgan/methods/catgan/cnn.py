"""The paper's discriminator in training: a CNN, which judges each child on its own samples."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from catgan.data.vocabulary import PAD
from catgan.errors import CatGANError
from catgan.methods.catgan.discriminator import RelativisticDiscriminator
from catgan.methods.catgan.evolution import MOMENTUM, Individual, Offspring, f_temp
from catgan.methods.catgan.generators import EvolvingGenerator
from catgan.methods.catgan.gumbel import roll_out
from catgan.methods.catgan.settings import CNNEvolutionSettings
from catgan.methods.common.adversarial import descend, new_seed
from catgan.models.decoding.gumbel_softmax import relax, sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.cnn import Discriminator, DiscriminatorSettings
from catgan.seeds import derive

_READ_AT_ONCE = 128
"""Sentences whose discriminator features are held at once."""
_WRITTEN_AT_ONCE = 256
"""Sentences whose noise and soft tokens are held at once."""


class Fakes(NamedTuple):
    ids: Tensor
    embedded: Tensor
    """As the discriminator reads them."""
    token_nats: Tensor
    """-log p of each of `ids[ids != PAD]`."""


@lru_cache(1)
def _noise(seed: int, count: int, max_length: int, vocabulary: int) -> Tensor:
    """The latest result is kept, because every child is judged on the same noise."""
    return sentence_noise([(seed, row) for row in range(count)], max_length, vocabulary)


class CNNDiscriminator(RelativisticDiscriminator):
    """Trains the CNN. A batch holds embedded sentences, of hard tokens or soft ones."""

    network: Discriminator
    settings: CNNEvolutionSettings
    settings_group = "evolution"
    """The name of its settings, as an error gives it."""

    def __init__(
        self,
        generator: EvolvingGenerator,
        shape: DiscriminatorSettings,
        settings: CNNEvolutionSettings,
        momentum: float = MOMENTUM,
    ) -> None:
        task = generator.task
        network = Discriminator(shape, len(task.vocabulary), generator.text.k).to(task.device)
        optimiser = torch.optim.Adam(
            network.parameters(), settings.discriminator_rate, (momentum, 0.999), fused=True
        )
        super().__init__(generator, network, optimiser, settings)
        same_size = network.words.embedding_dim == generator.network.words.embedding_dim
        if settings.warm_embedding and not same_size:
            raise CatGANError(
                f"{self.settings_group}.warm_embedding needs both networks to have one embedding "
                "size: generator.embedding = discriminator.representations × representation_size."
            )
        if not shape.told_category:
            self.mismatch_weight = 0.0
        self.batch = settings.per_category(settings.batch, self.k)
        self.tau = settings.tau_start
        """The τ of the latest survivor, at which fakes are drawn for a check."""

    def start(self) -> None:
        if self.settings.warm_embedding:
            self.network.words.load_state_dict(self.generator.network.words.state_dict())

    def logits(self, batch: Tensor) -> Tensor:
        categories = self.text.categories(len(batch) // self.k)
        size = _READ_AT_ONCE if batch.device.type == "cpu" else 8 * _READ_AT_ONCE
        blocks = zip(batch.split(size), categories.split(size), strict=True)
        return torch.cat([self.network(*block) for block in blocks]).unflatten(0, (self.k, -1))

    def real(self, count: int, held_out: bool = False) -> Tensor:
        """`count` real sentences of each category, embedded."""
        return self.network.embed(self.text.real(count, held_out))

    def fakes(self, count: int, tau: float, seed: int) -> Fakes:
        """Sample from the generator. The same seed gives any generator the same noise.

        The result has a gradient for the discriminator's embedding, and none for the generator.
        """
        blocks = [self._block(categories, tau, key) for categories, key in self.blocks(count, seed)]
        return Fakes(*map(torch.cat, zip(*blocks, strict=True)))

    def _fresh_fakes(self, count: int, tau: float) -> Tensor:
        with self.fast():
            return self.fakes(count, tau, new_seed()).embedded

    def blocks(self, count: int, seed: int) -> list[tuple[Tensor, int]]:
        """The categories of each block of a batch, and the seed of its noise."""
        blocks = self.text.categories(count).split(_WRITTEN_AT_ONCE)
        return [(categories, derive(seed, index)) for index, categories in enumerate(blocks)]

    def _block(self, categories: Tensor, tau: float, seed: int) -> Fakes:
        generator, max_length = self.generator.network, self.text.max_length
        if self.settings.straight_through:
            noise = _noise(seed, len(categories), max_length, generator.vocabulary_size)
            drawn = draw(generator, categories, noise)
            return Fakes(
                drawn.ids, self.network.embed(drawn.ids), -drawn.logprobs[drawn.ids != PAD]
            )
        rollout = roll_out(generator, categories, max_length, seed)
        embedded = self.network.embed(rollout.ids, relax(rollout.perturbed, tau))
        return Fakes(rollout.ids, embedded, rollout.token_nats)

    def held_out_scores(self) -> tuple[Tensor, Tensor]:
        self.network.eval()
        with self.fast():
            real = self.logits(self.real(8 * self.batch, held_out=True))
            fake = self.logits(self._fresh_fakes(8 * self.batch, self.tau))
            return real.mean(2), fake.mean(2)

    def train_on_samples(self) -> float:
        self.generator.network.eval()
        return self._step(self._fresh_fakes(self.batch, self.tau))

    def train_against(self, survivors: Sequence[Individual], taus: Sequence[float]) -> float:
        self.tau = taus[0]
        return self._step(self.survivors_batch(survivors, taus, self._fresh_fakes))

    def _step(self, fakes: Tensor) -> float:
        self.network.train()
        real = self.real(len(fakes) // self.k)
        with self.fast():
            loss, total = self.losses(real, fakes)
        descend(self.optimiser, total, self.settings.clip)
        return loss.item()

    @torch.no_grad()
    def fitnesses(self, offspring: Offspring) -> list[tuple[float, float]]:
        """Judge each child on its own samples, in float32 as the children differ so little."""
        count = self.settings.per_category(self.settings.fitness_samples, self.k)
        real = self.logits(self.real(count))
        seed = new_seed()  # One noise for all the children, or near-ties would be coin tosses.
        fitnesses = []
        for child, mutation in zip(offspring.children, offspring.mutations, strict=True):
            self.generator.load(child.weights)
            fakes = self.fakes(count, mutation.tau, seed)
            quality = f_temp(real, self.logits(fakes.embedded))
            fitnesses.append((quality.item(), fakes.token_nats.mean().item()))
        return fitnesses
