"""RelGAN (Nie et al. 2019): relational memory, Gumbel-softmax, and many readings of a sentence.

CatGAN grew from it, so the two share their networks. The inverse temperature β is CatGAN's τ.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.vocabulary import PAD
from catgan.device import fast_products
from catgan.methods import mle
from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan.batches import AdversarialBatches
from catgan.methods.catgan.gumbel import differentiable, endings, neutral_about, roll_out
from catgan.methods.catgan.mutation import schedule
from catgan.methods.catgan.settings import PAPER as _CATGAN
from catgan.methods.common.adversarial import Adversarial, AdversarialSettings
from catgan.methods.common.batches import new_seed
from catgan.methods.common.warm_up import WarmUp
from catgan.models.decoding.gumbel_softmax import relax
from catgan.models.discriminators.cnn import Discriminator, DiscriminatorSettings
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


class RelGAN(Adversarial):
    settings: RelaxedSettings

    def __init__(
        self, batches: AdversarialBatches, settings: RelaxedSettings, check_samples: int
    ) -> None:
        super().__init__(batches.generator, batches.task, settings, check_samples)
        self.batches, self.discriminator, s = batches, batches.discriminator, settings
        self.count, self.tau = -(-s.batch // batches.k), s.tau_start
        self.endings = torch.tensor(endings(batches.task.vocabulary), device=batches.task.device)
        self.optimiser = torch.optim.Adam(self.generator.parameters(), s.rate, fused=True)
        self.opponent = torch.optim.Adam(
            self.discriminator.parameters(), s.discriminator_rate, fused=True
        )
        self.parts: dict[str, torch.nn.Module | torch.optim.Optimizer] = {
            "discriminator": self.discriminator,
            "its optimiser": self.opponent,
            "generator optimiser": self.optimiser,
        }

    def fast(self) -> torch.autocast:
        return fast_products(self.task.device, self.settings.bfloat16)

    def _logits(self, ids: Tensor) -> Tensor:
        return self.batches.logits(self.discriminator.embed(ids))

    def generator_loss(self, real: Tensor) -> Tensor:
        """The gradient reaches the generator through the discriminator's input alone."""
        batches, s = self.batches, self.settings
        categories = batches.categories(self.count)
        rollout = roll_out(batches.generator, categories, batches.max_length, new_seed())
        ids = rollout.ids
        soft = relax(differentiable(batches.generator, rollout, categories), self.tau)
        if s.neutral_endings:
            soft.register_hook(lambda grad: neutral_about(self.endings, grad, ids[ids != PAD]))
        embedded = self.discriminator.embed(ids, soft)
        if s.straight_through:
            embedded = self.discriminator.embed(ids) + embedded - embedded.detach()
        return relativistic_loss(batches.logits(embedded), self._logits(real).detach())

    def warm_up_step(self) -> float:
        self.generator.eval()
        self.discriminator.train()
        with self.fast():
            fake = self.batches.logits(
                self.batches.fakes(self.count, self.tau, new_seed()).embedded
            )
            loss = relativistic_loss(self._logits(self.batches.real(self.count)), fake)
        self.opponent.zero_grad()
        loss.backward()
        self.clip(list(self.discriminator.parameters()))
        self.opponent.step()
        return loss.item()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        s, weights = self.settings, list(self.generator.parameters())
        self.tau = schedule(
            progress * s.iterations / (s.horizon or s.iterations), s.tau_start, s.tau_target
        )
        self.generator.eval()
        self.discriminator.eval()
        real = self.batches.real(self.count)
        with self.fast():
            loss = self.generator_loss(real) + self.anchor(
                real, self.batches.categories(self.count)
            )
        self.optimiser.zero_grad()
        loss.backward(inputs=weights)
        self.clip(weights)
        self.optimiser.step()
        losses = [self.warm_up_step() for _ in range(s.discriminator_steps)]
        return {"loss": loss.item(), "discriminator_loss": sum(losses) / len(losses)}

    def start(self) -> None:
        """Whichever phase comes first starts the discriminator."""
        if self.settings.warm_embedding and not self.opponent.state:
            self.batches.warm_embedding()

    def discriminator_accuracy(self) -> float:
        with self.fast():
            return self.batches.accuracy(8 * self.count, self.tau)

    warm_up_accuracy = discriminator_accuracy


def plan(task: Task, settings: RelGANSettings) -> Plan:
    generator, s = mle.new_generator(task, settings), settings.adversarial
    sizes = (len(task.vocabulary), len(task.corpus.categories))
    discriminator = Discriminator(settings.discriminator, *sizes).to(task.device)
    batches = AdversarialBatches(generator, discriminator, task, s.straight_through)
    if s.warm_embedding:
        batches.check_embeddings("adversarial")
    last = RelGAN(batches, s, settings.check_samples)
    return Plan(generator, [mle.Likelihood(generator, task, settings), WarmUp(last), last])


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
