"""`fluent`, our own method: CatGAN's losses and evolution, against a discriminator of windows.

The paper's CNN barely tells a well pre-trained generator from real text, and Eq. 8's gradient is
noisy. Here the discriminator starts from the generator's own features, and trains against samples
drawn hot, which shows it what a slip looks like. The relativistic loss is flat for a window that
already looks as real as the average real one. So the generator gives up improbable stretches, and
does not crowd into its commonest phrases as it does when it is merely cooled.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan.discriminator import RelativisticDiscriminator
from catgan.methods.catgan.evolution import Individual, Mutation, Offspring
from catgan.methods.catgan.generators import EvolvingGenerator
from catgan.methods.catgan.gradients import Gradient, Gradients, Variation
from catgan.methods.catgan.losses import real_baselines
from catgan.methods.catgan.method import CatGAN
from catgan.methods.catgan.settings import EvolutionSettings
from catgan.methods.common.adversarial import WarmUp, descend
from catgan.methods.mle import MLESettings, pretraining
from catgan.models.discriminators.window import WindowNetwork, Windows, WindowSettings
from catgan.models.generators.relational_memory import RelationalGenerator
from catgan.settings import Count, CountOrZero, Positive, Weight, settings


@settings
class FluentEvolutionSettings(EvolutionSettings):
    diversity_weight: Weight = 0.1
    """At the paper's 0.001, the child that merely sharpens most always wins."""
    tau_start: Positive = 1.2
    tau_target: Positive = 1.4
    fitness_samples: Count = 16
    generator_rate: Positive = 1.2e-3
    one_cycle: bool = True
    discriminator_rate: Positive = 0.01
    discriminator_steps: Count = 1
    clip: Positive = 0.5
    mismatch_weight: Weight = 0.0
    discriminator_warm_up: CountOrZero = 40

    discriminator_batch: Count = 16
    """Sentences a category."""
    fake_temperature: Positive = 3.0
    """Departure: the discriminator trains against samples drawn at this temperature."""
    anchor_weight: Weight = 0.25
    """Departure: the generator's loss includes its KL divergence from the pre-trained one."""


@settings
class FluentSettings(MLESettings):
    discriminator: WindowSettings = WindowSettings()
    evolution: FluentEvolutionSettings = FluentEvolutionSettings()


class WindowDiscriminator(RelativisticDiscriminator):
    """Trains the window network. A batch holds token ids, and every window gets a score."""

    stored_with_model = False
    network: WindowNetwork
    settings: FluentEvolutionSettings

    def __init__(self, generator: EvolvingGenerator, settings: FluentSettings) -> None:
        evolution = settings.evolution
        assert isinstance(generator.network, RelationalGenerator)
        network = WindowNetwork(settings.discriminator, generator.network).to(generator.task.device)
        learned = [network.scale, network.directions]
        optimiser = torch.optim.Adam(learned, evolution.discriminator_rate)
        super().__init__(generator, network, optimiser, evolution)
        self.batch = evolution.per_category(evolution.discriminator_batch, self.k)

    def start(self) -> None:
        self.network.reader.load_state_dict(self.generator.network.state_dict())

    def categories_of(self, ids: Tensor) -> Tensor:
        return self.text.categories(len(ids) // self.k)

    def fakes(self, count: int, temperature: float) -> Tensor:
        return self.draw(self.generator.network, self.text.categories(count), temperature)

    def read(self, ids: Tensor) -> Windows:
        with self.fast():
            return self.network(ids, self.categories_of(ids))

    def logits(self, batch: Tensor) -> Tensor:
        """(categories, windows, 1). A category with fewer windows repeats them evenly."""
        windows, size = self.read(batch), batch.numel() // self.k
        counts = windows.categories.bincount(minlength=self.k)[:, None]
        offsets = torch.arange(size, device=batch.device) * counts // size
        return windows.logits[counts.cumsum(0) - counts + offsets, None]

    def held_out_scores(self) -> tuple[Tensor, Tensor]:
        """The samples are as hot as those that it trains against."""
        real = self.logits(self.text.real(4 * self.batch, held_out=True))
        fake = self.logits(self.fakes(4 * self.batch, self.settings.fake_temperature))
        return real[..., 0], fake[..., 0]

    def train_on_samples(self) -> float:
        return self._step(self.fakes(self.batch, self.settings.fake_temperature))

    def train_against(self, survivors: Sequence[Individual], taus: Sequence[float]) -> float:
        hot = self.settings.fake_temperature
        return self._step(self.survivors_batch(survivors, [hot] * len(taus), self.fakes))

    def _step(self, fakes: Tensor) -> float:
        loss, total = self.losses(self.text.real(len(fakes) // self.k), fakes)
        descend(self.optimiser, total)
        return loss.item()

    @torch.no_grad()
    def sample_and_read(self, size: int, tau: float) -> tuple[Tensor, Windows, Tensor]:
        """Samples at T = 1 / τ, their windows, and the logits of a real batch's windows."""
        ids = self.fakes(self.settings.per_category(size, self.k), 1 / tau)
        real = self.logits(self.text.real(self.batch))
        return ids, self.read(ids), real[..., 0]

    @torch.no_grad()
    def fitnesses(self, offspring: Offspring) -> list[tuple[float, float]]:
        """Expectations over each child's next token, after every prefix of the parent's samples."""
        network, tau = self.generator.network, _scheduled_tau(offspring.mutations)
        self.generator.load(offspring.parent.weights)
        ids, windows, real = self.sample_and_read(self.settings.fitness_samples, tau)
        fake = self.network.alternatives(windows)
        quality = fake.sub_(real.mean(1)[windows.categories, None]).sigmoid_()
        fitnesses = []
        for child in offspring.children:
            self.generator.load(child.weights)
            scaled = tau * network.logits(network.memories(ids, self.categories_of(ids)))
            policy = scaled.softmax(1)
            f_temp = (policy * quality).sum() / len(policy)
            nll_div = -(policy * scaled.log_softmax(1)).sum() / len(policy)
            fitnesses.append((f_temp.item(), nll_div.item()))
        return fitnesses


class ExpectedGradient(Gradient):
    """Eq. 8's one noisy token gives way to the whole distribution softmax(τ · o)."""

    def __init__(self, discriminator: WindowDiscriminator) -> None:
        self.discriminator, self.settings = discriminator, discriminator.settings

    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        discriminator, tau = self.discriminator, _scheduled_tau(mutations)
        network = discriminator.generator.network
        ids, windows, real = discriminator.sample_and_read(self.settings.batch, tau)
        with discriminator.fast():
            logits = network.logits(network.memories(ids, discriminator.categories_of(ids)))
        return Variation(logits, self.gradients(logits.detach().float(), windows, real, mutations))

    def gradients(
        self, logits: Tensor, windows: Windows, real: Tensor, mutations: Sequence[Mutation]
    ) -> Gradients:
        """The loss is the objective's expectation over each next token, plus a KL to the reader."""
        kl_weight, pooled_share = self.settings.anchor_weight, 1 / (len(real) + 1)
        fake = self.discriminator.network.alternatives(windows)
        costs = {}
        for objective in dict.fromkeys(objective for objective, _, _ in mutations):
            in_category, pooled = (
                F.softplus(baseline[:, None] - fake)
                for baseline in real_baselines(objective, real, windows.categories)
            )
            cost = in_category.lerp_(pooled, pooled_share)
            costs[objective] = cost.sub_(windows.logprobs, alpha=kl_weight)
        policies = {}
        for objective, _, tau in mutations:
            if tau not in policies:
                scaled = tau * logits
                policies[tau] = scaled.softmax(1), scaled.log_softmax(1)
            policy, log_policy = policies[tau]
            grad = costs[objective].add(log_policy, alpha=kl_weight).mul_(policy)
            expected = grad.sum(1, keepdim=True)
            grad.addcmul_(policy, expected, value=-1)  # through the softmax
            yield grad.mul_(tau / len(grad)), expected.mean().item()


def _scheduled_tau(mutations: Sequence[Mutation]) -> float:
    return next(tau for _, direction, tau in mutations if direction == 0)


def plan(task: Task, settings: FluentSettings) -> Plan:
    generator = EvolvingGenerator(pretraining(task, settings))
    discriminator = WindowDiscriminator(generator, settings)
    evolution = CatGAN(discriminator, ExpectedGradient(discriminator))
    phases = [generator.likelihood, WarmUp(discriminator, time_share=0.03), evolution]
    return Plan(generator.network, phases)


METHOD = Method("relational-memory", {"compact": FluentSettings()}, plan)
