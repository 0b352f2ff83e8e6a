"""The policy-gradient loop of SeqGAN, which RankGAN, LeakGAN, SentiGAN and CSGAN vary."""

import copy
from typing import Any, Literal

import torch
from torch import Tensor, nn

from catgan.data.batches import trim
from catgan.data.vocabulary import END
from catgan.methods.base import Phase, Plan
from catgan.methods.common.adversarial import (
    AdversarialPhase,
    AdversarialSettings,
    WarmUp,
    descend,
    likelihood_term,
)
from catgan.methods.rivals.critic import Critic
from catgan.methods.rivals.rollouts import rollout_scores
from catgan.settings import Count, Share, settings


@settings
class ReinforceSettings(AdversarialSettings):
    rollouts: Count = 2
    """N: the completions of each prefix."""
    rollout_lag: Share = 0.8
    """A lagged copy of the generator writes the completions. At each step it keeps this share of
    its weights, and takes the rest from the generator."""
    generator_steps: Count = 1
    optimiser: Literal["adam", "rmsprop"] = "adam"
    standardised: bool = True
    """Departure: rewards lose their position's mean over the batch, and are scaled to spread 1.
    Without that, a few hundred steps of this gradient are mostly noise."""


def standardised(rewards: Tensor, chosen: Tensor) -> Tensor:
    """Rewards less their position's mean, scaled to spread 1. Zero for tokens not `chosen`."""
    means = (rewards * chosen).sum(0) / chosen.sum(0).clamp(min=1)
    centred = (rewards - means) * chosen
    return centred / (centred[chosen].square().mean().sqrt() + 1e-8)


class Reinforce(AdversarialPhase):
    """The generator writes a batch, rollouts give each token a reward, and the critic trains.

    `asked` is each sentence's category, as `GeneratorNetwork.with_noise` gives it.
    """

    def __init__(self, likelihood: Phase, critic: Critic, settings: ReinforceSettings) -> None:
        super().__init__(likelihood, critic, settings.iterations, settings.checks)
        self.critic, self.settings = critic, settings
        self.generator, self.task = critic.generator, critic.task
        self.lagged = copy.deepcopy(self.generator).eval()
        """The copy of the generator that writes the rollouts."""
        kind = torch.optim.Adam if settings.optimiser == "adam" else torch.optim.RMSprop
        self.optimiser = kind([{"params": group} for group in self.groups()], settings.rate)
        self.parts = {**critic.parts, "lagged": self.lagged, "policy optimiser": self.optimiser}

    def plan(self) -> Plan:
        return Plan(self.generator, [self.likelihood, WarmUp(self.critic), self])

    def groups(self) -> list[list[nn.Parameter]]:
        """The weights that learn. Each group's gradient is clipped by itself."""
        return [list(self.generator.parameters())]

    def rewards(self, scores: Tensor) -> Tensor:
        """Each token's Q_t, from the critic's `rollout_scores`.

        This is SeqGAN's Eq. 4: the mean over N completions, and D(y) itself for the last token.
        """
        return scores.mean(0)

    @staticmethod
    def objective(logprobs: Tensor, rewards: Tensor) -> Tensor:
        """-Σ Q_t log p_t."""
        return -(rewards * logprobs).sum()

    def scores(self, ids: Tensor, asked: Tensor, every: int = 1) -> Tensor:
        """The critic's `rollout_scores` for a batch that the generator wrote."""

        def score(ids: Tensor, asked: Tensor) -> Tensor:
            return self.critic.score(ids, asked % self.critic.k)

        self.critic.prepare_to_score()
        return rollout_scores(self.lagged, ids, asked, score, self.settings.rollouts, every)

    def chosen(self, ids: Tensor) -> Tensor:
        """The tokens that the generator chose: not padding, nor an end at the length limit."""
        chosen = ids >= END
        chosen[:, -1] = False
        return chosen

    def shaped(self, rewards: Tensor, chosen: Tensor) -> Tensor:
        """The rewards of the chosen tokens, standardised if the settings say so."""
        return standardised(rewards, chosen) if self.settings.standardised else rewards * chosen

    def loss(self, ids: Tensor, asked: Tensor) -> Tensor:
        """The objective, as a mean over the chosen tokens."""
        chosen, written = self.chosen(ids), trim(ids)
        rewards = self.shaped(self.rewards(self.scores(ids, asked)), chosen)
        logprobs = -self.generator.token_nll(written, asked)
        return self.objective(logprobs, rewards[:, : written.shape[1]]) / chosen.sum()

    def start(self) -> None:
        super().start()
        self.lagged.load_state_dict(self.generator.state_dict())

    @torch.no_grad()
    def follow(self) -> None:
        """Move the lagged copy towards the generator. Embeddings are copied outright."""
        for old, new in zip(self.lagged.modules(), self.generator.modules(), strict=True):
            share = 1 if isinstance(old, nn.Embedding) else 1 - self.settings.rollout_lag
            for lagged, current in zip(old.parameters(False), new.parameters(False), strict=True):
                lagged.lerp_(current, share)

    def step(self, step: int, progress: float) -> dict[str, Any]:
        critic, settings = self.critic, self.settings
        count = critic.per_category(settings.batch)
        categories = critic.text.categories(count)
        for _ in range(settings.generator_steps):
            self.follow()
            asked = self.generator.with_noise(categories)
            ids = critic.draw(self.generator, asked)
            with critic.fast():
                adversarial, real = self.loss(ids, asked), trim(critic.text.real(count))
                weight = settings.likelihood_weight
                loss = adversarial + likelihood_term(self.generator, real, categories, weight)
            descend(self.optimiser, loss, settings.clip)
        losses = [critic.train_on_samples() for _ in range(critic.settings.rounds)]
        return {"loss": loss.item(), "discriminator_loss": sum(losses) / len(losses)}


NO_DEPARTURES: dict[str, Any] = {"standardised": False, "likelihood_weight": 0, "checks": 50}
"""Undoes the departures, for a `paper` preset."""
