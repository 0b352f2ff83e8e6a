"""CatGAN against a discriminator that can read, for the relational memory or an adapter."""

import math
from collections.abc import Callable, Iterator, Sequence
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
from catgan.storage.checkpoint import PRETRAINED

_SHOWN = 8
"""Sentences that each child writes for the log."""
_ROWS = 96
"""Tokens whose logits exist at once; this many stay in the processor's cache."""


def _in_blocks(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    blocks = zip(*(tensor.detach().split(_ROWS) for tensor in tensors), strict=True)
    return torch.cat([function(*block) for block in blocks])


class ReadingCatGAN(Evolution):
    """Reading is dear, so each sample serves twice: it judges the children of the parent that wrote
    it, and then teaches the next children.
    """

    time_share = 2.0
    keeps = "healthy"
    momentum = 0.0
    """With any, most of a child's step would be inherited, and children would hardly differ."""
    settings: ReadingSettings

    def __init__(self, environment: ReadingEnvironment) -> None:
        self.environment, self.player, s = environment, environment.player, environment.settings
        super().__init__(self.player.weights, s)
        self.steps, self.check_every = s.iterations, math.ceil(s.iterations / s.checks)
        self.judged_on = min(environment.batch, s.per_category(s.fitness_samples, environment.k))
        self.origin = nn.Module()
        self.origin.register_buffer("weights", torch.zeros_like(self.population.members[0, 0]))
        self.parts = {**environment.parts, "population": self.population, "origin": self.origin}
        self.stored_discriminator, device = environment.probe, self.player.task.device
        self.table = environment.reader.table(self.player.spellings)
        self.endings = torch.tensor(self.player.endings, device=device)

    def start(self) -> None:
        super().start()
        self.origin.get_buffer("weights").copy_(parameters_to_vector(self.weights).detach())
        self.environment.latest.replace(*self.environment.sample(self.environment.batch))

    def _flat(self, lines: Lines) -> tuple[Tensor, Tensor]:
        """Every token, and the number of its sentence."""
        pairs = [(token, row) for row, line in enumerate(lines) for token in line]
        tokens, rows = torch.tensor(pairs, device=self.table.device).T
        return tokens, rows

    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        player, parent = self.player, parameters_to_vector(self.weights).detach()
        categories = player.categories(self.environment.batch)
        lines = self.environment.latest.lines
        score = player.scorer(lines, categories)
        with torch.no_grad():
            self.take(self.origin.get_buffer("weights"))
            origin = score()
            self.take(parent)
        states = score()
        anchor = _in_blocks(self._divergence, states, origin)
        anchor *= self.settings.anchor_weight * (self.environment.k + 1) / len(lines)
        adversarial = self._by_score if self.settings.gradient == "score" else self._by_gumbel
        found = adversarial(lines, categories, states, mutations)
        return Variation(states, ((grad.add_(anchor), loss) for grad, loss in found))

    def _divergence(self, states: Tensor, origin: Tensor) -> Tensor:
        """The gradient of each token's KL divergence from the generator as it started."""
        now = self.player.logprobs(states)
        excess, chances = now - self.player.logprobs(origin), now.exp()
        return self.player.grad_states(excess.sub_((chances * excess).sum(1, True)).mul_(chances))

    def _by_gumbel(
        self, lines: Lines, categories: Tensor, states: Tensor, mutations: Sequence[Mutation]
    ) -> Iterator[tuple[Tensor, float]]:
        """Straight through: the reader reads hard tokens, and Eq. 8 carries the gradient."""
        environment, (tokens, rows) = self.environment, self._flat(lines)
        directions = environment.probe.directions(categories).detach()
        features, slopes = environment.reader.slopes(self.player.spelled(lines), directions)
        with torch.no_grad():
            real = environment.logits(environment.real_batch(environment.batch))
            fake = environment.logits(features)
        taus = list(dict.fromkeys(tau for *_, tau in mutations))

        def relaxed(states: Tensor, slopes: Tensor, tokens: Tensor) -> Tensor:
            per_logit = (slopes.to(self.table.dtype) @ self.table.T).float()
            per_logit = neutral_about(self.endings, per_logit, tokens)
            perturbed, found = perturbed_given(self.player.logprobs(states), tokens), []
            for tau in taus:
                soft = relax(perturbed, tau)
                centred = per_logit - (soft * per_logit).sum(1, keepdim=True)
                found.append(tau * self.player.grad_states(soft.mul_(centred)))
            return torch.stack(found, 1)

        by_tau = dict(zip(taus, _in_blocks(relaxed, states, slopes, tokens).unbind(1), strict=True))
        for objective, _, tau in mutations:
            loss = OBJECTIVES[objective](real, fake.requires_grad_())
            (grad_fake,) = torch.autograd.grad(loss, fake)
            yield by_tau[tau] * grad_fake.flatten()[rows, None], loss.item()

    def _by_score(
        self, lines: Lines, categories: Tensor, states: Tensor, mutations: Sequence[Mutation]
    ) -> Iterator[tuple[Tensor, float]]:
        """Each sample's own part of the objective, less its category's mean, weighs -log p.

        No soft token is read, so τ sharpens the discriminator's verdict instead.
        """
        environment, (tokens, rows) = self.environment, self._flat(lines)
        features, k = environment.latest.features, environment.k
        with torch.no_grad():
            real = environment.logits(environment.real_batch(environment.batch))[..., 0]
            fake = environment.logits(features).flatten()
        player = self.player
        expected = _in_blocks(lambda part: player.grad_states(player.logprobs(part).exp_()), states)
        per_logprob = player.head[0][tokens] - expected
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
        environment, latest = self.environment, self.environment.latest
        environment.recent.add(latest.features)
        self.become(self.population.parents()[0])
        latest.replace(*environment.sample(environment.batch))
        return self._judged(children, latest.lines, latest.features)

    @torch.no_grad()
    def _judged(
        self, children: Sequence[Individual], lines: Lines, features: Tensor
    ) -> list[tuple[float, float]]:
        """On each category's first sentences. The generator must be the parent that wrote them."""
        environment, player, k = self.environment, self.player, self.environment.k
        chosen = torch.arange(len(lines)).view(k, -1)[:, : self.judged_on].flatten()
        lines = [lines[index] for index in chosen]
        score = player.scorer(lines, player.categories(self.judged_on))
        sides = (features[chosen], environment.real)
        fooling = relative(*(environment.logits(side)[..., 0] for side in sides))
        tokens, rows = self._flat(lines)

        def surprise(states: Tensor, tokens: Tensor) -> Tensor:
            logprobs = player.logprobs(states)
            entropy = -logprobs.exp().mul_(logprobs).sum(1, keepdim=True)
            return torch.cat([logprobs.gather(1, tokens[:, None]), entropy], 1)

        def measured() -> tuple[Tensor, float]:
            own, entropy = _in_blocks(surprise, score(), tokens).T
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
                self.become(self.population.parents()[0])
                fresh = self.environment.sample(self.judged_on)
                again = self._judged([individuals[i] for i in first], *fresh)
                scores = [fitness.f_obj(*one, s.diversity_weight) for one in again]
                remarks["judged_again"] = again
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
