"""CSGAN (Li et al. 2018), as a reconstruction: we could not obtain the paper's equations.

One generator is told the category. It is rewarded by a discriminator and a classifier together.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.methods.base import Method, Plan, Task
from catgan.methods.rivals import lstm_mle, seqgan
from catgan.methods.rivals.reinforce import Reinforce
from catgan.models.discriminators.text_cnn import CNNSettings, TextCNN
from catgan.settings import settings


@settings
class CSGANSettings(seqgan.SeqGANSettings):
    classifier: CNNSettings = CNNSettings(widths=(2,), filters=(128,))


class CriticWithClassifier(seqgan.RealOrFake):
    """SeqGAN's discriminator D, and a classifier C."""

    def loss(self, real: Encoded, fake: Encoded) -> Tensor:
        """C learns real text's labels, and the categories that the fakes were asked for."""
        logits = torch.cat([self.cnns[1](batch.ids) for batch in (real, fake)])
        labels = torch.cat([real.categories, fake.categories])
        return super().loss(real, fake) + F.cross_entropy(logits, labels)

    def score(self, ids: Tensor, categories: Tensor) -> Tensor:
        """Two columns: D_real, and C of the category asked for."""
        category_probability = self.cnns[1](ids).softmax(1).gather(1, categories[:, None])[:, 0]
        return torch.stack([super().score(ids, categories), category_probability], 1)


class CSGAN(Reinforce):
    def rewards(self, scores: Tensor) -> Tensor:
        """The harmonic mean of the two rollout means, so a token must satisfy both."""
        real, category_probability = scores.mean(0).unbind(-1)
        return 2 * real * category_probability / (real + category_probability).clamp(min=1e-12)


def plan(task: Task, settings: CSGANSettings) -> Plan:
    likelihood, words = lstm_mle.pretraining(task, settings), len(task.vocabulary)
    classifier = TextCNN(settings.classifier, words, len(task.categories))
    networks = nn.ModuleList([TextCNN(settings.discriminator, words, 2), classifier])
    critic = CriticWithClassifier(networks, likelihood.generator, task, settings.critic)
    return CSGAN(likelihood, critic, settings.adversarial).plan()


_SEQGAN = seqgan.PAPER
PAPER = CSGANSettings(
    generator=replace(_SEQGAN.generator, latent=32),
    likelihood=_SEQGAN.likelihood,
    discriminator=CNNSettings(filters=(200,)),
    classifier=CNNSettings(widths=(2,), filters=(300,)),
    critic=replace(_SEQGAN.critic, epochs=1, discriminator_warm_up=5),
    adversarial=replace(_SEQGAN.adversarial, iterations=100),
)
METHOD = Method("lstm", {"compact": CSGANSettings(), "paper": PAPER}, plan)
