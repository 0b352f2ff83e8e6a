"""RelGAN (Nie et al. 2019): relational memory, Gumbel-softmax, and many readings of a sentence.

CatGAN grew from it, so the two share their networks. The inverse temperature β is CatGAN's τ.
"""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.vocabulary import PAD
from catgan.methods import mle
from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan.cnn import CNNDiscriminator
from catgan.methods.catgan.evolution import schedule
from catgan.methods.catgan.generators import EvolvingGenerator
from catgan.methods.catgan.gumbel import differentiable, endings, neutral_about, roll_out
from catgan.methods.catgan.settings import PAPER as _CATGAN
from catgan.methods.catgan.settings import CNNEvolutionSettings
from catgan.methods.common.adversarial import (
    AdversarialPhase,
    AdversarialSettings,
    WarmUp,
    descend,
    likelihood_term,
    new_seed,
)
from catgan.models.decoding.gumbel_softmax import relax
from catgan.models.discriminators.cnn import DiscriminatorSettings
from catgan.settings import Count, CountOrZero, Positive, Weight, settings


@settings
class RelaxedSettings(AdversarialSettings):
    """The departures are those of our CatGAN, which `methods/catgan/settings.py` explains."""

    iterations: Count = 400
    rate: Positive = 1e-4
    likelihood_weight: Weight = 2.0
    tau_start: Positive = 2.0
    tau_target: Positive = 8.0
    horizon: CountOrZero = 0
    """The iteration at which β would reach its target. 0: the last."""
    discriminator_rate: Positive = 5e-4
    discriminator_steps: Count = 2
    bfloat16: bool = True
    discriminator_warm_up: CountOrZero = 300
    straight_through: bool = True
    neutral_endings: bool = True
    warm_embedding: bool = True


@settings
class RelGANSettings(mle.MLESettings):
    discriminator: DiscriminatorSettings = DiscriminatorSettings(
        representations=4, representation_size=32, told_category=False
    )
    adversarial: RelaxedSettings = RelaxedSettings()


def relativistic_loss(ours: Tensor, theirs: Tensor) -> Tensor:
    """-mean log σ(ours - theirs), over pairs and representations.

    It is L_D with the real logits first, and L_G with the fake ones first.
    """
    return -F.logsigmoid(ours - theirs).mean()


class RelGANDiscriminator(CNNDiscriminator):
    """CatGAN's CNN, trained with RelGAN's loss."""

    settings_group = "adversarial"

    def train_on_samples(self) -> float:
        self.generator.network.eval()
        self.network.train()
        with self.fast():
            fake = self.logits(self.fakes(self.batch, self.tau, new_seed()).embedded)
            loss = relativistic_loss(self.logits(self.real(self.batch)), fake)
        descend(self.optimiser, loss, self.settings.clip)
        return loss.item()


class RelGAN(AdversarialPhase):
    """Each iteration takes one step of the generator, and then some of the discriminator."""

    discriminator: RelGANDiscriminator

    def __init__(self, discriminator: RelGANDiscriminator, settings: RelaxedSettings) -> None:
        task, likelihood = discriminator.task, discriminator.generator.likelihood
        super().__init__(likelihood, discriminator, settings.iterations, settings.checks)
        self.generator, self.settings = discriminator.generator.network, settings
        self.categories = discriminator.text.categories(discriminator.batch)
        self.endings = torch.tensor(endings(task.vocabulary), device=task.device)
        self.optimiser = torch.optim.Adam(self.generator.parameters(), settings.rate, fused=True)
        self.parts = {**discriminator.parts, "generator optimiser": self.optimiser}

    def generator_loss(self, real: Tensor) -> Tensor:
        """The gradient reaches the generator through the discriminator's input alone."""
        discriminator, categories = self.discriminator, self.categories
        cnn = discriminator.network
        rollout = roll_out(self.generator, categories, discriminator.text.max_length, new_seed())
        ids = rollout.ids
        soft = relax(differentiable(self.generator, rollout, categories), discriminator.tau)
        if self.settings.neutral_endings:
            soft.register_hook(lambda grad: neutral_about(self.endings, grad, ids[ids != PAD]))
        embedded = cnn.embed(ids, soft)
        if self.settings.straight_through:
            embedded = cnn.embed(ids) + embedded - embedded.detach()
        fake = discriminator.logits(embedded)
        return relativistic_loss(fake, discriminator.logits(cnn.embed(real)).detach())

    def step(self, step: int, progress: float) -> dict[str, Any]:
        settings, discriminator = self.settings, self.discriminator
        progress = progress * settings.iterations / (settings.horizon or settings.iterations)
        discriminator.tau = schedule(progress, settings.tau_start, settings.tau_target)
        self.generator.eval()
        discriminator.network.eval()
        real, weight = discriminator.text.real(discriminator.batch), settings.likelihood_weight
        with discriminator.fast():
            adversarial = self.generator_loss(real)
            loss = adversarial + likelihood_term(self.generator, real, self.categories, weight)
        descend(self.optimiser, loss, settings.clip)
        losses = [discriminator.train_on_samples() for _ in range(settings.discriminator_steps)]
        return {"loss": loss.item(), "discriminator_loss": sum(losses) / len(losses)}


def plan(task: Task, settings: RelGANSettings) -> Plan:
    generator = EvolvingGenerator(mle.pretraining(task, settings))
    adversarial = settings.adversarial
    cnn_training = CNNEvolutionSettings(
        batch=math.ceil(adversarial.batch / generator.text.k),
        max_categories=0,
        tau_start=adversarial.tau_start,
        discriminator_rate=adversarial.discriminator_rate,
        discriminator_warm_up=adversarial.discriminator_warm_up,
        clip=adversarial.clip,
        bfloat16=adversarial.bfloat16,
        straight_through=adversarial.straight_through,
        warm_embedding=adversarial.warm_embedding,
    )
    discriminator = RelGANDiscriminator(generator, settings.discriminator, cnn_training)
    phases = [generator.likelihood, WarmUp(discriminator), RelGAN(discriminator, adversarial)]
    return Plan(generator.network, phases)


PAPER = RelGANSettings(
    generator=replace(mle.PAPER.generator, head_size=256, tied_mlp=False),
    likelihood=mle.PAPER.likelihood,
    discriminator=replace(_CATGAN.discriminator, tied_highway=False),
    adversarial=RelaxedSettings(
        iterations=2000,
        batch=64,
        checks=100,
        likelihood_weight=0,
        tau_start=1,
        tau_target=100,
        horizon=5000,
        discriminator_rate=1e-4,
        discriminator_steps=5,
        bfloat16=False,
        discriminator_warm_up=0,
        straight_through=False,
        neutral_endings=False,
        warm_embedding=False,
    ),
)
METHOD = Method("relational-memory", {"compact": RelGANSettings(), "paper": PAPER}, plan)
