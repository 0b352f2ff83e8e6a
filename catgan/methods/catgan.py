"""CatGAN (Liu, Wang and Liang 2020): category-wise relativistic training, evolved hierarchically.

The equations are in `relativistic`, `relaxation` and `evolution`. The `compact` preset's
departures from the paper are named in `catgan_settings`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters

from catgan.data.vocabulary import END, PAD
from catgan.errors import CatGANError
from catgan.methods.arena import Arena
from catgan.methods.base import Check, Method, Phase, Plan, Task
from catgan.methods.catgan_settings import PRESETS, CatGANSettings, EvolutionSettings
from catgan.methods.evolution import Child, Individual, Population, schedule, select
from catgan.methods.mle import Likelihood, new_generator
from catgan.methods.monitor import check_generator
from catgan.methods.relativistic import OBJECTIVES, discriminator_loss, quality
from catgan.methods.relaxation import differentiable, endings, neutral_about, roll_out
from catgan.models.device import fast_products
from catgan.models.discriminator import Discriminator
from catgan.models.sampling import relax
from catgan.seeds import derive

Mutation = tuple[str, int, float]
"""Objective, direction and τ."""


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
            self.discriminator.words.load_state_dict(self.arena.generator.words.state_dict())

    def fast(self) -> torch.autocast:
        """For gradients only. Fitness needs full precision, as the children differ so little."""
        return fast_products(self.arena.task.device, self.settings.bfloat16)

    def fakes(self, count: int, tau: float) -> Tensor:
        with self.fast():
            return self.arena.fakes(count, tau, _new_seed()).embedded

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

    @torch.no_grad()
    def accuracy(self, tau: float) -> float:
        """How often a held-out sentence looks more real than a sample of its category."""
        arena = self.arena
        self.discriminator.eval()
        count = 8 * self.batch
        real = arena.logits(self.discriminator.embed(arena.real(count, held_out=True))).mean(2)
        fake = arena.logits(self.fakes(count, tau)).mean(2)
        return (real[:, :, None] > fake[:, None, :]).float().mean().item()


class WarmUp(Phase):
    """The discriminator learns against the pre-trained generator, which stays as it is."""

    name = "discriminator"
    time_share = 0.1
    keeps = "nothing"

    def __init__(self, environment: Environment) -> None:
        self.environment, self.parts = environment, environment.parts
        self.steps = self.check_every = environment.settings.discriminator_warm_up

    def start(self) -> None:
        self.environment.start()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        environment = self.environment
        environment.arena.generator.eval()
        fakes = environment.fakes(environment.batch, environment.settings.tau_start)
        return {"loss": environment.step(fakes)}

    def check(self) -> Check:
        return Check(
            {"discriminator": self.environment.accuracy(self.environment.settings.tau_start)}
        )


class Evolution(Phase):
    """Variation, two-stage selection, then the discriminator's turn (the paper's Fig. 1a)."""

    name = "evolution"
    time_share = 0.6
    keeps = "healthy"
    logs_steps = True

    def __init__(self, environment: Environment, settings: CatGANSettings) -> None:
        self.environment, self.arena = environment, environment.arena
        self.settings, self.check_samples = settings.evolution, settings.check_samples
        self.generator, self.discriminator = self.arena.generator, self.arena.discriminator
        self.steps = self.settings.iterations
        self.check_every = math.ceil(self.steps / self.settings.checks)
        self.weights = list(self.generator.parameters())
        size = sum(weight.numel() for weight in self.weights)
        self.population = Population(self.settings.parents, size).to(self.generator.device)
        self.parts = {**environment.parts, "population": self.population}
        self.tau = self.settings.tau_start
        self.endings = torch.tensor(
            endings(self.arena.task.vocabulary), device=self.generator.device
        )

    def start(self) -> None:
        if not self.settings.discriminator_warm_up:
            self.environment.start()
        self.population.members[:, 0] = parameters_to_vector(self.weights).detach()

    def mutations(self, progress: float) -> list[Mutation]:
        """Eq. 9 × Eq. 10."""
        s = self.settings
        stride = s.tau_stride / s.iterations
        return [
            (name, direction, schedule(progress + direction * stride, s.tau_start, s.tau_target))
            for name in (OBJECTIVES if s.objective_mutation else ["CatRa"])
            for direction in ((-1, 0, 1) if s.temperature_mutation else (0,))
        ]

    def step(self, step: int, progress: float) -> dict[str, Any]:
        s = self.settings
        self.generator.eval()
        self.discriminator.eval()
        mutations = self.mutations(progress)
        count = s.per_category(s.fitness_samples, self.arena.k)
        with torch.no_grad():
            real = self.arena.logits(self.discriminator.embed(self.arena.real(count)))
        seed = _new_seed()  # One noise for all the children, or near-ties would be coin tosses.
        children, individuals, losses = [], [], []
        for index, parent in enumerate(self.population.parents()):
            offspring = list(self.vary(parent, mutations, step))
            for mutation, (individual, loss) in zip(mutations, offspring, strict=True):
                f_temp, nll_div = self.fitness(individual, mutation[2], real, seed)
                f_obj = f_temp + s.diversity_weight * nll_div  # Eq. 14
                if not math.isfinite(loss + f_obj):
                    raise FloatingPointError("a child's loss or fitness is not finite")
                children.append(Child(index, *mutation, f_temp, nll_div, f_obj))
                individuals.append(individual)
                losses.append(loss)
        first, survivors = select(children, s.parents)
        self.population.replace([individuals[i] for i in survivors])
        taus = [children[i].tau for i in survivors]
        discriminator = [self.train_discriminator(taus) for _ in range(s.discriminator_steps)]
        if not math.isfinite(sum(discriminator)):
            raise FloatingPointError("the discriminator's loss is not finite")
        self.become(individuals[survivors[0]])
        self.tau = taus[0]
        return {
            "loss": losses[survivors[0]],
            "discriminator_loss": sum(discriminator) / len(discriminator),
            "scheduled_tau": schedule(progress, s.tau_start, s.tau_target),
            "children": [asdict(child) for child in children],
            "first_stage": first,
            "survivors": survivors,
        }

    def become(self, individual: Individual) -> None:
        vector_to_parameters(individual.weights.clone(), self.weights)

    def vary(
        self, parent: Individual, mutations: Sequence[Mutation], step: int
    ) -> Iterator[tuple[Individual, float]]:
        """Each child and its loss. They share the parent's rollout and one real batch."""
        s, arena = self.settings, self.arena
        self.become(parent)
        categories = arena.categories(self.environment.batch)
        ids = arena.real(self.environment.batch)
        with torch.no_grad(), self.environment.fast():
            real = arena.logits(self.discriminator.embed(ids))
            rollout = roll_out(self.generator, categories, arena.max_length, _new_seed())
        anchor = torch.zeros_like(parent.weights)
        if s.likelihood_weight:
            with self.environment.fast():
                nll = self.generator.summed_nll(ids, categories) / (ids >= END).sum()
            anchor = self.gradient(s.likelihood_weight * (arena.k + 1) * nll)
        with self.environment.fast():
            perturbed = differentiable(self.generator, rollout, categories)
        soft = {tau: relax(perturbed, tau) for tau in {tau for _, _, tau in mutations}}
        pulls: dict[str, tuple[Tensor, float]] = {}
        for objective, _, tau in mutations:
            # Hard tokens are the same at every τ, so one pass of the discriminator serves all.
            if not s.straight_through or objective not in pulls:
                read = None if s.straight_through else soft[tau].detach()
                pulls[objective] = self.pull(objective, real, rollout.ids, read)
            pull, loss = pulls[objective]
            gradient = self.gradient(soft[tau], pull).add_(anchor)
            gradient *= (s.clip / (gradient.norm() + 1e-6)).clamp(max=1)
            yield parent.stepped(gradient, s.generator_rate, step), loss

    def pull(
        self, objective: str, real: Tensor, ids: Tensor, soft: Tensor | None
    ) -> tuple[Tensor, float]:
        """The objective's gradient with respect to each token's row of Eq. 8, and its value."""
        with self.environment.fast():
            embedded = self.discriminator.embed(ids, soft)
            loss = OBJECTIVES[objective](real, self.arena.logits(embedded))
        (by_embedded,) = torch.autograd.grad(loss, embedded)
        with torch.no_grad(), self.environment.fast():
            pull = by_embedded[ids != PAD] @ self.discriminator.words.weight.T
        if self.settings.neutral_endings:
            pull = neutral_about(self.endings, pull, ids[ids != PAD])
        return pull.float(), loss.item()

    def gradient(self, output: Tensor, pull: Tensor | None = None) -> Tensor:
        gradients = torch.autograd.grad(output, self.weights, pull, retain_graph=True)
        return parameters_to_vector(gradients)

    @torch.no_grad()
    def fitness(
        self, child: Individual, tau: float, real: Tensor, seed: int
    ) -> tuple[float, float]:
        """F_temp (Eq. 13) and NLL_div (Eq. 12), from one sampling pass."""
        self.become(child)
        fakes = self.arena.fakes(real.shape[1], tau, seed)
        return quality(real, self.arena.logits(fakes.embedded)).item(), fakes.nll_div.item()

    def train_discriminator(self, taus: Sequence[float]) -> float:
        """One step against a batch that the survivors write in equal shares."""
        count, shares = math.ceil(self.environment.batch / len(taus)), []
        for survivor, tau in zip(self.population.parents(), taus, strict=True):
            self.become(survivor)
            shares.append(self.environment.fakes(count, tau).unflatten(0, (self.arena.k, count)))
        return self.environment.step(torch.cat(shares, 1).flatten(0, 1))

    def check(self) -> Check:
        check = check_generator(self.generator, self.arena.task, self.check_samples)
        check.figures["discriminator"] = self.environment.accuracy(self.tau)
        return check


def _new_seed() -> int:
    return derive(int(torch.randint(2**62, ())))


def plan(task: Task, settings: CatGANSettings) -> Plan:
    generator = new_generator(task, settings)
    sizes = (len(task.vocabulary), len(task.corpus.categories))
    discriminator = Discriminator(settings.discriminator, *sizes).to(task.device)
    s = settings.evolution
    if s.warm_embedding and discriminator.words.embedding_dim != settings.generator.embedding:
        raise CatGANError(
            "evolution.warm_embedding needs both networks to have one embedding size: "
            "generator.embedding = discriminator.representations × representation_size."
        )
    environment = Environment(Arena(generator, discriminator, task, s.straight_through), s)
    pretraining = Likelihood(generator, task, settings)
    return Plan(generator, [pretraining, WarmUp(environment), Evolution(environment, settings)])


METHOD = Method(PRESETS, plan)
