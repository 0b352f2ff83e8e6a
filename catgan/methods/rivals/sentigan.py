"""SentiGAN (Wang and Wan 2018): a generator for each category, each minimising a penalty."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.methods.base import Method, Plan, Task
from catgan.methods.common.supervised import only_phase
from catgan.methods.mle import Likelihood
from catgan.methods.rivals import lstm_mle, seqgan
from catgan.methods.rivals.critic import Critic, CriticSettings
from catgan.methods.rivals.reinforce import Reinforce, ReinforceSettings
from catgan.models.discriminators.text_cnn import CNNSettings, TextCNN
from catgan.models.generators.lstm import LSTMSettings, SeparateLSTMs
from catgan.settings import settings


@settings
class SeparateSettings(lstm_mle.LSTMLikelihoodSettings):
    generator: LSTMSettings = LSTMSettings(embedding=64, hidden=240)
    """The size of each generator. Two have about as many weights as another method's one."""


@settings
class SentiGANSettings(SeparateSettings):
    discriminator: CNNSettings = CNNSettings()
    critic: CriticSettings = CriticSettings()
    adversarial: ReinforceSettings = ReinforceSettings()


class MultiClass(Critic):
    """K + 1 classes: real text of each category, and then fakes of any."""

    def loss(self, real: Encoded, fake: Encoded) -> Tensor:
        logits = torch.cat([self.network(batch.ids) for batch in (real, fake)])
        labels = torch.cat([real.categories, torch.full_like(fake.categories, self.k)])
        return F.cross_entropy(logits, labels)

    def score(self, ids: Tensor, categories: Tensor) -> Tensor:
        """D_k, for the category k that the sentence's generator writes."""
        return self.network(ids).softmax(1).gather(1, categories[:, None])[:, 0]


class SentiGAN(Reinforce):
    generator: SeparateLSTMs

    def groups(self) -> list[list[torch.nn.Parameter]]:
        return [list(member.parameters()) for member in self.generator.members]

    def rewards(self, scores: Tensor) -> Tensor:
        """The penalty V_t."""
        return 1 - scores.mean(0)

    @staticmethod
    def objective(logprobs: Tensor, rewards: Tensor) -> Tensor:
        """Σ p_t V_t: the probability itself, and not its logarithm."""
        return (logprobs.exp() * rewards).sum()


def pretraining(task: Task, settings: SeparateSettings) -> Likelihood:
    generators = SeparateLSTMs(settings.generator, len(task.vocabulary), len(task.categories))
    return Likelihood(generators.to(task.device), task, settings)


def plan(task: Task, settings: SentiGANSettings) -> Plan:
    likelihood = pretraining(task, settings)
    network = TextCNN(settings.discriminator, len(task.vocabulary), len(task.categories) + 1)
    critic = MultiClass(network, likelihood.generator, task, settings.critic)
    return SentiGAN(likelihood, critic, settings.adversarial).plan()


_SEQGAN = seqgan.PAPER
_PAPER_START = SeparateSettings(
    generator=replace(_SEQGAN.generator, embedding=300, hidden=300), likelihood=_SEQGAN.likelihood
)
PAPER = SentiGANSettings(
    generator=_PAPER_START.generator,
    likelihood=_PAPER_START.likelihood,
    discriminator=_SEQGAN.discriminator,
    critic=replace(_SEQGAN.critic, rounds=1),
    adversarial=replace(
        _SEQGAN.adversarial, iterations=350, generator_steps=5, rollouts=15, optimiser="rmsprop"
    ),
)
METHOD = Method("separate-lstms", {"compact": SentiGANSettings(), "paper": PAPER}, plan)
PRETRAINING = Method(
    "separate-lstms",
    {"compact": SeparateSettings(), "paper": _PAPER_START},
    only_phase(pretraining),
)
