"""SeqGAN (Yu et al. 2017): a token earns what the discriminator gives the sentences it leads to."""

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.methods.base import Method, Plan, Task
from catgan.methods.rivals import lstm_mle
from catgan.methods.rivals.critic import Critic, CriticSettings
from catgan.methods.rivals.reinforce import NO_DEPARTURES, Reinforce, ReinforceSettings
from catgan.models.discriminators.text_cnn import CNNSettings, TextCNN
from catgan.settings import settings

FAKE, REAL = range(2)


@settings
class SeqGANSettings(lstm_mle.LSTMLikelihoodSettings):
    discriminator: CNNSettings = CNNSettings()
    critic: CriticSettings = CriticSettings()
    adversarial: ReinforceSettings = ReinforceSettings()


class RealOrFake(Critic):
    """A two-way softmax, trained by cross-entropy."""

    def loss(self, real: Encoded, fake: Encoded) -> Tensor:
        logits = torch.cat([self.cnns[0](batch.ids) for batch in (fake, real)])
        labels = torch.tensor([FAKE] * len(fake) + [REAL] * len(real), device=logits.device)
        return F.cross_entropy(logits, labels)

    def score(self, ids: Tensor, categories: Tensor) -> Tensor:
        return self.cnns[0](ids).softmax(1)[:, REAL]


def plan(task: Task, settings: SeqGANSettings) -> Plan:
    likelihood = lstm_mle.pretraining(task, settings)
    network = TextCNN(settings.discriminator, len(task.vocabulary), 2)
    critic = RealOrFake(network, likelihood.generator, task, settings.critic)
    return Reinforce(likelihood, critic, settings.adversarial).plan()


PAPER = SeqGANSettings(
    generator=lstm_mle.PAPER.generator,
    likelihood=lstm_mle.PAPER.likelihood,
    discriminator=CNNSettings(
        widths=(*range(1, 11), 15, 20),
        filters=(100, 200, 200, 200, 200, 100, 100, 100, 100, 100, 160, 160),
    ),
    critic=CriticSettings(
        fakes=10_000,
        epochs=3,
        batch=32,
        rate=1e-4,
        output_decay=0.2,
        discriminator_warm_up=50,
        rounds=5,
        warm_embedding=False,
        bfloat16=False,
    ),
    adversarial=ReinforceSettings(
        iterations=200, batch=64, rate=0.01, rollouts=16, **NO_DEPARTURES
    ),
)
METHOD = Method("lstm", {"compact": SeqGANSettings(), "paper": PAPER}, plan)
