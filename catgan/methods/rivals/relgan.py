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
from catgan.device import fast_products
from catgan.methods import mle
from catgan.methods.base import Method, Phase, Plan, Task
from catgan.methods.catgan.batches import CNNBatches
from catgan.methods.catgan.gumbel import differentiable, endings, neutral_about, roll_out
from catgan.methods.catgan.mutation import schedule
from catgan.methods.catgan.settings import PAPER as _CATGAN
from catgan.methods.common.adversarial import AdversarialPhase, AdversarialSettings, likelihood_term
from catgan.methods.common.batches import new_seed
from catgan.methods.common.discriminator import DiscriminatorTrainer, WarmUp, clip_gradient
from catgan.models.decoding.gumbel_softmax import relax
from catgan.models.discriminators.cnn import DiscriminatorSettings
from catgan.settings import Count, CountOrZero, Positive, Weight, settings


@settings
class RelaxedSettings(AdversarialSettings):
    """The departures are those of our CatGAN, which `catgan/settings.py` explains."""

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


class RelGANDiscriminator(DiscriminatorTrainer):
    def __init__(self, batches: CNNBatches, settings: RelaxedSettings) -> None:
        rate = settings.discriminator_rate
        optimiser = torch.optim.Adam(batches.cnn.parameters(), rate, fused=True)
        super().__init__(batches.cnn, optimiser, settings.discriminator_warm_up, settings.clip)
        self.batches, self.settings = batches, settings
        self.batch = math.ceil(settings.batch / batches.k)
        """Sentences a category."""
        self.tau = settings.tau_start

    def start(self) -> None:
        if self.settings.warm_embedding:
            self.batches.warm_embedding()

    def fast(self) -> torch.autocast:
        return fast_products(self.batches.task.device, self.settings.bfloat16)

    def train_on_samples(self) -> float:
        batches = self.batches
        batches.generator.eval()
        batches.cnn.train()
        with self.fast():
            fake = batches.logits(batches.fakes(self.batch, self.tau, new_seed()).embedded)
            real = batches.logits(batches.cnn.embed(batches.real(self.batch)))
            loss = relativistic_loss(real, fake)
        self.descend(loss)
        return loss.item()

    def held_out_scores(self) -> tuple[Tensor, Tensor]:
        with self.fast():
            return self.batches.held_out_scores(8 * self.batch, self.tau)


class RelGAN(AdversarialPhase):
    discriminator: RelGANDiscriminator

    def __init__(self, likelihood: Phase, discriminator: RelGANDiscriminator) -> None:
        batches, settings = discriminator.batches, discriminator.settings
        super().__init__(likelihood, discriminator, settings.iterations, settings.checks)
        self.batches, self.generator, self.settings = batches, batches.generator, settings
        self.endings = torch.tensor(endings(batches.task.vocabulary), device=batches.task.device)
        self.optimiser = torch.optim.Adam(self.generator.parameters(), settings.rate, fused=True)
        self.parts = {**discriminator.parts, "generator optimiser": self.optimiser}

    def generator_loss(self, real: Tensor) -> Tensor:
        """The gradient reaches the generator through the discriminator's input alone."""
        batches, cnn = self.batches, self.batches.cnn
        categories = batches.categories(self.discriminator.batch)
        rollout = roll_out(self.generator, categories, batches.max_length, new_seed())
        ids = rollout.ids
        soft = relax(differentiable(self.generator, rollout, categories), self.discriminator.tau)
        if self.settings.neutral_endings:
            soft.register_hook(lambda grad: neutral_about(self.endings, grad, ids[ids != PAD]))
        embedded = cnn.embed(ids, soft)
        if self.settings.straight_through:
            embedded = cnn.embed(ids) + embedded - embedded.detach()
        return relativistic_loss(batches.logits(embedded), batches.logits(cnn.embed(real)).detach())

    def step(self, step: int, progress: float) -> dict[str, Any]:
        settings, discriminator = self.settings, self.discriminator
        progress = progress * settings.iterations / (settings.horizon or settings.iterations)
        discriminator.tau = schedule(progress, settings.tau_start, settings.tau_target)
        self.generator.eval()
        self.batches.cnn.eval()
        real = self.batches.real(discriminator.batch)
        categories, weight = (
            self.batches.categories(discriminator.batch),
            settings.likelihood_weight,
        )
        with discriminator.fast():
            adversarial = self.generator_loss(real)
            loss = adversarial + likelihood_term(self.generator, real, categories, weight)
        weights = list(self.generator.parameters())
        self.optimiser.zero_grad()
        loss.backward(inputs=weights)
        clip_gradient(weights, settings.clip)
        self.optimiser.step()
        losses = [discriminator.train_on_samples() for _ in range(settings.discriminator_steps)]
        return {"loss": loss.item(), "discriminator_loss": sum(losses) / len(losses)}


def plan(task: Task, settings: RelGANSettings) -> Plan:
    generator, adversarial = mle.new_generator(task, settings), settings.adversarial
    batches = CNNBatches(generator, settings.discriminator, task, adversarial.straight_through)
    if adversarial.warm_embedding:
        batches.check_embeddings("adversarial")
    discriminator = RelGANDiscriminator(batches, adversarial)
    likelihood = mle.Likelihood(generator, task, settings)
    return Plan(generator, [likelihood, WarmUp(discriminator), RelGAN(likelihood, discriminator)])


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
METHOD = Method({"compact": RelGANSettings(), "paper": PAPER}, plan)
