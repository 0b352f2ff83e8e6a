"""The variational autoencoder that Shen et al. compare with: one prior for both styles' z."""

from typing import Any

import torch
from torch import Tensor

from catgan.data.batches import Encoded
from catgan.methods.base import Check, Method, Task
from catgan.methods.common.supervised import Schedule, only_phase
from catgan.methods.transfer import autoencoder
from catgan.methods.transfer.autoencoder import Reconstruction, ReconstructionSettings
from catgan.models.rewriters.variational import (
    VARIATIONAL,
    VariationalAutoencoder,
    divergence,
    draw,
)
from catgan.settings import Share, Weight, settings


@settings
class VariationalSettings(ReconstructionSettings):
    kl_weight: Weight = 0.1
    """Departure: the paper's is 1."""
    annealing: Share = 0.4
    """Departure: the KL weight rises from 0 over this share of the steps."""


class Variational(Reconstruction):
    """Reconstruction from a drawn z, with a penalty for its KL divergence from the prior."""

    network: VariationalAutoencoder
    settings: VariationalSettings

    def __init__(
        self,
        network: VariationalAutoencoder,
        task: Task,
        settings: VariationalSettings,
        schedule: Schedule,
    ) -> None:
        super().__init__(network, task, settings, schedule)
        self.kl_weight = settings.kl_weight
        # The KL weight rises during training, so the losses of two checks cannot be compared.
        self.keeps = "last"

    def bound(self, batch: Encoded) -> tuple[Tensor, Tensor]:
        """Reconstruction from a drawn z plus the weighted KL, in nats a sentence, and μ."""
        posterior = self.network.posterior(self.noisy(batch.ids), batch.categories)
        nats, _ = self.decoder_loss(draw(posterior), batch)
        return nats + self.kl_weight * divergence(posterior).mean(), posterior[0]

    def loss(self, batch: Encoded) -> Tensor:
        with self.fast():
            return self.bound(batch)[0]

    def step(self, step: int, progress: float) -> dict[str, Any]:
        settings = self.settings
        if self.pretraining and settings.annealing:
            self.kl_weight = settings.kl_weight * min(1, progress / settings.annealing)
        return super().step(step, progress)

    @torch.no_grad()
    def check(self) -> Check:
        check, batches = super().check(), self.task.valid_batches()
        posteriors = (self.network.posterior(batch.ids, batch.categories) for batch in batches)
        kl = torch.cat(list(map(divergence, posteriors))).mean().item()
        return Check(check.figures | {"kl": kl}, check.samples, check.loss)


def pretraining(task: Task, settings: VariationalSettings) -> Variational:
    network = autoencoder.new_network(VariationalAutoencoder, task, settings)
    return Variational(network, task, settings, settings.reconstruction)


_PAPER = VariationalSettings(
    **autoencoder.PAPER_SIZES, reconstruction=autoencoder.PAPER_SCHEDULE, kl_weight=1, annealing=0
)
METHOD = Method(
    VARIATIONAL, {"compact": VariationalSettings(), "paper": _PAPER}, only_phase(pretraining)
)
