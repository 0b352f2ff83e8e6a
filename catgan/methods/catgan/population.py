"""The generators that evolve, each with its own optimiser state."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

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
