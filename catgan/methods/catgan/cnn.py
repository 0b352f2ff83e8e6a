"""The paper's discriminator in training: a CNN, which judges each child on its own samples."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from catgan.device import fast_products
from catgan.methods.catgan import fitness
from catgan.methods.catgan.batches import CNNBatches
from catgan.methods.catgan.discriminator import RelativisticDiscriminator
from catgan.methods.catgan.generators import MemoryGenerator, without_padding
from catgan.methods.catgan.mutation import Mutation
from catgan.methods.catgan.population import Individual
from catgan.methods.catgan.settings import CatGANSettings, CNNEvolutionSettings
from catgan.methods.common.batches import new_seed


class CNNDiscriminator(RelativisticDiscriminator):
    settings: CNNEvolutionSettings

    def __init__(self, generator: MemoryGenerator, settings: CatGANSettings) -> None:
        evolution = settings.evolution
        self.batches = CNNBatches(
            generator.network, settings.discriminator, generator.task, evolution.straight_through
        )
        if evolution.warm_embedding:
            self.batches.check_embeddings("evolution")
        self.cnn = self.batches.cnn
        rate = evolution.discriminator_rate
        optimiser = torch.optim.Adam(self.cnn.parameters(), rate, fused=True)
        super().__init__(generator, self.cnn, optimiser, evolution, evolution.clip)
        if not settings.discriminator.told_category:
            self.mismatch_weight = 0.0
        self.batch = evolution.per_category(evolution.batch, self.k)
        self.tau = evolution.tau_start
        """The latest survivor's."""
        self._children_samples: list[Tensor] = []
        """What each child wrote when its fitness was last measured."""

    def start(self) -> None:
        if self.settings.warm_embedding:
            self.batches.warm_embedding()

    def fast(self) -> torch.autocast:
        """For gradients only. Fitness needs full precision, as the children differ so little."""
        return fast_products(self.generator.task.device, self.settings.bfloat16)

    def logits(self, batch: Tensor) -> Tensor:
        return self.batches.logits(batch)

    def held_out_scores(self) -> tuple[Tensor, Tensor]:
        with self.fast():
            return self.batches.held_out_scores(8 * self.batch, self.tau)

    def train_on_samples(self) -> float:
        self.batches.generator.eval()
        return self._step(self._fakes(self.batch, self.tau))

    def train_against(self, survivors: Sequence[Individual], taus: Sequence[float]) -> float:
        count, shares = math.ceil(self.batch / len(survivors)), []
        for survivor, tau in zip(survivors, taus, strict=True):
            self.generator.load(survivor.weights)
            shares.append(self._fakes(count, tau))
        self.tau = taus[0]
        return self._step(self.interleaved(shares))

    def _fakes(self, count: int, tau: float) -> Tensor:
        with self.fast():
            return self.batches.fakes(count, tau, new_seed()).embedded

    def _step(self, fakes: Tensor) -> float:
        self.cnn.train()
        real = self.cnn.embed(self.batches.real(len(fakes) // self.k))
        with self.fast():
            loss, total = self.losses(real, fakes)
        self.descend(total)
        return loss.item()

    @torch.no_grad()
    def fitnesses(
        self, parent: Individual, children: Sequence[Individual], mutations: Sequence[Mutation]
    ) -> list[tuple[float, float]]:
        count = self.settings.per_category(self.settings.fitness_samples, self.k)
        real = self.logits(self.cnn.embed(self.batches.real(count)))
        seed = new_seed()  # One noise for all the children, or near-ties would be coin tosses.
        fitnesses, self._children_samples = [], []
        for child, mutation in zip(children, mutations, strict=True):
            self.generator.load(child.weights)
            fakes = self.batches.fakes(count, mutation.tau, seed)
            f_temp = fitness.f_temp(real, self.logits(fakes.embedded))
            fitnesses.append((f_temp.item(), fitness.nll_div(fakes.token_nats).item()))
            self._children_samples.append(fakes.ids)
        return fitnesses

    def review(
        self,
        step: int,
        parent: Individual,
        children: Sequence[Individual],
        finalists: Sequence[int],
        winner: int,
    ) -> dict[str, Any]:
        samples = [without_padding(ids) for ids in self._children_samples]
        categories = self.batches.categories(len(samples[0]) // self.k)
        return {"sentences": self.generator.first_difference(samples, categories)}
