"""RankGAN (Lin et al. 2017): a sentence is rewarded for outranking the rest of its batch.

This is the form of the authors' code. Their paper ranks each fake among real sentences instead.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.batches import Encoded, trim
from catgan.methods.base import Method, Plan, Task
from catgan.methods.rivals import lstm_mle, seqgan
from catgan.methods.rivals.critic import Critic
from catgan.methods.rivals.reinforce import Reinforce
from catgan.models.discriminators.text_cnn import TextCNN
from catgan.models.generators.base import GeneratorNetwork
from catgan.settings import Count, Positive, settings


@settings
class RankGANSettings(seqgan.SeqGANSettings):
    references: Count = 16
    """The real sentences U, drawn afresh for each batch."""
    gamma: Positive = 1.0


def relevance(features: Tensor, references: Tensor, gamma: float) -> Tensor:
    """a(s) = γ Σ_u cos(f(s), f(u)): how like the references each sentence is.

    Sentences differ by little, so this avoids a matrix product, which autocast would round.
    """
    return gamma * (F.normalize(features) * F.normalize(references).sum(0)).sum(1)


class Ranker(Critic):
    """Scores a sentence by how like some real reference sentences its features are."""

    def __init__(self, generator: GeneratorNetwork, task: Task, settings: RankGANSettings) -> None:
        network = TextCNN(settings.discriminator, len(task.vocabulary), outputs=0)
        super().__init__(network, generator, task, settings.critic)
        self.ranking, self.references = settings, torch.empty(0)

    def choose_references(self) -> None:
        self.references = self.network(
            trim(self.text.real(self.per_category(self.ranking.references)))
        )

    def score(self, ids: Tensor, categories: Tensor) -> Tensor:
        return relevance(self.network(ids), self.references, self.ranking.gamma)

    def loss(self, real: Encoded, fake: Encoded) -> Tensor:
        """mean_fake log R - mean_real log R, with R a softmax over the mixed batch."""
        self.choose_references()
        scores = torch.cat([self.score(batch.ids, batch.categories) for batch in (real, fake)])
        of_real, of_fake = scores.log_softmax(0).split([len(real), len(fake)])
        return of_fake.mean() - of_real.mean()

    @torch.no_grad()
    def prepare_to_score(self) -> None:
        super().prepare_to_score()
        self.choose_references()


class RankGAN(Reinforce):
    def rewards(self, scores: Tensor) -> Tensor:
        """R, a softmax over the batch for each rollout and prefix, averaged over rollouts."""
        return scores.softmax(1).mean(0)


def plan(task: Task, settings: RankGANSettings) -> Plan:
    likelihood = lstm_mle.pretraining(task, settings)
    ranker = Ranker(likelihood.generator, task, settings)
    return RankGAN(likelihood, ranker, settings.adversarial).plan()


_SEQGAN = seqgan.PAPER
PAPER = RankGANSettings(
    generator=_SEQGAN.generator,
    likelihood=_SEQGAN.likelihood,
    discriminator=_SEQGAN.discriminator,
    # 50 × 3 epochs before the first iteration, and 5 × 1 in each, as rounds of one epoch.
    critic=replace(_SEQGAN.critic, epochs=1, discriminator_warm_up=150),
    adversarial=replace(_SEQGAN.adversarial, batch=32),
)
METHOD = Method("lstm", {"compact": RankGANSettings(), "paper": PAPER}, plan)
