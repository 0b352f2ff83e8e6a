"""The parts of hierarchical evolution: mutation (Eq. 9-10), fitness (Eq. 12-14) and selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from catgan.methods.catgan.losses import OBJECTIVES, relative
from catgan.methods.catgan.settings import EvolutionSettings

MOMENTUM, _DECAY, _EPSILON = 0.9, 0.999, 1e-8


class Individual(NamedTuple):
    """A generator and its Adam state, as flat tensors."""

    weights: Tensor
    mean: Tensor
    square: Tensor

    def stepped(
        self, gradient: Tensor, rate: float, step: int, momentum: float = MOMENTUM
    ) -> "Individual":
        """The child that one Adam step makes. `step` is counted from 1."""
        mean = self.mean.lerp(gradient, 1 - momentum)
        square = gradient.square().lerp_(self.square, _DECAY)
        scale = (square / (1 - _DECAY**step)).sqrt_().add_(_EPSILON)
        size = -rate / (1 - momentum**step)
        weights = torch.addcdiv(self.weights, mean, scale, value=size, out=scale)
        return Individual(weights, mean, square)


class Population(nn.Module):
    """The parents, fittest first, held as a buffer so that a run can save them."""

    members: Tensor

    def __init__(self, size: int, parameters: int) -> None:
        super().__init__()
        self.register_buffer("members", torch.zeros(size, len(Individual._fields), parameters))

    def parents(self) -> list[Individual]:
        return [Individual(*member) for member in self.members]

    def replace(self, parents: Sequence[Individual]) -> None:
        """`parents` must not be views of the present ones."""
        for member, parent in zip(self.members, parents, strict=True):
            torch.stack(parent, out=member)


class Mutation(NamedTuple):
    objective: str
    direction: int
    """-1, 0 or 1: the temperature f(n - 1), f(n) or f(n + 1) of Eq. 9."""
    tau: float


def schedule(progress: float, start: float, target: float) -> float:
    """f(n) = τ_tar^(n/N) when `start` is 1, as in the paper. `progress` is n/N."""
    return float(start * (target / start) ** progress)


def mutations_at(progress: float, settings: EvolutionSettings) -> list[Mutation]:
    """Each objective of Eq. 10 at each of Eq. 9's temperatures."""
    stride = settings.tau_stride / settings.iterations
    start, target = settings.tau_start, settings.tau_target
    return [
        Mutation(objective, direction, schedule(progress + direction * stride, start, target))
        for objective in (OBJECTIVES if settings.objective_mutation else ["CatRa"])
        for direction in ((-1, 0, 1) if settings.temperature_mutation else (0,))
    ]


class Offspring(NamedTuple):
    """An iteration's children, the mutation that made each, and the fittest of their parents."""

    parent: Individual
    children: Sequence[Individual]
    mutations: Sequence[Mutation]


def f_temp(real: Tensor, fake: Tensor) -> Tensor:
    """Eq. 13: the mean of D̄ over generated sentences, each against its own category."""
    return relative(fake.mean(2), real.mean(2)).sigmoid().mean()


def f_obj(f_temp: float, nll_div: float, diversity_weight: float) -> float:
    """Eq. 14."""
    return f_temp + diversity_weight * nll_div


@dataclass(frozen=True)
class Child:
    """One mutation of one parent, and its fitness."""

    parent: int
    objective: str
    direction: int
    tau: float
    f_temp: float
    nll_div: float
    """Eq. 12: the mean of -log p over the tokens that the child wrote."""
    f_obj: float


def select(children: Sequence[Child], parents: int) -> tuple[list[int], list[int]]:
    """The indices that survive each stage; the second stage's are in order of fitness.

    Among one parent's children of one objective the largest F_temp survives, and a tie goes to
    the scheduled temperature. Among those, the `parents` largest F_obj survive.
    """
    families: dict[tuple[int, str], list[int]] = {}
    for index, child in enumerate(children):
        families.setdefault((child.parent, child.objective), []).append(index)
    first = [
        max(family, key=lambda i: (children[i].f_temp, children[i].direction == 0))
        for family in families.values()
    ]
    return first, sorted(first, key=lambda i: -children[i].f_obj)[:parents]
