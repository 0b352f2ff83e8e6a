"""What adversarial phases share: their checks; and for CatGAN's rivals, a step's guards."""

import math
from abc import abstractmethod

from torch import Tensor, nn

from catgan.methods.base import Check, Phase, Task
from catgan.methods.common.checks import check_generator
from catgan.models.generators.base import GeneratorNetwork
from catgan.settings import Count, Positive, Weight, settings


@settings
class AdversarialSettings:
    iterations: Count = 200
    batch: Count = 64
    """Sentences, over all categories."""
    rate: Positive = 3e-4
    clip: Positive = 5.0
    checks: Count = 6
    likelihood_weight: Weight = 1.0
    """Departure: the generator's loss includes its NLL on a real batch, as our CatGAN's does."""


class Contest(Phase):
    """A pre-trained generator against a discriminator, until it has finished or collapsed."""

    time_share = 0.6
    keeps = "healthy"

    def __init__(
        self, generator: GeneratorNetwork, task: Task, steps: int, checks: int, check_samples: int
    ) -> None:
        self.generator, self.task, self.check_samples = generator, task, check_samples
        self.steps, self.check_every = steps, math.ceil(steps / checks)

    @abstractmethod
    def discriminator_accuracy(self) -> float: ...

    def check(self) -> Check:
        check = check_generator(self.generator, self.task, self.check_samples)
        check.figures["discriminator"] = self.discriminator_accuracy()
        return check


class Adversarial(Contest):
    name = "adversarial"

    def __init__(
        self,
        generator: GeneratorNetwork,
        task: Task,
        settings: AdversarialSettings,
        check_samples: int,
    ) -> None:
        super().__init__(generator, task, settings.iterations, settings.checks, check_samples)
        self.settings = settings

    def anchor(self, real: Tensor, categories: Tensor) -> Tensor | float:
        """The likelihood term."""
        if not self.settings.likelihood_weight:
            return 0.0
        nats = self.generator.summed_nll(real, self.generator.with_noise(categories))
        return self.settings.likelihood_weight * nats / self.generator.scored(real).sum()

    def clip(self, weights: list[nn.Parameter]) -> None:
        if not nn.utils.clip_grad_norm_(weights, self.settings.clip).isfinite():
            raise FloatingPointError("a gradient is not finite")
