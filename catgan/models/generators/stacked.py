"""Several generators of one shape, run as one batch. It is how a GPU judges all the children."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from catgan.models.generators.relational_memory import RelationalGenerator


class _Caller(nn.Module):
    def __init__(self, generator: RelationalGenerator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, function: Callable[..., Any], *arguments: Tensor) -> Any:
        return function(self.generator, *arguments)


class StackedGenerators:
    """Writes like a generator, with an equal share of the rows for each row of `weights`."""

    def __init__(self, generator: RelationalGenerator, weights: Tensor) -> None:
        self.size, self.device, self.initial = len(weights), generator.device, generator.initial
        self.words, self.vocabulary_size = generator.words, generator.vocabulary_size
        self._caller = _Caller(generator)
        named = dict(self._caller.named_parameters())
        pieces = weights.split([weight.numel() for weight in named.values()], 1)
        self._weights = {
            name: piece.unflatten(1, weight.shape)
            for (name, weight), piece in zip(named.items(), pieces, strict=True)
        }

    def map(self, function: Callable[..., Any], *arguments: Tensor) -> Any:
        """`function(member, *its arguments)` for each member, along the first axis."""

        def call(weights: dict[str, Tensor], *own: Tensor) -> Any:
            return torch.func.functional_call(self._caller, weights, (function, *own))

        return torch.func.vmap(call)(self._weights, *arguments)

    def advance(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> tuple[Tensor, Tensor]:
        shares = (rows.unflatten(0, (self.size, -1)) for rows in (memory, tokens, categories))
        memory, logits = self.map(RelationalGenerator.advance, *shares)
        return memory.flatten(0, 1), logits.flatten(0, 1)
