"""Drawing for several threads in one batch, which costs little more than drawing for one."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from catgan.models.decoding.choice import Drawn
from catgan.models.decoding.sampling import draw
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.generators.base import GeneratorNetwork


@dataclass(eq=False)
class _Request:
    categories: Tensor
    noise: Tensor
    temperature: float
    shared: tuple[tuple[int, ...], int, Truncation]
    """What a batch has in common: the prefix, the number of alternatives, the truncation."""
    drawn: Drawn | None = None


class RequestBatcher:
    """For one generator. The thread whose turn it is also draws for those that wait.

    Each sentence keeps its own noise and temperature, so company changes nothing but rounding.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self.waiting: list[_Request] = []

    def draw(
        self,
        generator: GeneratorNetwork,
        categories: Tensor,
        noise: Tensor,
        temperature: float,
        prefix: Sequence[int],
        alternatives: int,
        truncation: Truncation = NONE,
    ) -> Drawn:
        own = _Request(categories, noise, temperature, (tuple(prefix), alternatives, truncation))
        self.waiting.append(own)
        with self._turn:
            try:
                while own.drawn is None:
                    _serve(generator, [r for r in self.waiting if _joins(r, own)])
            finally:
                self.waiting.remove(own)
        return own.drawn


def _joins(request: _Request, own: _Request) -> bool:
    return request.drawn is None and request.shared == own.shared


@torch.inference_mode()
def _serve(generator: GeneratorNetwork, batch: list[_Request]) -> None:
    drawn = draw(
        generator,
        torch.cat([r.categories for r in batch]),
        torch.cat([r.noise for r in batch]),
        torch.cat([torch.full((len(r.noise),), r.temperature) for r in batch]),
        *batch[0].shared,
    )
    sizes = [len(r.noise) for r in batch]
    columns = (column.split(sizes) for column in vars(drawn).values())
    for request, *own in zip(batch, *columns, strict=True):
        request.drawn = Drawn(*own)
