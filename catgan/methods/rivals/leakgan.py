"""LeakGAN (Guo et al. 2018): the discriminator leaks its features, and a manager steers by them.

The worker's reward is that of the authors' code. Their α = 1.5 for evaluation is the sampling
temperature 1 / 1.5, so it is no setting here, and LeakGAN is measured as every other method is.
"""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.data.vocabulary import PAD
from catgan.methods.base import Method, Plan, Task
from catgan.methods.common.adversarial import descend
from catgan.methods.common.supervised import Schedule, only_phase
from catgan.methods.mle import Likelihood, LikelihoodSettings
from catgan.methods.rivals import lstm_mle, seqgan
from catgan.methods.rivals.critic import CriticSettings
from catgan.methods.rivals.reinforce import NO_DEPARTURES, Reinforce, ReinforceSettings
from catgan.models.generators.leakgan import LeakGenerator, LeakSettings, Trajectory
from catgan.settings import Count, CountOrZero, Positive, Share, settings


@settings
class InterleavedSettings(LikelihoodSettings):
    generator: LeakSettings = LeakSettings()
    likelihood: Schedule = lstm_mle.SCHEDULE
    critic: CriticSettings = CriticSettings(discriminator_warm_up=0, warm_embedding=False)
    turns: Count = 10
    """Pre-training has this many equal parts, and the discriminator trains before each."""
    rounds_a_turn: Count = 30


@settings
class LeakAdversarialSettings(ReinforceSettings):
    rollout_lag: Share = 0.0
    rollouts: Count = 4
    rate: Positive = 1e-4
    """Lower than SeqGAN's: the worker has an exact reward at every token, so it learns faster."""
    delta: Positive = 12.0
    """δ: the steepness with which a rank becomes a reward."""
    likelihood_every: CountOrZero = 0
    """An epoch of pre-training follows every this many iterations. 0: never."""


@settings
class LeakGANSettings(InterleavedSettings):
    adversarial: LeakAdversarialSettings = LeakAdversarialSettings()


def rescaled(rewards: Tensor, present: Tensor, delta: float) -> Tensor:
    """σ(δ(½ - rank / B)) among the rows that are `present` in each column. The best has rank 1."""
    ranks = 1 + ((rewards[None] > rewards[:, None]) & present[None]).sum(1)
    return (delta * (0.5 - ranks / present.sum(0).clamp(min=1))).sigmoid()


def goal_cosines(trajectory: Trajectory, block: int) -> Tensor:
    """cos(f_t - f_jc, h_j) after each token: how well its block has followed the goal so far."""
    openings = trajectory.features[:, :-1:block].repeat_interleave(block, 1)
    moved = trajectory.features[:, 1:] - openings[:, : trajectory.block_goals.shape[1]]
    return F.cosine_similarity(moved, trajectory.block_goals, dim=2)


def block_ends(ids: Tensor, block: int) -> Tensor:
    """The position of each block's last token. Past a sentence's end, features stay as they are."""
    width = ids.shape[1]
    return (torch.arange(0, width, block, device=ids.device) + block).clamp(max=width) - 1


def manager_loss(cosines: Tensor, rewards: Tensor | float, ids: Tensor, block: int) -> Tensor:
    """-mean_j Q_j cos(f_(j+1)c - f_jc, h_j)."""
    return -(rewards * cosines[:, block_ends(ids, block)])[ids[:, ::block] != PAD].mean()


def supervised_losses(
    generator: LeakGenerator, batch: Encoded, common: int = 0
) -> tuple[Tensor, Tensor]:
    """The worker's summed loss and the manager's mean one on real text, with Q = r = 1."""
    trajectory, block = generator.trajectory(batch.ids), generator.settings.block
    memories = generator.memories_along(trajectory, batch.ids, batch.categories)
    nats = generator.summed_nll_from(memories, batch.ids, common)
    return nats, manager_loss(goal_cosines(trajectory, block), 1.0, batch.ids, block)


class Interleaved(Likelihood):
    """LeakGAN's pre-training, in which the generator and the discriminator take turns."""

    generator: LeakGenerator

    def __init__(self, generator: LeakGenerator, task: Task, settings: InterleavedSettings) -> None:
        super().__init__(generator, task, settings)
        self.critic = seqgan.RealOrFake(generator.discriminator, generator, task, settings.critic)
        self.parts = {**self.parts, "leaking optimiser": self.critic.optimiser}
        self.turn, self.rounds = math.ceil(self.steps / settings.turns), settings.rounds_a_turn

    def loss(self, batch: Encoded) -> Tensor:
        with self.fast():
            nats, manager = supervised_losses(self.generator, batch, self.shortlist)
        return nats / (self.schedule.batch * self.task.mean_length) + manager

    def step(self, step: int, progress: float) -> dict[str, Any]:
        if (step - 1) % self.turn == 0:
            for _ in range(self.rounds):
                self.critic.train_on_samples()
        return super().step(step, progress)


class LeakGAN(Reinforce):
    """The worker is rewarded for following goals, and the manager for goals that pay off."""

    generator: LeakGenerator
    settings: LeakAdversarialSettings

    def groups(self) -> list[list[nn.Parameter]]:
        """The worker's weights and the manager's. Neither's loss reaches the other's weights."""
        return [self.generator.worker_parameters(), list(self.generator.manager.parameters())]

    def losses(self, ids: Tensor, asked: Tensor) -> tuple[Tensor, Tensor]:
        """The worker's loss and the manager's."""
        generator, block = self.generator, self.generator.settings.block
        raw = self.rewards(self.scores(ids, asked, every=block))[:, block_ends(ids, block)]
        present = ids[:, ::block] != PAD
        rewards = self.shaped(rescaled(raw, present, self.settings.delta), present)
        cosines, chosen = goal_cosines(generator.trajectory(ids), block), self.chosen(ids)
        logprobs = -generator.token_nll(ids, asked)
        worker = self.objective(logprobs, self.shaped(cosines.detach(), chosen)) / chosen.sum()
        return worker, manager_loss(cosines, rewards, ids, block)

    def loss(self, ids: Tensor, asked: Tensor) -> Tensor:
        return torch.stack(self.losses(ids, asked)).sum()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        record, settings, text = super().step(step, progress), self.settings, self.task.train
        if settings.likelihood_every and step % settings.likelihood_every == 0:
            for rows in text.shuffled(settings.batch, int(torch.randint(2**31, ()))):
                nats, manager = supervised_losses(self.generator, text.batch(rows))
                loss = nats / (settings.batch * self.task.mean_length) + manager
                descend(self.optimiser, loss, settings.clip)
        return record


def pretraining(task: Task, settings: InterleavedSettings) -> Interleaved:
    generator = LeakGenerator(settings.generator, len(task.vocabulary), len(task.categories))
    return Interleaved(generator.to(task.device), task, settings)


def plan(task: Task, settings: LeakGANSettings) -> Plan:
    likelihood = pretraining(task, settings)
    generator = likelihood.generator
    critic = seqgan.RealOrFake(generator.discriminator, generator, task, settings.critic)
    return LeakGAN(likelihood, critic, settings.adversarial).plan()


_SEQGAN = seqgan.PAPER
_PAPER_START: dict[str, Any] = {
    "generator": LeakSettings(
        embedding=32,
        hidden=32,
        manager_hidden=32,
        goal_size=16,
        narrow_output=False,
        tied_output=False,
        dropout=0,
        word_dropout=0,
        discriminator=replace(_SEQGAN.discriminator, dropout=0),
    ),
    "likelihood": replace(_SEQGAN.likelihood, epochs=80, rate=0.0015),
    "critic": replace(_SEQGAN.critic, rate=5e-5, output_decay=0, discriminator_warm_up=0),
    "rounds_a_turn": 5,
}
PAPER = LeakGANSettings(
    **_PAPER_START,
    adversarial=LeakAdversarialSettings(
        iterations=800, rate=0.0015, likelihood_every=15, **NO_DEPARTURES
    ),
)
METHOD = Method("manager-worker", {"compact": LeakGANSettings(), "paper": PAPER}, plan)
PRETRAINING = Method(
    "manager-worker",
    {"compact": InterleavedSettings(), "paper": InterleavedSettings(**_PAPER_START)},
    only_phase(pretraining),
)
