"""The autoencoder with a Gaussian posterior over its content z."""

import torch
from torch import Tensor, nn

from catgan.models.rewriters.autoencoder import Autoencoder, AutoencoderSettings

VARIATIONAL = "variational-autoencoder"


class VariationalAutoencoder(Autoencoder):
    def __init__(self, settings: AutoencoderSettings, vocabulary: int) -> None:
        super().__init__(settings, vocabulary)
        self.mean = nn.Linear(settings.content, settings.content)
        self.log_variance = nn.Linear(settings.content, settings.content)
        # It starts as the plain autoencoder: μ is the state, with little noise on it.
        nn.init.eye_(self.mean.weight)
        nn.init.constant_(self.log_variance.bias, -4)

    def posterior(self, ids: Tensor, styles: Tensor, embedded: Tensor | None = None) -> Tensor:
        """μ and log s², stacked. `embedded` stands for the words of a soft sentence."""
        state = self.read(ids, styles, embedded)
        return torch.stack([self.mean(state), self.log_variance(state)]).float()

    def encode(self, ids: Tensor, styles: Tensor) -> Tensor:
        return self.posterior(ids, styles)[0]


def draw(posterior: Tensor) -> Tensor:
    mean, log_variance = posterior
    return mean + (log_variance / 2).exp() * torch.randn_like(mean)


def divergence(posterior: Tensor) -> Tensor:
    """Each sentence's KL from N(0, I), in nats."""
    mean, log_variance = posterior
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2
