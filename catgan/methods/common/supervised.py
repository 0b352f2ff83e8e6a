"""A phase that minimises a loss over epochs of training batches, with one optimiser."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from catgan.data.batches import Encoded
from catgan.device import fast_products
from catgan.methods.base import Phase, Plan, Planner, Task
from catgan.seeds import derive
from catgan.settings import Count, CountOrZero, Positive, Share, Weight, settings

_WARM_UP = 0.08
"""The share of the steps over which the rate rises."""
_EXACT_FROM = 0.88
"""After this share of the steps, the softmax covers every word and not a shortlist."""


@settings
class Schedule:
    epochs: Weight = 10
    min_steps: CountOrZero = 400
    """A tiny corpus gets more epochs, up to this many steps."""
    batch: Count = 64
    rate: Positive = 4e-3
    one_cycle: bool = True
    """The rate warms up, then falls along a cosine. Otherwise it is constant."""
    momentum: Share = 0.9
    weight_decay: Weight = 0.1
    clip: Positive = 1.0
    bfloat16: bool = True
    shortlist: CountOrZero = 300
    """Departure: the softmax covers this many common words and a sample of the rest, until the
    last eighth of the steps. 0: every word, always."""
    checks: Count = 20
    patience: CountOrZero = 4
    """Stop after this many checks with no better validation loss. 0 runs on and keeps the last."""


def one_cycle(progress: float) -> float:
    """The share of the peak rate: up in a line, then down along a cosine to 1%."""
    if progress < _WARM_UP:
        return 0.04 + 0.96 * progress / _WARM_UP
    return 0.01 + 0.495 * (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP)))


class Descent(Phase):
    """The optimiser and its schedule. A subclass makes the batches."""

    time_share = 1.0

    def __init__(self, network: nn.Module, task: Task, schedule: Schedule) -> None:
        self.network, self.task, self.schedule = network, task, schedule
        self.epoch_steps = math.ceil(len(task.train) / schedule.batch)
        steps = max(math.ceil(schedule.epochs * self.epoch_steps), schedule.min_steps)
        self.steps = steps if schedule.epochs else 0
        self.check_every = max(1, math.ceil(self.steps / schedule.checks))
        self.keeps = "best" if schedule.patience else "last"
        self.patience = schedule.patience or self.patience
        self.optimiser = self.adam(network.parameters())
        self.parts = {f"{self.name} optimiser": self.optimiser}

    def limit(self, steps: int) -> None:
        """Take at most this many steps."""
        self.steps = min(self.steps, steps)
        self.check_every = max(1, math.ceil(self.steps / self.schedule.checks))

    def adam(self, parameters: Iterable[nn.Parameter]) -> torch.optim.AdamW:
        """An optimiser with the schedule's settings. Biases and norms have no weight decay."""
        schedule, parameters = self.schedule, list(parameters)
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if p.dim() > 1]},
            {"params": [p for p in parameters if p.dim() == 1], "weight_decay": 0},
        ]
        betas = (schedule.momentum, 0.999)
        return torch.optim.AdamW(
            groups, schedule.rate, betas, weight_decay=schedule.weight_decay, fused=True
        )

    def fast(self) -> torch.autocast:
        """A context in which products use bfloat16, if the schedule and the device allow it."""
        return fast_products(self.task.device, self.schedule.bfloat16)

    def descend(self, loss: Tensor, progress: float) -> dict[str, Any]:
        """Take one step of the optimiser at the scheduled rate, and return the step's record."""
        schedule = self.schedule
        for group in self.optimiser.param_groups:
            group["lr"] = schedule.rate * (one_cycle(progress) if schedule.one_cycle else 1)
        self.optimiser.zero_grad()
        loss.backward(inputs=list(self.network.parameters()))
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), schedule.clip)
        self.optimiser.step()
        return {"loss": loss.item()}


class Supervised(Descent):
    """Goes through the training text in shuffled batches. A subclass gives each batch's loss."""

    def __init__(
        self, network: nn.Module, task: Task, schedule: Schedule, text: Encoded | None = None
    ) -> None:
        """`text` is the training text in other tokens than the task's."""
        super().__init__(network, task, schedule)
        self._text, self._epoch, self._batches = text, -1, list[Tensor]()
        self.shortlist = 0

    @abstractmethod
    def loss(self, batch: Encoded) -> Tensor: ...

    def step(self, step: int, progress: float) -> dict[str, Any]:
        schedule, text = self.schedule, self._text or self.task.train
        epoch, index = divmod(step - 1, self.epoch_steps)
        if epoch != self._epoch:
            self._batches = text.shuffled(schedule.batch, derive(self.task.seed, epoch))
            self._epoch = epoch
        self.shortlist = schedule.shortlist if progress < _EXACT_FROM else 0
        self.network.train()
        return self.descend(self.loss(text.batch(self._batches[index])), progress)


def only_phase(new_phase: Callable[[Task, Any], Descent]) -> Planner:
    """The `plan` function of a method that has this one phase."""

    def plan(task: Task, settings: Any) -> Plan:
        phase = new_phase(task, settings)
        return Plan(phase.network, [phase])

    return plan
