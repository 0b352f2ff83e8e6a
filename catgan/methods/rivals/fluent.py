"""`fluent`, our own method: CatGAN's losses and evolution, against a discriminator of windows.

The paper's CNN barely tells a well pre-trained generator from real text, and Eq. 8's gradient is
noisy. Here the discriminator starts from the generator's own features, and trains against samples
drawn hot, which shows it what a slip looks like. The relativistic loss is flat for a window that
already looks as real as the average real one. So the generator gives up improbable stretches, and
does not crowd into its commonest phrases as it does when it is merely cooled.
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.device import fast_products
from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan.evolution import HierarchicalEvolution, Variation
from catgan.methods.catgan.losses import discriminator_loss, real_baselines
from catgan.methods.catgan.mutation import Mutation
from catgan.methods.catgan.population import Individual
from catgan.methods.catgan.settings import HierarchySettings
from catgan.methods.common.batches import RealText
from catgan.methods.common.warm_up import WarmUp
from catgan.methods.mle import Likelihood, MLESettings, new_generator
from catgan.models.decoding.gumbel_softmax import gumbel, noise_shape
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.window import Reading, WindowDiscriminator, WindowSettings
from catgan.models.generators.relational_memory import RelationalGenerator
from catgan.settings import Count, CountOrZero, Positive, Weight, settings


@settings
class FluentEvolutionSettings(HierarchySettings):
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


class WindowEnvironment(RealText):
    def __init__(
        self, generator: RelationalGenerator, task: Task, settings: FluentSettings
    ) -> None:
        super().__init__(task)
        self.generator, self.settings = generator, settings.evolution
        self.discriminator = WindowDiscriminator(settings.discriminator, generator).to(task.device)
        s = self.settings
        self.batch = s.per_category(s.discriminator_batch, self.k)
        learned = [self.discriminator.scale, self.discriminator.directions]
        self.optimiser = torch.optim.Adam(learned, s.discriminator_rate)
        self.parts: dict[str, torch.nn.Module | torch.optim.Optimizer] = {
            "discriminator": self.discriminator,
            "its optimiser": self.optimiser,
        }

    def start(self) -> None:
        self.discriminator.reader.load_state_dict(self.generator.state_dict())

    def fast(self) -> torch.autocast:
        return fast_products(self.task.device, self.settings.bfloat16)

    def fakes(self, count: int, temperature: float) -> Tensor:
        shape = noise_shape(self.k * count, self.max_length, len(self.task.vocabulary))
        noise = gumbel(torch.rand(shape, device=self.task.device))
        with self.fast():
            return draw(self.generator.eval(), self.categories(count), noise, temperature).ids

    def read(self, ids: Tensor) -> Reading:
        with self.fast():
            return self.discriminator(ids, self.categories(len(ids) // self.k))

    def logits(self, ids: Tensor) -> Tensor:
        """(categories, windows, 1), as the losses take them. Windows repeat evenly to fill it."""
        reading, size = self.read(ids), ids.numel() // self.k
        counts = reading.categories.bincount(minlength=self.k)[:, None]
        places = counts.cumsum(0) - counts + torch.arange(size, device=ids.device) * counts // size
        return reading.logits[places, None]

    def step(self, fakes: Tensor) -> float:
        """One step on Eq. 1, against a fresh real batch as large as `fakes`."""
        s, count = self.settings, len(fakes) // self.k
        ids = self.real(count)
        real = self.logits(ids)
        loss = total = discriminator_loss(real, self.logits(fakes))
        if s.mismatch_weight and self.k > 1:
            others = ids.roll(count * int(torch.randint(1, self.k, ())), 0)
            total = loss + s.mismatch_weight * discriminator_loss(real, self.logits(others))
        self.optimiser.zero_grad()
        total.backward()
        self.optimiser.step()
        return loss.item()

    @torch.no_grad()
    def accuracy(self) -> float:
        """How often a held-out window looks more real than one that it trains against."""
        count = 4 * self.batch
        real = self.logits(self.real(count, held_out=True))
        fake = self.logits(self.fakes(count, self.settings.fake_temperature))
        return (real > fake.transpose(1, 2)).float().mean().item()

    def warm_up_step(self) -> float:
        return self.step(self.fakes(self.batch, self.settings.fake_temperature))

    def warm_up_accuracy(self) -> float:
        return self.accuracy()


class Fluent(HierarchicalEvolution):
    """Eq. 8's one noisy token gives way to the whole distribution softmax(τ · o)."""

    def __init__(self, environment: WindowEnvironment, settings: FluentSettings) -> None:
        generator, task = environment.generator, environment.task
        super().__init__(generator, task, settings.evolution, settings.check_samples)
        self.environment = environment
        self.parts = {**environment.parts, "population": self.population}

    def start(self) -> None:
        if not self.settings.discriminator_warm_up:
            self.environment.start()
        super().start()

    @torch.no_grad()
    def contest(self, size: int, mutations: Sequence[Mutation]) -> tuple[Tensor, Reading, Tensor]:
        """The generator's sentences at the scheduled τ, their reading, and real text's logits."""
        environment = self.environment
        count = self.settings.per_category(size, environment.k)
        ids = environment.fakes(count, 1 / _scheduled(mutations))
        real = environment.logits(environment.real(environment.batch))
        return ids, environment.read(ids), real[..., 0]

    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        environment = self.environment
        ids, reading, real = self.contest(self.settings.batch, mutations)
        categories = environment.categories(len(ids) // environment.k)
        with environment.fast():
            logits = self.generator.logits(self.generator.memories(ids, categories))
        return Variation(
            logits, self.grad_logits(logits.detach().float(), reading, real, mutations)
        )

    def grad_logits(
        self, logits: Tensor, reading: Reading, real: Tensor, mutations: Sequence[Mutation]
    ) -> Iterator[tuple[Tensor, float]]:
        """The loss is the objective's expectation over each next token, plus a KL to the reader."""
        anchor, share = self.environment.settings.anchor_weight, 1 / (len(real) + 1)
        fake = self.environment.discriminator.alternatives(reading)
        costs = {}
        for objective in dict.fromkeys(name for name, _, _ in mutations):
            own, pooled = real_baselines(objective, real, reading.categories)
            cost = F.softplus(own[:, None] - fake).lerp_(F.softplus(pooled[:, None] - fake), share)
            costs[objective] = cost.sub_(reading.logprobs, alpha=anchor)
        policies = {}
        for objective, _, tau in mutations:
            if tau not in policies:
                scaled = tau * logits
                policies[tau] = scaled.softmax(1), scaled.log_softmax(1)
            policy, log_policy = policies[tau]
            grad = costs[objective].add(log_policy, alpha=anchor).mul_(policy)
            expected = grad.sum(1, keepdim=True)
            grad.addcmul_(policy, expected, value=-1)  # through the softmax
            yield grad.mul_(tau / len(grad)), expected.mean().item()

    @torch.no_grad()
    def fitnesses(
        self, children: Sequence[Individual], mutations: Sequence[Mutation]
    ) -> list[tuple[float, float]]:
        """Expectations over each child's next token, after the openings of fresh sentences."""
        environment = self.environment
        self.become(self.population.parents()[0])
        ids, reading, real = self.contest(self.settings.fitness_samples, mutations)
        categories, tau = environment.categories(len(ids) // environment.k), _scheduled(mutations)
        fake = environment.discriminator.alternatives(reading)
        quality = fake.sub_(real.mean(1)[reading.categories, None]).sigmoid_()

        def fitness(child: RelationalGenerator) -> Tensor:
            scaled = tau * child.logits(child.memories(ids, categories))
            policy = scaled.softmax(1)
            sums = [(policy * quality).sum(), -(policy * scaled.log_softmax(1)).sum()]
            return torch.stack(sums) / len(policy)

        if self.batched:
            return list(map(tuple, self.stacked(children).map(fitness).tolist()))
        found = []
        for child in children:
            self.become(child)
            found.append(fitness(self.generator))
        return list(map(tuple, torch.stack(found).tolist()))

    def train_discriminator(self, taus: Sequence[float]) -> float:
        environment, shares = self.environment, []
        count = math.ceil(environment.batch / len(taus))
        for survivor in self.population.parents():
            self.become(survivor)
            fakes = environment.fakes(count, environment.settings.fake_temperature)
            shares.append(fakes.unflatten(0, (environment.k, count)))
        return environment.step(torch.cat(shares, 1).flatten(0, 1))

    def discriminator_accuracy(self) -> float:
        return self.environment.accuracy()


def _scheduled(mutations: Sequence[Mutation]) -> float:
    return next(tau for _, direction, tau in mutations if direction == 0)


def plan(task: Task, settings: FluentSettings) -> Plan:
    generator = new_generator(task, settings)
    environment = WindowEnvironment(generator, task, settings)
    adversarial = [WarmUp(environment, time_share=0.03), Fluent(environment, settings)]
    return Plan(generator, [Likelihood(generator, task, settings), *adversarial])


METHOD = Method({"compact": FluentSettings()}, plan)
