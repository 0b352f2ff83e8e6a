"""CatGAN against a discriminator that can read, for the relational memory or an adapter."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector

from catgan.errors import CatGANError
from catgan.methods import mle_lm
from catgan.methods.base import Check, Method, Phase, Plan, Task
from catgan.methods.catgan import fitness
from catgan.methods.catgan.evolution import Evolution, Variation
from catgan.methods.catgan.gumbel import neutral_about, perturbed_given
from catgan.methods.catgan.losses import OBJECTIVES, real_baselines, relative
from catgan.methods.catgan.mutation import Mutation
from catgan.methods.catgan.players import AdapterPlayer, Lines, Player, SmallPlayer
from catgan.methods.catgan.population import Individual
from catgan.methods.catgan.reading_environment import ReadingEnvironment
from catgan.methods.catgan.selection import Child, select
from catgan.methods.catgan.settings import (
    AdapterReadingSettings,
    ReadingSettings,
    SmallReadingSettings,
)
from catgan.methods.common.batches import new_seed
from catgan.methods.common.warm_up import WarmUp
from catgan.methods.mle import Likelihood, new_generator
from catgan.models.decoding.gumbel_softmax import relax
from catgan.models.generators.pretrained import ARCHITECTURE
from catgan.models.store.checkpoint import PRETRAINED

_SHOWN = 4
"""Sentences that each child writes for the log."""


class ReadingCatGAN(Evolution):
    time_share = 2.0
    keeps = "healthy"
    settings: ReadingSettings

    def __init__(self, environment: ReadingEnvironment) -> None:
        self.environment, self.player, s = environment, environment.player, environment.settings
        super().__init__(self.player.weights, s)
        self.steps, self.check_every = s.iterations, math.ceil(s.iterations / s.checks)
        self.origin = nn.Module()
        self.origin.register_buffer("weights", torch.zeros_like(self.population.members[0, 0]))
        self.parts = {**environment.parts, "population": self.population, "origin": self.origin}
        self.stored_discriminator, device = environment.probe, self.player.task.device
        self.table = environment.reader.table(self.player.spellings)
        self.endings = torch.tensor(self.player.endings, device=device)

    def start(self) -> None:
        super().start()
        self.origin.get_buffer("weights").copy_(parameters_to_vector(self.weights).detach())

    def _flat(self, lines: Lines) -> tuple[Tensor, Tensor]:
        """Every token, and the number of its sentence."""
        pairs = [(token, row) for row, line in enumerate(lines) for token in line]
        tokens, rows = torch.tensor(pairs, device=self.table.device).T
        return tokens, rows

    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        player, parent = self.player, parameters_to_vector(self.weights).detach()
        categories = player.categories(self.environment.batch)
        lines = player.write(categories, new_seed())
        score = player.scorer(lines, categories)
        with torch.no_grad():
            self.take(self.origin.get_buffer("weights"))
            origin = score().log_softmax(1)
            self.take(parent)
        logits = score()
        now = logits.detach().log_softmax(1)
        excess, chances = now - origin, now.exp()
        anchor = chances * (excess - (chances * excess).sum(1, keepdim=True))
        anchor *= self.settings.anchor_weight * (self.environment.k + 1) / len(lines)
        adversarial = self._by_score if self.settings.gradient == "score" else self._by_gumbel
        found = adversarial(lines, categories, now, mutations)
        return Variation(logits, ((grad.add_(anchor), loss) for grad, loss in found))

    def _by_gumbel(
        self, lines: Lines, categories: Tensor, logprobs: Tensor, mutations: Sequence[Mutation]
    ) -> Iterator[tuple[Tensor, float]]:
        """Straight through: the reader reads hard tokens, and Eq. 8 carries the gradient."""
        environment, (tokens, rows) = self.environment, self._flat(lines)
        directions = environment.probe.directions(categories).detach()
        features, slopes = environment.reader.slopes(self.player.spelled(lines), directions)
        environment.recent.add(features)
        with torch.no_grad():
            real = environment.logits(environment.real_batch(environment.batch))
            fake = environment.logits(features)
        per_logit = neutral_about(self.endings, slopes @ self.table.T, tokens)
        perturbed = perturbed_given(logprobs, tokens)
        by_tau = {}
        for objective, _, tau in mutations:
            if tau not in by_tau:
                soft = relax(perturbed, tau)
                by_tau[tau] = tau * soft * (per_logit - (soft * per_logit).sum(1, keepdim=True))
            loss = OBJECTIVES[objective](real, fake.requires_grad_())
            (grad_fake,) = torch.autograd.grad(loss, fake)
            yield by_tau[tau] * grad_fake.flatten()[rows, None], loss.item()

    def _by_score(
        self, lines: Lines, categories: Tensor, logprobs: Tensor, mutations: Sequence[Mutation]
    ) -> Iterator[tuple[Tensor, float]]:
        """Each sample's own part of the objective, less its category's mean, weighs -log p.

        No soft token is read, so τ sharpens the discriminator's verdict instead.
        """
        environment, (tokens, rows) = self.environment, self._flat(lines)
        features, k = environment.reader.features(self.player.texts(lines)), environment.k
        environment.recent.add(features)
        with torch.no_grad():
            real = environment.logits(environment.real_batch(environment.batch))[..., 0]
            fake = environment.logits(features).flatten()
        per_logprob = F.one_hot(tokens, logprobs.shape[1]) - logprobs.exp()
        baselines = {name: real_baselines(name, real, categories) for name in OBJECTIVES}
        for objective, _, tau in mutations:
            own, pooled = (F.softplus(tau * (base - fake)) / tau for base in baselines[objective])
            costs = ((k * own + pooled) / len(lines)).view(k, -1)
            advantages = (costs - costs.mean(1, keepdim=True)).flatten()
            yield per_logprob * advantages[rows, None], costs.sum().item()

    @torch.no_grad()
    def fitnesses(
        self, children: Sequence[Individual], mutations: Sequence[Mutation]
    ) -> list[tuple[float, float]]:
        """Departure: all are judged on one fresh sample of the parent's, by importance weights."""
        if len(children) == 1:
            return [(0.0, 0.0)]
        environment, player, s = self.environment, self.player, self.settings
        self.become(self.population.parents()[0])
        categories = player.categories(s.per_category(s.fitness_samples, environment.k))
        lines = player.write(categories, new_seed())
        features, score = (
            environment.reader.features(player.texts(lines)),
            player.scorer(lines, categories),
        )
        environment.recent.add(features)
        fooling = relative(*(environment.logits(f)[..., 0] for f in (features, environment.real)))
        tokens, rows = self._flat(lines)

        def measured() -> tuple[Tensor, float]:
            logprobs = score().log_softmax(1)
            own = logprobs.gather(1, tokens[:, None])[:, 0]
            entropy = -(logprobs.exp() * logprobs).sum(1)
            return own.new_zeros(len(lines)).index_add_(0, rows, own), entropy.mean().item()

        parent, found = measured()[0], []
        for child in children:
            self.become(child)
            logprobs, nll_div = measured()
            weights = (logprobs - parent).view_as(fooling).softmax(1)
            found.append(((weights * fooling.sigmoid()).sum(1).mean().item(), nll_div))
        return found

    def selected(
        self, children: Sequence[Child], individuals: Sequence[Individual], step: int
    ) -> tuple[list[int], list[int], dict[str, Any]]:
        s, remarks = self.settings, dict[str, Any]()
        first, survivors = select(children, s.parents)
        if s.review_every and step % s.review_every == 0:
            remarks["sentences"] = self._sentences(individuals, step // s.review_every)
            if len(first) > 1:
                again = self.fitnesses([individuals[i] for i in first], [])
                scores = [fitness.f_obj(*one, s.diversity_weight) for one in again]
                remarks["wins_again"] = first[scores.index(max(scores))] == survivors[0]
        if s.random_survivor:
            survivors = torch.randperm(len(children))[: s.parents].tolist()
        return first, survivors, remarks

    def _sentences(self, children: Sequence[Individual], turn: int) -> dict[str, Any]:
        """One sentence by each child, on the same noise: the first on which any two differ."""
        task, seed, written = self.player.task, new_seed(), []
        category = turn % self.environment.k
        for child in children:
            self.become(child)
            written.append(self.player.write(torch.full((_SHOWN,), category), seed))
        differing = [len(set(map(tuple, row))) > 1 for row in zip(*written, strict=True)]
        row = differing.index(max(differing))
        return {
            "category": task.categories[category],
            "tokens": [self.player.tokens(lines[row]) for lines in written],
            "differing": sum(differing),
            "of": _SHOWN,
        }

    def train_discriminator(self, taus: Sequence[float]) -> float:
        return self.environment.step()

    def check(self) -> Check:
        check = self.player.check()
        check.figures["discriminator"] = self.environment.warm_up_accuracy()
        return check


def _phases(player: Player, settings: ReadingSettings) -> tuple[list[Phase], dict[str, Any]]:
    if player.task.corpus.oracle or player.task.corpus.puzzle:
        raise CatGANError("A pretrained reader needs real text, and this corpus is synthetic.")
    environment = ReadingEnvironment(player, settings)
    phases = [WarmUp(environment, time_share=0.3), ReadingCatGAN(environment)]
    return phases, {"reader": asdict(environment.reader.identity)}


def small_plan(task: Task, settings: SmallReadingSettings) -> Plan:
    first = Likelihood(new_generator(task, settings), task, settings)
    phases, facts = _phases(SmallPlayer(first), settings.evolution)
    return Plan(first.generator, [first, *phases], facts=facts)


def adapter_plan(task: Task, settings: AdapterReadingSettings) -> Plan:
    first, own = mle_lm.likelihood(task, settings)
    phases, facts = _phases(AdapterPlayer(first, settings.evolving_blocks), settings.evolution)
    return Plan(first.network, [first, *phases], facts=own | facts)


SMALL = Method({"reader": SmallReadingSettings()}, small_plan)
ADAPTER = Method.of(ARCHITECTURE, {PRETRAINED: AdapterReadingSettings()}, adapter_plan)
