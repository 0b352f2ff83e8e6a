"""CatGAN for a pretrained language model: an adapter learns from its discriminator's choices.

An iteration keeps the paper's shape, with its two objectives and its two stages of selection.
It departs from the paper as Generative Cooperative Networks do (Lamprier et al. 2022):

- No gradient passes through the discriminator. It scores several drafts of a sentence, and the
  generator learns from the best and the worst. A draft's gain is its log-likelihood, less that
  under the generator as it began. Eq. 1 and 11 ask that gains differ as scores do, as in REBEL
  (Gao et al. 2024). To ask only that the best gain more, as DPO does, would collapse the text
  onto its most typical sentences.
- A child is made by several steps of Adam. With no soft tokens there is no τ to mutate, so the
  three children of an objective go a different distance along those steps.
"""

import math
from dataclasses import asdict
from random import Random
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from catgan.methods import mle_lm
from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan.evolution import Child, Individual, Population, f_obj, select
from catgan.methods.catgan.losses import OBJECTIVES
from catgan.methods.catgan.reading import ReadingTrainer
from catgan.methods.common.adversarial import AdversarialPhase, WarmUp, new_seed
from catgan.models.decoding.drafts import DraftedBatch
from catgan.models.decoding.subword_batch import BatchOptions
from catgan.models.decoding.truncation import Truncation
from catgan.models.discriminators.reading import ReadingSettings
from catgan.models.generators.pretrained import ARCHITECTURE
from catgan.models.text_generator import DraftCount
from catgan.settings import Count, Positive, Share, Weight, settings
from catgan.storage.checkpoint import PRETRAINED

Line = tuple[int, list[int]]
"""A category, and a sentence in the base's tokens."""
_PADDED_TOGETHER = 16
"""The most lines, of like length, that share a batch."""


@settings
class CooperativeEvolutionSettings:
    iterations: Count = 6
    steps: Count = 10
    """The steps of Adam that make a child."""
    pairs: Count = 10
    """Pairs of a best and a worst draft in each step."""
    drafts: Annotated[DraftCount, Field(ge=2)] = 4
    """The drafts from which a pair is taken."""
    min_p: Share = 0.01
    """The min-p of the drafts. Nonsense that sampling would cut anyway teaches little."""
    generator_rate: Positive = 2e-4
    clip: Positive = 1.0
    anchor_weight: Positive = 0.5
    """The score that is worth a gain of one nat. The lower, the further the generator moves."""
    temperature_mutation: bool = True
    """Off: each objective has one child, which has the weights that its steps reached."""
    objective_mutation: bool = True
    """Off: only CatRa."""
    stretch: Positive = 2.0
    """An objective's three children scale its change of weights by 1 / stretch, 1 and stretch."""
    diversity_weight: Weight = 0.1
    """λ of Eq. 14. The paper's 0.001 would never decide between two finalists."""
    fitness_samples: Count = 60
    real_sentences: Count = 3000
    recent_samples: Count = 2000
    discriminator_warm_up: Count = 6
    warm_up_samples: Count = 200
    """Samples in each step of the discriminator's warm-up."""
    discriminator_steps: Count = 50
    discriminator_rate: Positive = 1e-3
    ridge: Weight = 0.03
    """The weight of the heads' squared norm in their loss."""
    checks: Count = 1


@settings
class CooperativeSettings(mle_lm.PretrainedSettings):
    check_samples: Count = 100
    drafts: DraftCount = 4
    """The drafts that the trained model writes for each sentence, unless it is told otherwise."""
    discriminator: ReadingSettings = ReadingSettings()
    evolution: CooperativeEvolutionSettings = CooperativeEvolutionSettings()


class ScoredLine(NamedTuple):
    line: Line
    score: float


class Lesson(NamedTuple):
    """The batch of one step: the best drafts, and then the worst, category by category."""

    lines: list[Line]
    targets: Tensor
    """(2, categories, pairs, 1): the log-likelihood that each line should have, up to a constant.
    It is that under the generator as it began, plus what the line's score is worth."""


class CooperativeCatGAN(AdversarialPhase):
    name = "evolution"
    logs_steps = True
    time_share = 3.0
    discriminator: ReadingTrainer

    def __init__(self, likelihood: mle_lm.AdapterLikelihood, trainer: ReadingTrainer) -> None:
        self.settings: CooperativeEvolutionSettings = trainer.settings
        super().__init__(likelihood, trainer, self.settings.iterations, self.settings.checks)
        self.task, self.generator = likelihood.task, likelihood.generator
        self.weights = list(self.generator.adapter.parameters())
        size = sum(weight.numel() for weight in self.weights)
        self.population = Population(1, size).to(self.task.device)
        self.origin = torch.nn.ParameterList([torch.zeros(size)]).to(self.task.device)
        """The weights that the generator began this phase with."""
        self.parts = {**trainer.parts, "population": self.population, "origin": self.origin}
        self.stored_discriminator = trainer.heads

    def start(self) -> None:
        self.origin[0].data = parameters_to_vector(self.weights).detach()
        self.population.members[:, 0] = self.origin[0].data

    def load(self, weights: Tensor) -> None:
        vector_to_parameters(weights.detach().clone(), self.weights)

    def step(self, step: int, progress: float) -> dict[str, Any]:
        settings, (parent,) = self.settings, self.population.parents()
        lessons = self.lessons(parent)
        mutations, individuals, losses = [], [], []
        for objective in OBJECTIVES if settings.objective_mutation else ["CatRa"]:
            trained, loss = self.vary(parent, objective, lessons, step)
            for direction in (-1, 0, 1) if settings.temperature_mutation else (0,):
                distance = settings.stretch**direction
                weights = parent.weights.lerp(trained.weights, distance)
                mutations.append((objective, direction, distance))
                individuals.append(trained._replace(weights=weights))
                losses.append(loss)
        fitnesses, fakes = self.judge(individuals)
        children = [
            Child(0, *mutation, f_temp, nll_div, f_obj(f_temp, nll_div, settings.diversity_weight))
            for mutation, (f_temp, nll_div) in zip(mutations, fitnesses, strict=True)
        ]
        finalists, (survivor,) = select(children, 1)
        self.population.replace([individuals[survivor]])
        self.load(individuals[survivor].weights)
        return {
            "loss": losses[survivor],
            "discriminator_loss": self.discriminator.train_against(fakes),
            "children": [asdict(child) for child in children],
            "first_stage": finalists,
            "survivors": [survivor],
        }

    def lessons(self, parent: Individual) -> list[Lesson]:
        """Have the parent write drafts, and the discriminator choose among them."""
        settings, k, rng = self.settings, self.discriminator.k, Random(new_seed())
        width = min(k, settings.pairs)
        asked = [
            sorted(rng.sample(range(k), width) * (settings.pairs // width))
            for _ in range(settings.steps)
        ]
        self.load(parent.weights)
        pairs = iter(self._best_and_worst([category for step in asked for category in step]))
        self.load(self.origin[0])
        lessons = []
        for categories in asked:
            best, worst = zip(*(next(pairs) for _ in categories), strict=True)
            lines, scores = map(list, zip(*best, *worst, strict=True))
            with torch.no_grad():
                targets = self.logprobs(lines)
            targets += targets.new_tensor(scores) / settings.anchor_weight
            lessons.append(Lesson(lines, targets.view(2, width, -1, 1)))
        return lessons

    def _best_and_worst(self, categories: list[int]) -> list[tuple[ScoredLine, ScoredLine]]:
        trainer, settings, seed = self.discriminator, self.settings, new_seed()
        options = BatchOptions(trainer.writer(), truncation=Truncation(min_p=settings.min_p))
        keys = [(seed, category, row) for row, category in enumerate(categories)]
        size, pairs = max(1, options.batch_size // settings.drafts), []
        for start in range(0, len(keys), size):
            part, discriminator = keys[start : start + size], trainer.discriminator
            batch = DraftedBatch(options, part, [1.0] * len(part), settings.drafts, discriminator)
            sentences, tokens = batch.finished(), iter(batch.drafting.tokens())
            for (_, category, _), sentence in zip(part, sentences, strict=True):
                drafts = [
                    ScoredLine((category, next(tokens)), discriminator.score(draft.verdict))
                    for draft in sentence.drafts
                ]
                drafts.sort(key=lambda draft: draft.score)
                pairs.append((drafts[-1], drafts[0]))
        return pairs

    def logprobs(self, lines: list[Line]) -> Tensor:
        """The log-likelihood of each whole line, under the weights that are loaded."""
        order = torch.tensor([len(row) for _, row in lines]).argsort(stable=True)
        sums = []
        for batch in order.chunk(math.ceil(len(lines) / _PADDED_TOGETHER)):
            categories, rows = zip(*(lines[index] for index in batch), strict=True)
            nats = self.generator.nats(torch.tensor(categories), rows)
            sums += [-row.sum() for row in nats.split([len(row) + 1 for row in rows])]
        return torch.stack(sums)[order.argsort()]

    def loss(self, objective: str, lesson: Lesson) -> Tensor:
        """The objective, averaged with the best and the worst drafts swapped.

        It is least when the log-likelihoods of the two differ as their targets do.
        """
        excess = self.logprobs(lesson.lines).view_as(lesson.targets) - lesson.targets
        best, worst = self.settings.anchor_weight * excess
        function, terms = OBJECTIVES[objective], len(best) + 1
        return (function(worst, best) + function(best, worst)) / (2 * terms)

    def vary(
        self, parent: Individual, objective: str, lessons: list[Lesson], iteration: int
    ) -> tuple[Individual, float]:
        """The parent after a step of Adam on each lesson, and its mean loss."""
        settings, child, losses = self.settings, parent, []
        for step, lesson in enumerate(lessons, start=(iteration - 1) * len(lessons) + 1):
            self.load(child.weights)
            loss = self.loss(objective, lesson)
            gradient = parameters_to_vector(torch.autograd.grad(loss, self.weights))
            if not gradient.isfinite().all():
                raise FloatingPointError("a gradient is not finite")
            gradient *= (settings.clip / (gradient.norm() + 1e-6)).clamp(max=1)
            child = child.stepped(gradient, settings.generator_rate, step)
            losses.append(loss.item())
        return child, sum(losses) / len(losses)

    def judge(self, children: list[Individual]) -> tuple[list[tuple[float, float]], list[Tensor]]:
        """Each child's F_temp and NLL_div on the same noise, and the features of its samples."""
        trainer, seed, count = self.discriminator, new_seed(), self.settings.fitness_samples
        samples = []
        for child in children:
            self.load(child.weights)
            samples.append(trainer.sample(count, seed))
        features = trainer.reader.features([text for texts, _, _ in samples for text in texts])
        by_child = list(features.split(count))
        fitnesses = [
            (trainer.f_temp(batch, categories), nll_div)
            for batch, (_, categories, nll_div) in zip(by_child, samples, strict=True)
        ]
        return fitnesses, by_child


def plan(task: Task, settings: CooperativeSettings) -> Plan:
    likelihood, facts = mle_lm.likelihood(task, settings)
    trainer = ReadingTrainer(likelihood, settings)
    phases = [likelihood, WarmUp(trainer, time_share=1.0), CooperativeCatGAN(likelihood, trainer)]
    return Plan(likelihood.network, phases, facts=facts)


METHOD = Method(ARCHITECTURE, {PRETRAINED: CooperativeSettings()}, plan)
