"""CatGAN's iteration (the paper's Fig. 1a), and its generator, discriminator and gradient."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import torch

from catgan.methods import mle
from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan.cnn import CNNDiscriminator
from catgan.methods.catgan.discriminator import RelativisticDiscriminator
from catgan.methods.catgan.evolution import (
    MOMENTUM,
    Child,
    Individual,
    Mutation,
    Offspring,
    Population,
    f_obj,
    mutations_at,
    schedule,
    select,
)
from catgan.methods.catgan.generators import EvolvingGenerator, SpellingGenerator
from catgan.methods.catgan.gradients import (
    Gradient,
    GumbelThroughCNN,
    GumbelThroughReader,
    ScoreFunction,
)
from catgan.methods.catgan.probe import ProbeDiscriminator
from catgan.methods.catgan.settings import PAPER, CatGANSettings, ReaderCatGANSettings
from catgan.methods.common.adversarial import AdversarialPhase, WarmUp
from catgan.methods.common.supervised import one_cycle


class CatGAN(AdversarialPhase):
    """Hierarchical evolution: variation, two stages of selection, then the discriminator's turn."""

    name = "evolution"
    logs_steps = True
    discriminator: RelativisticDiscriminator

    def __init__(
        self,
        discriminator: RelativisticDiscriminator,
        gradient: Gradient,
        momentum: float = MOMENTUM,
        random_survivor: bool = False,
    ) -> None:
        generator, settings = discriminator.generator, discriminator.settings
        super().__init__(generator.likelihood, discriminator, settings.iterations, settings.checks)
        self.evolving, self.gradient, self.settings = generator, gradient, settings
        self.generator = generator.network
        """Between steps it holds the weights of the fittest parent."""
        self.momentum, self.random_survivor = momentum, random_survivor
        size = len(generator.flat_weights())
        self.population = Population(settings.parents, size).to(generator.task.device)
        self.parts = {**discriminator.parts, "population": self.population, **gradient.parts}
        if discriminator.stored_with_model:
            self.stored_discriminator = discriminator.network

    def start(self) -> None:
        super().start()
        self.population.members[:, 0] = self.evolving.flat_weights()
        self.gradient.start()
        self.discriminator.start_evolution()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        settings, discriminator = self.settings, self.discriminator
        children, losses, selection = self._evolve(step, progress)
        survivors, parents = selection["survivors"], self.population.parents()
        taus = [children[index].tau for index in survivors]
        discriminator_losses = [
            discriminator.train_against(parents, taus) for _ in range(settings.discriminator_steps)
        ]
        if not math.isfinite(sum(discriminator_losses)):
            raise FloatingPointError("the discriminator's loss is not finite")
        self.evolving.load(parents[0].weights)
        return {
            "loss": losses[survivors[0]],
            "discriminator_loss": sum(discriminator_losses) / len(discriminator_losses),
            "scheduled_tau": schedule(progress, settings.tau_start, settings.tau_target),
            "children": [asdict(child) for child in children],
            **selection,
        }

    def _evolve(
        self, step: int, progress: float
    ) -> tuple[list[Child], Sequence[float], dict[str, Any]]:
        """Replace the parents. Returns their children, each one's loss, and who was selected."""
        settings, parents = self.settings, self.population.parents()
        mutations = self.mutations(step, progress)
        rate = settings.generator_rate * (one_cycle(progress) if settings.one_cycle else 1)
        born = [pair for parent in parents for pair in self.vary(parent, mutations, rate, step)]
        individuals, losses = zip(*born, strict=True)
        offspring = Offspring(parents[0], individuals, mutations * len(parents))

        children = []
        for index, (f_temp, nll_div) in enumerate(self.discriminator.fitnesses(offspring)):
            fitness = f_obj(f_temp, nll_div, settings.diversity_weight)
            if not math.isfinite(losses[index] + fitness):
                raise FloatingPointError("a child's loss or fitness is not finite")
            parent, mutation = divmod(index, len(mutations))
            children.append(Child(parent, *mutations[mutation], f_temp, nll_div, fitness))

        finalists, survivors = select(children, len(parents))
        review = self.discriminator.review(step, offspring, finalists, survivors[0])
        if self.random_survivor:
            survivors = torch.randperm(len(children))[: len(parents)].tolist()
        self.population.replace([individuals[index] for index in survivors])
        return children, losses, {"first_stage": finalists, "survivors": survivors, **review}

    def mutations(self, step: int, progress: float) -> list[Mutation]:
        """The objective and τ of each child that a parent has in this iteration."""
        return mutations_at(progress, self.settings)

    def vary(
        self, parent: Individual, mutations: Sequence[Mutation], rate: float, step: int
    ) -> Iterator[tuple[Individual, float]]:
        """For each mutation, the child that one step of Adam makes of the parent, and its loss."""
        self.evolving.load(parent.weights)
        output, gradients, shared = self.gradient.variation(mutations)
        for grad_output, loss in gradients:
            gradient = self.evolving.flat_gradient(output, grad_output)
            gradient += shared
            gradient *= (self.settings.clip / (gradient.norm(dim=-1) + 1e-6)).clamp(max=1)
            yield parent.stepped(gradient, rate, step, self.momentum), loss


def _against_cnn(task: Task, settings: CatGANSettings) -> Plan:
    generator = EvolvingGenerator(mle.pretraining(task, settings))
    discriminator = CNNDiscriminator(generator, settings.discriminator, settings.evolution)
    evolution = CatGAN(discriminator, GumbelThroughCNN(discriminator))
    return Plan(generator.network, [generator.likelihood, WarmUp(discriminator), evolution])


def _against_probe(task: Task, settings: ReaderCatGANSettings) -> Plan:
    generator = SpellingGenerator(mle.pretraining(task, settings))
    discriminator = ProbeDiscriminator(generator, settings.evolution)
    gradient = {"gumbel": GumbelThroughReader, "score": ScoreFunction}[settings.evolution.gradient]
    # With momentum, most of a child's step would be inherited, and children would hardly differ.
    evolution = CatGAN(
        discriminator,
        gradient(discriminator),
        momentum=0.0,
        random_survivor=settings.evolution.random_survivor,
    )
    evolution.time_share = 2.0
    phases = [generator.likelihood, WarmUp(discriminator, time_share=0.3), evolution]
    return Plan(generator.network, phases, facts={"reader": asdict(discriminator.reader.identity)})


def plan(task: Task, settings: CatGANSettings | ReaderCatGANSettings) -> Plan:
    if isinstance(settings, CatGANSettings):
        return _against_cnn(task, settings)
    return _against_probe(task, settings)


METHOD = Method(
    "relational-memory",
    {"compact": CatGANSettings(), "paper": PAPER, "reader": ReaderCatGANSettings()},
    plan,
)
