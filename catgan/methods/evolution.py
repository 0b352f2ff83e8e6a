"""Hierarchical evolution's bookkeeping: the schedule, mutations, individuals and selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

_BETAS, _EPSILON = (0.9, 0.999), 1e-8


def schedule(progress: float, start: float, target: float) -> float:
    """f(n) = τ_tar^(n/N) when `start` is 1, as in the paper. `progress` is n/N."""
    return float(start * (target / start) ** progress)


class Individual(NamedTuple):
    """A generator and its Adam state, as flat tensors."""

    weights: Tensor
    mean: Tensor
    square: Tensor

    def stepped(self, gradient: Tensor, rate: float, step: int) -> "Individual":
        """The child that one Adam step makes, or one for each row of `gradient`."""
        mean = self.mean.lerp(gradient, 1 - _BETAS[0])
        square = gradient.square().lerp_(self.square, _BETAS[1])
        scale = (square / (1 - _BETAS[1] ** step)).sqrt_().add_(_EPSILON)
        size = -rate / (1 - _BETAS[0] ** step)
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


@dataclass(frozen=True)
class Child:
    """One mutation of one parent, and its fitness."""

    parent: int
    objective: str
    direction: int
    """-1, 0 or 1: the temperature f(n - 1), f(n) or f(n + 1) of Eq. 9."""
    tau: float
    f_temp: float
    nll_div: float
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
