"""The phase in which a pre-trained generator and a discriminator train against each other."""

import math

from torch import Tensor

from catgan.methods.base import Check, Phase
from catgan.methods.common.discriminator import DiscriminatorTrainer
from catgan.models.generators.base import GeneratorNetwork
from catgan.settings import Count, Positive, Weight, settings


@settings
class AdversarialSettings:
    """What the settings of CatGAN's rivals have in common."""

    iterations: Count = 200
    batch: Count = 64
    """Sentences, over all categories."""
    rate: Positive = 3e-4
    clip: Positive = 5.0
    checks: Count = 6
    likelihood_weight: Weight = 1.0
    """Departure: the generator's loss includes its NLL on a real batch, as our CatGAN's does."""


class AdversarialPhase(Phase):
    """Runs until it has finished or the generator has collapsed.

    Its checks are those of the generator's `likelihood` phase, plus the discriminator's accuracy.
    """

    name = "adversarial"
    time_share = 0.6
    keeps = "healthy"

    def __init__(
        self, likelihood: Phase, discriminator: DiscriminatorTrainer, iterations: int, checks: int
    ) -> None:
        self.likelihood, self.discriminator = likelihood, discriminator
        self.steps, self.check_every = iterations, math.ceil(iterations / checks)

    def start(self) -> None:
        if not self.discriminator.warm_up_steps:
            self.discriminator.start()

    def check(self) -> Check:
        check = self.likelihood.check()
        check.figures["discriminator"] = self.discriminator.accuracy()
        return check


def likelihood_term(
    generator: GeneratorNetwork, real: Tensor, categories: Tensor, weight: float
) -> Tensor | float:
    """`weight` times the generator's NLL on a real batch, in nats a token."""
    if not weight:
        return 0.0
    nats = generator.summed_nll(real, generator.with_noise(categories))
    return weight * nats / generator.scored(real).sum()
