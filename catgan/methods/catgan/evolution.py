"""One iteration of hierarchical evolution (the paper's Fig. 1a), whatever the discriminator."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from catgan.methods.base import Phase, Task
from catgan.methods.catgan import fitness, mutation
from catgan.methods.catgan.mutation import Mutation, schedule
from catgan.methods.catgan.population import MOMENTUM, Individual, Population
from catgan.methods.catgan.selection import Child, select
from catgan.methods.catgan.settings import HierarchySettings
from catgan.methods.common.adversarial import Contest
from catgan.methods.common.supervised import one_cycle
from catgan.models.generators.relational_memory import RelationalGenerator
from catgan.models.generators.stacked import StackedGenerators


class Variation(NamedTuple):
    """What one parent's children share: a single forward pass."""

    logits: Tensor
    """The generator's output on its own rollout, or the input of an output layer that is frozen."""
    grad_logits: Iterator[tuple[Tensor, float]]
    """For each mutation, its loss's gradient with respect to `logits`, and the loss."""
    anchor: Tensor | float = 0.0
    """A gradient with respect to the weights, added to every child's."""


class Evolution(Phase):
    """Variation, two-stage selection, then the discriminator's turn, for any generator."""

    name = "evolution"
    logs_steps = True
    batched = False
    """Whether all the children's gradients are taken at once."""
    momentum = MOMENTUM

    def __init__(self, weights: list[nn.Parameter], settings: HierarchySettings) -> None:
        self.weights, self.settings = weights, settings
        size = sum(weight.numel() for weight in weights)
        self.population = Population(settings.parents, size).to(weights[0].device)
        self.tau, self.rate = settings.tau_start, settings.generator_rate

    @abstractmethod
    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        """Roll the generator out, as the parent, and score that for every mutation."""

    @abstractmethod
    def fitnesses(
        self, children: Sequence[Individual], mutations: Sequence[Mutation]
    ) -> list[tuple[float, float]]:
        """Each child's F_temp (Eq. 13) and NLL_div (Eq. 12), all on the same noise."""

    @abstractmethod
    def train_discriminator(self, taus: Sequence[float]) -> float:
        """One step against a batch that the survivors write in equal shares."""

    def start(self) -> None:
        self.population.members[:, 0] = parameters_to_vector(self.weights).detach()

    def mutations(self, progress: float) -> list[Mutation]:
        return mutation.mutations(self.settings, progress)

    def step(self, step: int, progress: float) -> dict[str, Any]:
        s = self.settings
        self.rate = s.generator_rate * (one_cycle(progress) if s.one_cycle else 1)
        mutations = self.mutations(progress)
        parents = self.population.parents()
        offspring = [child for parent in parents for child in self.vary(parent, mutations, step)]
        individuals, losses = zip(*offspring, strict=True)
        children = []
        for index, (f_temp, nll_div) in enumerate(
            self.fitnesses(individuals, mutations * s.parents)
        ):
            f_obj = fitness.f_obj(f_temp, nll_div, s.diversity_weight)
            if not math.isfinite(losses[index] + f_obj):
                raise FloatingPointError("a child's loss or fitness is not finite")
            parent, place = divmod(index, len(mutations))
            children.append(Child(parent, *mutations[place], f_temp, nll_div, f_obj))
        first, survivors, remarks = self.selected(children, individuals, step)
        self.population.replace([individuals[i] for i in survivors])
        del offspring, individuals, parents
        taus = [children[i].tau for i in survivors]
        discriminator = [self.train_discriminator(taus) for _ in range(s.discriminator_steps)]
        if not math.isfinite(sum(discriminator)):
            raise FloatingPointError("the discriminator's loss is not finite")
        self.become(self.population.parents()[0])
        self.tau = taus[0]
        return {
            "loss": losses[survivors[0]],
            "discriminator_loss": sum(discriminator) / len(discriminator),
            "scheduled_tau": schedule(progress, s.tau_start, s.tau_target),
            "children": [asdict(child) for child in children],
            "first_stage": first,
            "survivors": survivors,
            **remarks,
        }

    def selected(
        self, children: Sequence[Child], individuals: Sequence[Individual], step: int
    ) -> tuple[list[int], list[int], dict[str, Any]]:
        """Those that pass each stage, and anything else for the log."""
        return *select(children, self.settings.parents), {}

    def become(self, individual: Individual) -> None:
        self.take(individual.weights)

    def take(self, flat: Tensor) -> None:
        pieces = flat.split([weight.numel() for weight in self.weights])
        for weight, piece in zip(self.weights, pieces, strict=True):
            weight.data.copy_(piece.view_as(weight))

    def vary(
        self, parent: Individual, mutations: Sequence[Mutation], step: int
    ) -> Iterator[tuple[Individual, float]]:
        """Each child and its loss."""
        self.become(parent)
        logits, grad_logits, anchor = self.variation(mutations)

        def stepped(gradient: Tensor) -> Individual:
            gradient += anchor
            norm = gradient.norm(dim=-1, keepdim=True)
            gradient *= (self.settings.clip / (norm + 1e-6)).clamp(max=1)
            return parent.stepped(gradient, self.rate, step, self.momentum)

        if not self.batched:
            for grad, loss in grad_logits:
                yield stepped(self.gradient(logits, grad)), loss
            return
        together, losses = zip(*grad_logits, strict=True)
        gradients = torch.func.vmap(partial(self.gradient, logits))(torch.stack(together))
        yield from zip(map(Individual, *stepped(gradients)), losses, strict=True)

    def gradient(self, output: Tensor, grad_output: Tensor | None = None) -> Tensor:
        grad_output = None if grad_output is None else grad_output.to(output.dtype)
        gradients = torch.autograd.grad(output, self.weights, grad_output, retain_graph=True)
        return torch.cat([gradient.flatten() for gradient in gradients])


class HierarchicalEvolution(Evolution, Contest):
    """Of the relational memory."""

    generator: RelationalGenerator

    def __init__(
        self,
        generator: RelationalGenerator,
        task: Task,
        settings: HierarchySettings,
        check_samples: int,
    ) -> None:
        Contest.__init__(self, generator, task, settings.iterations, settings.checks, check_samples)
        Evolution.__init__(self, list(generator.parameters()), settings)
        # On a CPU, one child at a time stays in the cache and can drop its finished sentences.
        self.batched = generator.device.type != "cpu"

    def step(self, step: int, progress: float) -> dict[str, Any]:
        self.generator.eval()
        return super().step(step, progress)

    def stacked(self, children: Sequence[Individual]) -> StackedGenerators:
        return StackedGenerators(self.generator, torch.stack([child.weights for child in children]))
