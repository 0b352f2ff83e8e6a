"""The Learn tab's run: a tiny CatGAN learns the grammar from random weights, frame by frame.

Run as a program, this is the worker process of `serving/live_runs.py`.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from catgan.data import grammar
from catgan.data.batches import pad
from catgan.data.corpus import Corpus
from catgan.data.vocabulary import LIMIT, Vocabulary
from catgan.device import tune_process
from catgan.methods.base import Phase, Task
from catgan.methods.catgan.cnn import CNNDiscriminator
from catgan.methods.catgan.evolution import Mutation
from catgan.methods.catgan.generators import EvolvingGenerator
from catgan.methods.catgan.gradients import GumbelThroughCNN
from catgan.methods.catgan.losses import OBJECTIVES, relative
from catgan.methods.catgan.method import CatGAN
from catgan.methods.catgan.settings import CNNEvolutionSettings
from catgan.methods.common.supervised import Schedule
from catgan.methods.mle import Likelihood, LikelihoodSettings
from catgan.models.decoding.gumbel_softmax import sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.cnn import DiscriminatorSettings
from catgan.models.generators.lstm import LSTMGenerator, LSTMSettings
from catgan.seeds import derive

# An LSTM in place of the relational memory: at this size it learns better in half the time.
_GENERATOR = LSTMSettings(
    embedding=48,
    hidden=64,
    category_embedding=8,
    tied_output=False,
    dropout=0,
    word_dropout=0,
    endless=True,
)
# Filters as wide as a sentence and its end mark: narrower ones cannot tell where a word stands.
_DISCRIMINATOR = DiscriminatorSettings(
    representation_size=32, widths=(6,), filters=128, hidden=32, dropout=0
)
_LIKELIHOOD = LikelihoodSettings(
    likelihood=Schedule(
        epochs=1, min_steps=40, rate=0.02, one_cycle=False, bfloat16=False, shortlist=0
    )
)
_EVOLUTION = CNNEvolutionSettings(
    iterations=200,
    batch=64,
    generator_rate=1.1e-2,
    one_cycle=True,
    discriminator_rate=1e-3,
    discriminator_warm_up=0,
    bfloat16=False,
    mismatch_weight=0,
    neutral_endings=False,
    likelihood_weight=0,
    warm_embedding=False,
)
_SHOWN, _SCORED = 3, 24
"""Sentences of each category that a frame shows, and whose mean logit a score is relative to."""
_DRAWS = 250
"""Variety counts the different valid sentences in this many draws of each category."""
_RUNS_KEPT = 64


class _Evolution(CatGAN):
    """CatGAN with the visitor's choice of children. Its τ is constant, and halved or doubled."""

    def __init__(self, discriminator: CNNDiscriminator, objective: str, children: str) -> None:
        super().__init__(discriminator, GumbelThroughCNN(discriminator), momentum=0.0)
        self.objectives = list(OBJECTIVES) if objective == "both" else [objective]
        self.only_child = children == "one"

    def mutations(self, step: int, progress: float) -> list[Mutation]:
        tau = self.settings.tau_start
        if self.only_child:
            return [Mutation(self.objectives[step % len(self.objectives)], 0, tau)]
        return [
            Mutation(objective, direction, tau * 2.0**direction)
            for objective in self.objectives
            for direction in (-1, 0, 1)
        ]


def variety(chances: Tensor) -> float:
    """The expected number of different valid sentences drawn, as a share of the grammar's own.

    `chances` is (categories, sentences): the probability of each of the grammar's sentences.
    """
    even = torch.full_like(chances, 1 / chances.shape[1])
    generated, real = ((1 - (1 - each) ** _DRAWS).sum() for each in (chances, even))
    return float(generated / real)


class _Observer:
    """Measures both networks for a frame. It uses no random state, so watching changes nothing."""

    def __init__(self, discriminator: CNNDiscriminator) -> None:
        self.discriminator, self.task = discriminator, discriminator.task
        task, rng = self.task, torch.Generator().manual_seed(0)
        self.categories = discriminator.text.categories(_SCORED)
        self.real = pad(
            [
                task.vocabulary.encode(sentences[index])
                for sentences in grammar.SENTENCES.values()
                for index in torch.randperm(len(sentences), generator=rng)[:_SCORED]
            ]
        )
        # Every frame has the same noise, so a sentence changes only when the generator does.
        keys = [(task.seed, row) for row in range(len(self.real))]
        self.noise = sentence_noise(keys, task.corpus.max_length, len(task.vocabulary))

    @torch.no_grad()
    def frame(self) -> dict[str, Any]:
        discriminator, text = self.discriminator, self.task.train
        generator = discriminator.generator.network.eval()
        nats = generator.token_nll(text.ids, text.categories).sum(1)
        chances = nats.neg().exp().view(discriminator.k, -1)
        fake = draw(generator, self.categories, self.noise).ids
        real_logits, fake_logits = (
            discriminator.logits(discriminator.network.embed(ids)).mean(2)
            for ids in (self.real, fake)
        )
        return {
            "valid": round(chances.sum(1).mean().item(), 4),
            "variety": round(variety(chances), 4),
            # Each sentence's probability, as a percentage of what the grammar gives it.
            "map": (100 * chances.shape[1] * chances).round().long().flatten().tolist(),
            "real": self._shown(self.real, relative(real_logits, fake_logits)),
            "generated": self._shown(fake, relative(fake_logits, real_logits)),
        }

    def _shown(self, ids: Tensor, logits: Tensor) -> list[dict[str, Any]]:
        """The first sentences of each category, each with its mark and Eq. 3's score."""
        shown = []
        groups = ids.unflatten(0, logits.shape).tolist()
        for category, rows, scores in zip(self.task.categories, groups, logits, strict=True):
            for row, score in islice(zip(rows, scores.sigmoid().tolist(), strict=True), _SHOWN):
                words = self.task.vocabulary.decode(row)
                mark = grammar.mark(words, category)
                shown.append({"words": words, "mark": mark, "score": round(score, 2)})
        return shown


def _steps(phase: Phase, seed: int) -> Iterator[dict[str, Any]]:
    """Take a phase's steps. Each is seeded by its number, so several runs can take turns."""
    phase.start()
    for step in range(1, phase.steps + 1):
        torch.default_generator.manual_seed(derive(seed, phase.name, step))
        yield phase.step(step, step / phase.steps)


def frames(
    seed: int, children: str, objective: str, diversity: str, tau: str, start: str
) -> Iterator[dict[str, Any]]:
    """Train with the page's switches, and yield a frame at the start and after each iteration."""
    corpus = Corpus("grammar", grammar.SENTENCES, grammar.SENTENCES, grammar.SENTENCES)
    vocabulary = Vocabulary.build(corpus.counts, LIMIT)
    task = Task(corpus, vocabulary, seed, torch.device("cpu"))
    settings = replace(_EVOLUTION, diversity_weight=float(diversity), tau_start=float(tau))

    torch.default_generator.manual_seed(derive(seed))
    network = LSTMGenerator(_GENERATOR, len(vocabulary), len(task.categories))
    generator = EvolvingGenerator(Likelihood(network, task, _LIKELIHOOD))
    # With momentum, the two networks overshoot each other and never settle.
    discriminator = CNNDiscriminator(generator, _DISCRIMINATOR, settings, momentum=0.0)
    # The usual small embeddings would take most of so short a run to grow.
    for table in filter(None, (network.words, network.categories, discriminator.network.words)):
        nn.init.normal_(table.weight)
    if start == "likelihood":
        list(_steps(generator.likelihood, seed))

    observer = _Observer(discriminator)
    yield {"iteration": 0, "of": settings.iterations, **observer.frame()}
    evolution = _Evolution(discriminator, objective, children)
    for iteration, record in enumerate(_steps(evolution, seed), 1):
        selection = {key: record[key] for key in ("children", "first_stage", "survivors")}
        yield {"iteration": iteration, "of": settings.iterations, **observer.frame(), **selection}


@lru_cache(_RUNS_KEPT)
def _run(request: str) -> Iterator[dict[str, Any]]:
    return frames(**json.loads(request)["switches"])


def serve() -> None:
    """Answer each line of input with the next frame of the run that it names, until input ends."""
    tune_process(threads=1)
    for request in sys.stdin:
        print(json.dumps(next(_run(request)), separators=(",", ":")), flush=True)


if __name__ == "__main__":
    serve()
