"""The trained part of a discriminator that reads: a linear layer on a frozen reader's features."""

import torch
from torch import Tensor, nn


class Standardising(nn.Module):
    """A module that stores each feature's mean and spread in real text, to standardise by."""

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def standardise(self, features: Tensor) -> None:
        """Take the mean and the spread from these features."""
        self.mean.copy_(features.mean(0))
        self.scale.copy_(features.std(0).nan_to_num().clamp(min=1e-3))


class Probe(Standardising):
    def __init__(self, size: int, categories: int) -> None:
        super().__init__(size)
        self.shared = nn.Parameter(torch.zeros(size))
        self.categories = nn.Parameter(torch.zeros(categories, size))

    def directions(self, categories: Tensor) -> Tensor:
        """The gradient of each logit with respect to the features."""
        return (self.shared + self.categories[categories]) / self.scale

    def forward(self, features: Tensor, categories: Tensor) -> Tensor:
        """Logits of being real text of each row's category."""
        return ((features - self.mean) * self.directions(categories)).sum(1)
