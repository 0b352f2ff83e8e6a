"""The phase in which a discriminator trains alone."""

from typing import Any, Protocol

import torch

from catgan.methods.base import Check, Phase


class Warming(Protocol):
    @property
    def discriminator_warm_up(self) -> int: ...


class Learner(Protocol):
    """A discriminator in training."""

    parts: dict[str, torch.nn.Module | torch.optim.Optimizer]

    @property
    def settings(self) -> Warming: ...

    def start(self) -> None: ...

    def warm_up_step(self) -> float:
        """One step against fresh samples, and its loss."""

    def warm_up_accuracy(self) -> float: ...


class WarmUp(Phase):
    """The discriminator learns against the pre-trained generator, which stays as it is."""

    name = "discriminator"
    keeps = "nothing"

    def __init__(self, environment: Learner, time_share: float = 0.1) -> None:
        self.environment, self.parts, self.time_share = environment, environment.parts, time_share
        self.steps = self.check_every = environment.settings.discriminator_warm_up

    def start(self) -> None:
        self.environment.start()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        return {"loss": self.environment.warm_up_step()}

    def check(self) -> Check:
        return Check({"discriminator": self.environment.warm_up_accuracy()})
