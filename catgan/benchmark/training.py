"""Workloads that train, on text that the shipped models write, so that no corpus is needed."""

import statistics
from collections.abc import Mapping
from typing import Any

import torch

from catgan.benchmark.measuring import Figures, seconds
from catgan.benchmark.models import sampled_corpus
from catgan.data.corpus import Corpus
from catgan.data.vocabulary import END, Vocabulary
from catgan.methods.base import Plan, Task
from catgan.methods.catgan.method import CatGAN
from catgan.methods.catgan.reference import ReferenceEvolution
from catgan.methods.registry import METHODS
from catgan.models.generator_model import GeneratorModel
from catgan.settings import override
from catgan.storage.finding import find

Changes = Mapping[str, Any] | None
"""Settings that differ from the preset's, by dotted name."""
_YELP_SENTENCES, _MR_WORDS = 154_439, 6218


def _plan(corpus: Corpus, words: Vocabulary, method: str, preset: str, changes: Changes) -> Plan:
    task = Task(corpus, words, 0, torch.device("cpu"))
    definition = METHODS[method].load(preset)
    return definition.plan(task, override(definition.presets[preset], changes or {}))


def epoch(sentences: int = 12_800) -> Figures:
    """A likelihood epoch with Yelp's vocabulary, scaled up to Yelp's size."""
    corpus, words = sampled_corpus("yelp/mle", sentences), find("yelp/mle").vocabulary
    changes = {"likelihood.epochs": 1, "likelihood.min_steps": 0, "likelihood.batch": 128}
    (phase,) = _plan(corpus, words, "mle", "compact", changes).phases
    total = sum(seconds(phase.step, n, n / phase.steps) for n in range(1, phase.steps + 1))
    return {"seconds": total * _YELP_SENTENCES / sentences}


def iteration(
    method: str = "catgan",
    copies: int = 1,
    sentences: int = 2000,
    steps: int = 7,
    changes: Changes = None,
) -> Figures:
    """The median adversarial iteration from `yelp/mle`, with 2 × `copies` categories."""
    start = GeneratorModel(find("yelp/mle"), "cpu")
    corpus = sampled_corpus("yelp/mle", sentences, copies)
    plan = _plan(corpus, start.vocabulary, method, "compact", changes)
    weights = start.network.state_dict()
    weights["categories.weight"] = weights["categories.weight"].repeat_interleave(copies, 0)
    plan.network.load_state_dict(weights)
    for phase in plan.phases:
        phase.start()
    evolution = plan.phases[-1]
    durations = [seconds(evolution.step, n, n / evolution.steps) for n in range(1, steps + 1)]
    return {"seconds": statistics.median(durations)}


def categories(batch: int = 40, **sizes: Any) -> Figures:
    """An iteration with two categories and with twenty, with equally large batches."""
    changes = {"evolution.batch": batch, "evolution.fitness_samples": batch}
    two, twenty = (iteration(copies=n, changes=changes, **sizes)["seconds"] for n in (1, 10))
    return {"two_s": two, "twenty_s": twenty, "ratio": twenty / two}


def paper_iteration(plain: bool = False, sentences: int = 2000, changes: Changes = None) -> Figures:
    """One iteration at the paper's size on MR's shape, by the fast code or the plain reference."""
    corpus = sampled_corpus("mr/mle", sentences)
    padded = [*corpus.counts, *map(str, range(_MR_WORDS))]
    words = Vocabulary(list(dict.fromkeys(padded))[:_MR_WORDS])
    phase = _plan(corpus, words, "catgan", "paper", changes).phases[-1]
    assert isinstance(phase, CatGAN)
    with torch.no_grad():
        # The weights are random. Ending at this rate, and at 15 tokens at the latest, gives MR's
        # mean length of 10.
        phase.generator.readout.weight[END] = 0
        phase.generator.word_bias[END] = torch.tensor(_MR_WORDS * 0.068).log()
    phase.start()
    if plain:
        return {"seconds": seconds(lambda: ReferenceEvolution(phase).step(0.5))}
    return {"seconds": seconds(phase.step, 1, 0.5)}
