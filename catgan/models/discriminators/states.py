"""Shen et al.'s discriminator, a CNN over a decoder's states. Each style has one."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.models.rewriters.autoencoder import Autoencoder


class StateCritic(nn.Module):
    def __init__(self, size: int, widest: int, filters: int) -> None:
        super().__init__()
        self.filters = nn.ModuleList(nn.Linear(w * size, filters) for w in range(1, widest + 1))
        self.output = nn.Linear(widest * filters, 1)

    def forward(self, states: Tensor) -> Tensor:
        states = F.pad(states, (0, 0, 0, max(0, len(self.filters) - states.shape[1])))
        pooled = [
            layer(states.unfold(1, width, 1).transpose(2, 3).flatten(2)).amax(1)
            for width, layer in enumerate(self.filters, 1)
        ]
        return self.output(F.leaky_relu(torch.cat(pooled, 1)))[:, 0]


def state_critics(
    network: Autoencoder, through_output: bool, widest: int, filters: int
) -> nn.ModuleList:
    """A discriminator for each of the two styles, to read `network.critic_input`."""
    size = network.words.embedding_dim if through_output else network.size
    return nn.ModuleList(StateCritic(size, widest, filters) for _ in range(2))
