"""CatGAN (Liu, Wang and Liang 2020): category-wise relativistic training, evolved hierarchically.

The equations are in `relativistic`, `relaxation` and `hierarchy`. The `compact` preset's
departures from the paper are named in `catgan_settings`.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from catgan.data.vocabulary import END, PAD
from catgan.methods import fluent
from catgan.methods.arena import Arena, new_seed
from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan_settings import (
    PRESETS,
    CatGANSettings,
    EvolutionSettings,
    FluentSettings,
)
from catgan.methods.evolution import Individual
from catgan.methods.hierarchy import Hierarchy, Mutation, Variation
from catgan.methods.mle import Likelihood, new_generator
from catgan.methods.relativistic import OBJECTIVES, cat_rs, discriminator_loss, quality
from catgan.methods.relaxation import Rollout, endings, neutral_about, roll_out
from catgan.methods.warm_up import WarmUp
from catgan.models.device import fast_products
from catgan.models.discriminator import Discriminator
from catgan.models.sampling import relax


class Environment:
    """The discriminator in training: what the generators evolve against."""

    def __init__(self, arena: Arena, settings: EvolutionSettings) -> None:
        self.arena, self.settings = arena, settings
        self.discriminator = arena.discriminator
        self.batch = settings.per_category(settings.batch, arena.k)
        rate = settings.discriminator_rate
        self.optimiser = torch.optim.Adam(self.discriminator.parameters(), rate, fused=True)
        self.parts: dict[str, torch.nn.Module | torch.optim.Optimizer] = {
            "discriminator": self.discriminator,
            "its optimiser": self.optimiser,
        }

    def start(self) -> None:
        if self.settings.warm_embedding:
            self.arena.warm_embedding()

    def fast(self) -> torch.autocast:
        """For gradients only. Fitness needs full precision, as the children differ so little."""
        return fast_products(self.arena.task.device, self.settings.bfloat16)

    def fakes(self, count: int, tau: float) -> Tensor:
        with self.fast():
            return self.arena.fakes(count, tau, new_seed()).embedded

    def step(self, fakes: Tensor) -> float:
        """One step on Eq. 1, against a fresh real batch as large as `fakes`."""
        arena, s = self.arena, self.settings
        self.discriminator.train()
        count = len(fakes) // arena.k
        embedded = self.discriminator.embed(arena.real(count))
        with self.fast():
            real = arena.logits(embedded)
            loss = total = discriminator_loss(real, arena.logits(fakes))
            if s.mismatch_weight and arena.k > 1 and self.discriminator.settings.told_category:
                others = embedded.roll(count * int(torch.randint(1, arena.k, ())), 0)
                total = loss + s.mismatch_weight * discriminator_loss(real, arena.logits(others))
        self.optimiser.zero_grad()
        total.backward()
        clip_grad_norm_(self.discriminator.parameters(), s.clip)
        self.optimiser.step()
        return loss.item()

    def accuracy(self, tau: float) -> float:
        with self.fast():
            return self.arena.accuracy(8 * self.batch, tau)

    def warm_up_step(self) -> float:
        self.arena.generator.eval()
        return self.step(self.fakes(self.batch, self.settings.tau_start))

    def warm_up_accuracy(self) -> float:
        return self.accuracy(self.settings.tau_start)


class Evolution(Hierarchy):
    """Children learn through Eq. 8's soft tokens, and are judged on sentences of their own."""

    settings: EvolutionSettings

    def __init__(self, environment: Environment, settings: CatGANSettings) -> None:
        self.environment, self.arena = environment, environment.arena
        arena, self.discriminator = self.arena, self.arena.discriminator
        super().__init__(arena.generator, arena.task, settings.evolution, settings.check_samples)
        self.parts = {**environment.parts, "population": self.population}
        self.endings = torch.tensor(endings(arena.task.vocabulary), device=arena.task.device)

    def start(self) -> None:
        if not self.settings.discriminator_warm_up:
            self.environment.start()
        super().start()

    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        s, arena = self.settings, self.arena
        self.discriminator.eval()
        categories = arena.categories(self.environment.batch)
        ids = arena.real(self.environment.batch)
        with torch.no_grad(), self.environment.fast():
            real = arena.logits(self.discriminator.embed(ids))
            rollout = roll_out(self.generator, categories, arena.max_length, new_seed())
        anchor: Tensor | float = 0.0
        if s.likelihood_weight:
            with self.environment.fast():
                nll = self.generator.summed_nll(ids, categories) / (ids >= END).sum()
            anchor = self.gradient(s.likelihood_weight * (arena.k + 1) * nll)
        with self.environment.fast():
            logits = self.generator.logits(self.generator.memories(rollout.ids, categories))
        return Variation(logits, self.pulls(real, rollout, mutations), anchor)

    def pulls(
        self, real: Tensor, rollout: Rollout, mutations: Sequence[Mutation]
    ) -> Iterator[tuple[Tensor, float]]:
        hard = self.settings.straight_through
        order = torch.randperm(len(rollout.ids))
        soft = {tau: relax(rollout.perturbed, tau) for tau in {tau for _, _, tau in mutations}}
        found: dict[str, tuple[Tensor, float]] = {}
        for objective, _, tau in mutations:
            # Hard tokens are the same at every τ, so one pass of the discriminator serves all.
            if not hard or objective not in found:
                read = None if hard else soft[tau]
                found = {objective: self.pull(objective, real, rollout.ids, read, order)}
            by_soft, loss = found[objective]
            pull = soft[tau] * by_soft
            pull.addcmul_(soft[tau], pull.sum(1, keepdim=True), value=-1)  # through the softmax
            yield pull.mul_(tau), loss

    def pull(
        self,
        objective: str,
        real: Tensor,
        ids: Tensor,
        soft: Tensor | None,
        order: Tensor | None = None,
    ) -> tuple[Tensor, float]:
        """The objective's gradient with respect to each token's row of Eq. 8, and its value."""
        function = partial(cat_rs, order=order) if objective == "CatRS" else OBJECTIVES[objective]
        with torch.no_grad(), self.environment.fast():
            embedded = self.discriminator.embed(ids, soft)
        with self.environment.fast():
            loss = function(real, self.arena.logits(embedded.requires_grad_()))
        (by_embedded,) = torch.autograd.grad(loss, embedded)
        with torch.no_grad(), self.environment.fast():
            pull = by_embedded[ids != PAD] @ self.discriminator.words.weight.T
        if self.settings.neutral_endings:
            pull = neutral_about(self.endings, pull, ids[ids != PAD])
        return pull.float(), loss.item()

    @torch.no_grad()
    def judge(
        self, children: Sequence[Individual], mutations: Sequence[Mutation]
    ) -> list[tuple[float, float]]:
        arena, taus = self.arena, [tau for _, _, tau in mutations]
        count = self.settings.per_category(self.settings.fitness_samples, arena.k)
        real = arena.logits(self.discriminator.embed(arena.real(count)))
        seed = new_seed()  # One noise for all the children, or near-ties would be coin tosses.
        if self.batched:
            fakes = arena.fakes_by(self.brood(children), count, taus, seed)
            embedded, nll_div = zip(*fakes, strict=True)
            categories = arena.categories(count).repeat(len(children))
            logits = arena.logits(torch.cat(embedded), categories).view(len(children), *real.shape)
            f_temp = torch.func.vmap(partial(quality, real))(logits)
            return list(zip(f_temp.tolist(), torch.stack(nll_div).tolist(), strict=True))
        return [self.fitness(*each, real, seed) for each in zip(children, taus, strict=True)]

    @torch.no_grad()
    def fitness(
        self, child: Individual, tau: float, real: Tensor, seed: int
    ) -> tuple[float, float]:
        """F_temp (Eq. 13) and NLL_div (Eq. 12), from one sampling pass."""
        self.become(child)
        fakes = self.arena.fakes(real.shape[1], tau, seed)
        return quality(real, self.arena.logits(fakes.embedded)).item(), fakes.nll_div.item()

    def train_discriminator(self, taus: Sequence[float]) -> float:
        count, shares = math.ceil(self.environment.batch / len(taus)), []
        for survivor, tau in zip(self.population.parents(), taus, strict=True):
            self.become(survivor)
            shares.append(self.environment.fakes(count, tau).unflatten(0, (self.arena.k, count)))
        return self.environment.step(torch.cat(shares, 1).flatten(0, 1))

    def discriminator_accuracy(self) -> float:
        return self.environment.accuracy(self.tau)


def plan(task: Task, settings: CatGANSettings | FluentSettings) -> Plan:
    if isinstance(settings, FluentSettings):
        return fluent.plan(task, settings)
    generator = new_generator(task, settings)
    sizes = (len(task.vocabulary), len(task.corpus.categories))
    discriminator = Discriminator(settings.discriminator, *sizes).to(task.device)
    s = settings.evolution
    environment = Environment(Arena(generator, discriminator, task, s.straight_through), s)
    if s.warm_embedding:
        environment.arena.check_embeddings("evolution")
    pretraining = Likelihood(generator, task, settings)
    return Plan(generator, [pretraining, WarmUp(environment), Evolution(environment, settings)])


METHOD = Method(PRESETS, plan)
