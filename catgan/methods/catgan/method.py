"""CatGAN's iteration, made fast. `reference.py` is the same, written the obvious way."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from catgan.data.vocabulary import END, PAD
from catgan.device import fast_products
from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan import fitness
from catgan.methods.catgan.batches import AdversarialBatches
from catgan.methods.catgan.evolution import HierarchicalEvolution, Variation
from catgan.methods.catgan.gumbel import Rollout, endings, neutral_about, roll_out
from catgan.methods.catgan.losses import OBJECTIVES, cat_rs, discriminator_loss
from catgan.methods.catgan.mutation import Mutation
from catgan.methods.catgan.population import Individual
from catgan.methods.catgan.settings import PAPER, CatGANSettings, EvolutionSettings
from catgan.methods.common.batches import new_seed
from catgan.methods.common.warm_up import WarmUp
from catgan.methods.mle import Likelihood, new_generator
from catgan.models.decoding.gumbel_softmax import relax
from catgan.models.discriminators.cnn import Discriminator


class Environment:
    """The discriminator in training: what the generators evolve against."""

    def __init__(self, batches: AdversarialBatches, settings: EvolutionSettings) -> None:
        self.batches, self.settings = batches, settings
        self.discriminator = batches.discriminator
        self.batch = settings.per_category(settings.batch, batches.k)
        rate = settings.discriminator_rate
        self.optimiser = torch.optim.Adam(self.discriminator.parameters(), rate, fused=True)
        self.parts: dict[str, torch.nn.Module | torch.optim.Optimizer] = {
            "discriminator": self.discriminator,
            "its optimiser": self.optimiser,
        }

    def start(self) -> None:
        if self.settings.warm_embedding:
            self.batches.warm_embedding()

    def fast(self) -> torch.autocast:
        """For gradients only. Fitness needs full precision, as the children differ so little."""
        return fast_products(self.batches.task.device, self.settings.bfloat16)

    def fakes(self, count: int, tau: float) -> Tensor:
        with self.fast():
            return self.batches.fakes(count, tau, new_seed()).embedded

    def step(self, fakes: Tensor) -> float:
        """One step on Eq. 1, against a fresh real batch as large as `fakes`."""
        batches, s = self.batches, self.settings
        self.discriminator.train()
        count = len(fakes) // batches.k
        embedded = self.discriminator.embed(batches.real(count))
        with self.fast():
            real = batches.logits(embedded)
            loss = total = discriminator_loss(real, batches.logits(fakes))
            if s.mismatch_weight and batches.k > 1 and self.discriminator.settings.told_category:
                others = embedded.roll(count * int(torch.randint(1, batches.k, ())), 0)
                total = loss + s.mismatch_weight * discriminator_loss(real, batches.logits(others))
        self.optimiser.zero_grad()
        total.backward()
        clip_grad_norm_(self.discriminator.parameters(), s.clip)
        self.optimiser.step()
        return loss.item()

    def accuracy(self, tau: float) -> float:
        with self.fast():
            return self.batches.accuracy(8 * self.batch, tau)

    def warm_up_step(self) -> float:
        self.batches.generator.eval()
        return self.step(self.fakes(self.batch, self.settings.tau_start))

    def warm_up_accuracy(self) -> float:
        return self.accuracy(self.settings.tau_start)


class CatGAN(HierarchicalEvolution):
    """Children learn through Eq. 8's soft tokens, and are judged on sentences of their own."""

    settings: EvolutionSettings

    def __init__(self, environment: Environment, settings: CatGANSettings) -> None:
        self.environment, self.batches = environment, environment.batches
        batches, self.discriminator = self.batches, self.batches.discriminator
        super().__init__(
            batches.generator, batches.task, settings.evolution, settings.check_samples
        )
        self.parts = {**environment.parts, "population": self.population}
        self.stored_discriminator = self.discriminator
        self.written: list[tuple[Tensor, Tensor]] = []
        """What each child wrote when its fitness was measured."""
        self.endings = torch.tensor(endings(batches.task.vocabulary), device=batches.task.device)

    def start(self) -> None:
        if not self.settings.discriminator_warm_up:
            self.environment.start()
        super().start()

    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        s, batches = self.settings, self.batches
        self.discriminator.eval()
        categories = batches.categories(self.environment.batch)
        ids = batches.real(self.environment.batch)
        with torch.no_grad(), self.environment.fast():
            real = batches.logits(self.discriminator.embed(ids))
            rollout = roll_out(self.generator, categories, batches.max_length, new_seed())
        anchor: Tensor | float = 0.0
        if s.likelihood_weight:
            with self.environment.fast():
                nll = self.generator.summed_nll(ids, categories) / (ids >= END).sum()
            anchor = self.gradient(s.likelihood_weight * (batches.k + 1) * nll)
        with self.environment.fast():
            logits = self.generator.logits(self.generator.memories(rollout.ids, categories))
        return Variation(logits, self.grad_logits(real, rollout, mutations), anchor)

    def grad_logits(
        self, real: Tensor, rollout: Rollout, mutations: Sequence[Mutation]
    ) -> Iterator[tuple[Tensor, float]]:
        hard = self.settings.straight_through
        order = torch.randperm(len(rollout.ids))
        soft = {tau: relax(rollout.perturbed, tau) for tau in {tau for _, _, tau in mutations}}
        found: dict[str, tuple[Tensor, float]] = {}
        for objective, _, tau in mutations:
            # Hard tokens are the same at every τ, so one pass of the discriminator serves all.
            if not hard or objective not in found:
                read = None if hard else soft[tau]
                found = {objective: self.grad_soft(objective, real, rollout.ids, read, order)}
            grad_soft, loss = found[objective]
            grad = soft[tau] * grad_soft
            grad.addcmul_(soft[tau], grad.sum(1, keepdim=True), value=-1)  # through the softmax
            yield grad.mul_(tau), loss

    def grad_soft(
        self,
        objective: str,
        real: Tensor,
        ids: Tensor,
        soft: Tensor | None,
        order: Tensor | None = None,
    ) -> tuple[Tensor, float]:
        """The objective's gradient with respect to each token's row of Eq. 8, and its value."""
        function = partial(cat_rs, order=order) if objective == "CatRS" else OBJECTIVES[objective]
        with torch.no_grad(), self.environment.fast():
            embedded = self.discriminator.embed(ids, soft)
        with self.environment.fast():
            loss = function(real, self.batches.logits(embedded.requires_grad_()))
        (grad_embedded,) = torch.autograd.grad(loss, embedded)
        with torch.no_grad(), self.environment.fast():
            grad = grad_embedded[ids != PAD] @ self.discriminator.words.weight.T
        if self.settings.neutral_endings:
            grad = neutral_about(self.endings, grad, ids[ids != PAD])
        return grad.float(), loss.item()

    @torch.no_grad()
    def fitnesses(
        self, children: Sequence[Individual], mutations: Sequence[Mutation]
    ) -> list[tuple[float, float]]:
        batches, taus = self.batches, [tau for _, _, tau in mutations]
        count = self.settings.per_category(self.settings.fitness_samples, batches.k)
        real = batches.logits(self.discriminator.embed(batches.real(count)))
        seed = new_seed()  # One noise for all the children, or near-ties would be coin tosses.
        if self.batched:
            fakes = batches.fakes_by(self.stacked(children), count, taus, seed)
            embedded, nll_div = zip(*fakes, strict=True)
            categories = batches.categories(count).repeat(len(children))
            logits = batches.logits(torch.cat(embedded), categories).view(
                len(children), *real.shape
            )
            self.written = batches.written
            f_temp = torch.func.vmap(partial(fitness.f_temp, real))(logits)
            return list(zip(f_temp.tolist(), torch.stack(nll_div).tolist(), strict=True))
        found, self.written = [], []
        for child, tau in zip(children, taus, strict=True):
            found.append(self.fitness(child, tau, real, seed))
            self.written += batches.written
        return found

    def step(self, step: int, progress: float) -> dict[str, Any]:
        record = super().step(step, progress)
        return record | ({"sentences": self.sentences()} if self.written else {})

    def sentences(self) -> dict[str, Any]:
        """One sentence by each child, on the same noise: the first on which any two differ."""
        categories, rows = self.written[0][0], torch.stack([ids for _, ids in self.written])
        differing = (rows != rows[0]).any(2).any(0)
        row, task = int(differing.int().argmax()), self.batches.task
        return {
            "category": task.categories[int(categories[row])],
            "tokens": [task.vocabulary.decode(ids) for ids in rows[:, row].tolist()],
            "differing": int(differing.sum()),
            "of": len(differing),
        }

    @torch.no_grad()
    def fitness(
        self, child: Individual, tau: float, real: Tensor, seed: int
    ) -> tuple[float, float]:
        """F_temp (Eq. 13) and NLL_div (Eq. 12), from one sampling pass."""
        self.become(child)
        fakes = self.batches.fakes(real.shape[1], tau, seed)
        return fitness.f_temp(
            real, self.batches.logits(fakes.embedded)
        ).item(), fakes.nll_div.item()

    def train_discriminator(self, taus: Sequence[float]) -> float:
        count, shares = math.ceil(self.environment.batch / len(taus)), []
        for survivor, tau in zip(self.population.parents(), taus, strict=True):
            self.become(survivor)
            shares.append(self.environment.fakes(count, tau).unflatten(0, (self.batches.k, count)))
        return self.environment.step(torch.cat(shares, 1).flatten(0, 1))

    def discriminator_accuracy(self) -> float:
        return self.environment.accuracy(self.tau)


def plan(task: Task, settings: CatGANSettings) -> Plan:
    generator = new_generator(task, settings)
    sizes = (len(task.vocabulary), len(task.corpus.categories))
    discriminator = Discriminator(settings.discriminator, *sizes).to(task.device)
    s = settings.evolution
    environment = Environment(
        AdversarialBatches(generator, discriminator, task, s.straight_through), s
    )
    if s.warm_embedding:
        environment.batches.check_embeddings("evolution")
    pretraining = Likelihood(generator, task, settings)
    return Plan(generator, [pretraining, WarmUp(environment), CatGAN(environment, settings)])


METHOD = Method({"compact": CatGANSettings(), "paper": PAPER}, plan)
