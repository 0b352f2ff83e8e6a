"""Likelihood training: CatGAN's pre-training, and the control for every adversarial method."""

import math
from typing import Any

import torch

from catgan.data.batches import trim
from catgan.methods.base import Check, Method, Phase, Plan, Task
from catgan.methods.monitor import check_generator
from catgan.models.device import fast_products
from catgan.models.generator import Generator, GeneratorSettings
from catgan.seeds import derive
from catgan.settings import Count, CountOrZero, Positive, Weight, settings

_WARM_UP = 0.08


@settings
class LikelihoodSettings:
    epochs: CountOrZero = 10
    min_steps: CountOrZero = 400
    """A tiny corpus gets more epochs, up to this many steps."""
    batch: Count = 64
    rate: Positive = 4e-3
    one_cycle: bool = True
    """The rate warms up, then falls along a cosine. Otherwise it is constant."""
    weight_decay: Weight = 0.1
    clip: Positive = 1.0
    bfloat16: bool = True
    checks: Count = 20
    patience: CountOrZero = 4
    """Stop after this many checks with no better validation loss. 0 runs on and keeps the last."""


@settings
class MLESettings:
    vocabulary: Count = 20_000
    check_samples: Count = 1000
    generator: GeneratorSettings = GeneratorSettings()
    likelihood: LikelihoodSettings = LikelihoodSettings()


def one_cycle(progress: float) -> float:
    """The share of the peak rate: up in a line, then down along a cosine to 1%."""
    if progress < _WARM_UP:
        return 0.04 + 0.96 * progress / _WARM_UP
    return 0.01 + 0.495 * (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP)))


class Likelihood(Phase):
    name = "likelihood"
    time_share = 1.0
    pretraining = True

    def __init__(self, generator: Generator, task: Task, settings: MLESettings) -> None:
        self.generator, self.task, self.settings = generator, task, settings
        s = settings.likelihood
        self.epoch_steps = math.ceil(len(task.train) / s.batch)
        self.steps = max(s.epochs * self.epoch_steps, s.min_steps) if s.epochs else 0
        self.check_every = max(1, math.ceil(self.steps / s.checks))
        self.keeps = "best" if s.patience else "last"
        self.patience = s.patience or self.patience
        groups = [
            {"params": [p for p in generator.parameters() if p.dim() > 1]},
            {"params": [p for p in generator.parameters() if p.dim() == 1], "weight_decay": 0},
        ]
        self.optimiser = torch.optim.AdamW(groups, s.rate, weight_decay=s.weight_decay, fused=True)
        self.parts = {"optimiser": self.optimiser}
        self._epoch, self._batches = -1, list[torch.Tensor]()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        s, task = self.settings.likelihood, self.task
        epoch, index = divmod(step - 1, self.epoch_steps)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, task.train.shuffled(s.batch, derive(task.seed, epoch))
        batch = task.train[self._batches[index]]
        for group in self.optimiser.param_groups:
            group["lr"] = s.rate * (one_cycle(progress) if s.one_cycle else 1)
        self.generator.train()
        self.optimiser.zero_grad()
        with fast_products(task.device, s.bfloat16):
            nats = self.generator.summed_nll(trim(batch.ids), batch.categories)
        # Batches are sorted by length, so dividing by their own token count would give the tokens
        # of short sentences more weight, and the samples would come out short.
        (nats / (s.batch * task.mean_length)).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.generator.parameters(), s.clip)
        self.optimiser.step()
        return {"loss": nats.item() / int(batch.lengths.sum())}

    def check(self) -> Check:
        return check_generator(self.generator, self.task, self.settings.check_samples)


def new_generator(task: Task, settings: MLESettings) -> Generator:
    categories = len(task.corpus.categories)
    return Generator(settings.generator, len(task.vocabulary), categories).to(task.device)


def plan(task: Task, settings: MLESettings) -> Plan:
    generator = new_generator(task, settings)
    return Plan(generator, [Likelihood(generator, task, settings)])


PAPER = MLESettings(
    generator=GeneratorSettings(
        head_size=512,
        one_category_head_size=256,
        embedding=32,
        tied_output=False,
        tied_mlp=True,
        dropout=0,
        word_dropout=0,
    ),
    likelihood=LikelihoodSettings(
        epochs=150,
        min_steps=0,
        rate=0.01,
        one_cycle=False,
        weight_decay=0,
        clip=5,
        bfloat16=False,
        patience=0,
    ),
)

METHOD = Method("likelihood training alone", {"compact": MLESettings(), "paper": PAPER}, plan)
