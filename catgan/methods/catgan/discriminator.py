"""What CatGAN needs from any discriminator: it learns by Eq. 1, and it judges the children."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from catgan.methods.catgan.evolution import Individual, Offspring
from catgan.methods.catgan.generators import EvolvingGenerator
from catgan.methods.catgan.losses import discriminator_loss
from catgan.methods.catgan.settings import EvolutionSettings
from catgan.methods.common.adversarial import DiscriminatorTrainer


class RelativisticDiscriminator(DiscriminatorTrainer):
    """A batch has equally many sentences of each category, one category after another."""

    settings: EvolutionSettings
    batch: int
    """The sentences of each category in a training batch."""
    stored_with_model = True

    def __init__(
        self,
        generator: EvolvingGenerator,
        network: nn.Module,
        optimiser: torch.optim.Adam,
        settings: EvolutionSettings,
    ) -> None:
        super().__init__(network, optimiser, generator.text, settings)
        self.generator = generator
        self.mismatch_weight = settings.mismatch_weight if self.k > 1 else 0.0

    @abstractmethod
    def logits(self, batch: Tensor) -> Tensor:
        """(categories, sentences, representations), as the losses take them."""

    @abstractmethod
    def fitnesses(self, offspring: Offspring) -> list[tuple[float, float]]:
        """Each child's F_temp (Eq. 13) and NLL_div (Eq. 12), all on the same noise."""

    @abstractmethod
    def train_against(self, survivors: Sequence[Individual], taus: Sequence[float]) -> float:
        """Take one step against the survivors' samples, and return the loss."""

    def start_evolution(self) -> None:
        """Called once, before the first iteration."""

    def review(
        self, step: int, offspring: Offspring, finalists: list[int], winner: int
    ) -> dict[str, Any]:
        """What to add to an iteration's log. `finalists` and `winner` index the children."""
        return {}

    def mismatched(self, real: Tensor) -> Tensor:
        """The same real sentences, each in the rows of another category."""
        return real.roll(len(real) // self.k * int(torch.randint(1, self.k, ())), 0)

    def losses(self, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 1, and the loss to descend, in which real text of a wrong category counts as fake."""
        real_logits = self.logits(real)
        loss = discriminator_loss(real_logits, self.logits(fake))
        if not self.mismatch_weight:
            return loss, loss
        mismatch = discriminator_loss(real_logits, self.logits(self.mismatched(real)))
        return loss, loss + self.mismatch_weight * mismatch

    def survivors_batch(
        self,
        survivors: Sequence[Individual],
        temperatures: Sequence[float],
        sample: Callable[[int, float], Tensor],
    ) -> Tensor:
        """A batch with an equal share of `sample(count, temperature)` from each survivor."""
        count, shares = math.ceil(self.batch / len(survivors)), []
        for survivor, temperature in zip(survivors, temperatures, strict=True):
            self.generator.load(survivor.weights)
            shares.append(sample(count, temperature).unflatten(0, (self.k, -1)))
        return torch.cat(shares, 1).flatten(0, 1)
