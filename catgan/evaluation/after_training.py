"""The short evaluation that follows training, so that a new model has its curves on the page."""

import math
import random
import time
from dataclasses import replace
from typing import NamedTuple

from catgan.data.corpus import Corpus, TransferTest, sentences
from catgan.evaluation import generators, report
from catgan.evaluation.references import TRAINING_SENTENCES
from catgan.evaluation.results import Evaluation
from catgan.evaluation.transfer import scoring
from catgan.evaluation.transfer.results import TransferEvaluation
from catgan.models.pretrained_model import PretrainedModel
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel

TEMPERATURES = (0.3, 0.5, 0.7, 0.85, 1.0, 1.2, 1.5)
SAMPLES, REWRITES = 1000, 200
SAMPLE_COST = 3
"""Writing and measuring a sample takes about as long as scoring this many sentences."""
_SIZES = (
    (TEMPERATURES, SAMPLES, math.inf),
    (TEMPERATURES, SAMPLES, 5000),
    (TEMPERATURES, 500, 2000),
    (TEMPERATURES, 200, 1000),
    ((0.5, 0.7, 1.0), 200, 500),
    ((1.0,), 200, 500),
)
"""Temperatures, samples and references, from the fullest evaluation to the quickest."""
_TRIAL, _FEWEST_REWRITES = 64, 20
"""How many sentences are scored to time a generator, and the fewest rewrites worth measuring."""


class Size(NamedTuple):
    """How much an evaluation measures, and how long that is expected to take."""

    temperatures: tuple[float, ...]
    samples: int
    references: int
    """The most held-out sentences of each category."""
    seconds: float


def fitting(
    corpus: Corpus, per_sentence: float, seconds: float, slow: bool = False, drafts: int = 1
) -> Size | None:
    """The fullest evaluation that fits the time, given what scoring one sentence takes."""
    _, held_out = corpus.held_out()
    training = sum(min(len(rows), TRAINING_SENTENCES) for rows in corpus.train.values())
    for temperatures, samples, references in _SIZES[-2:] if slow else _SIZES:
        per_category = int(min(references / len(held_out), max(map(len, held_out.values()))))
        scored = training + sum(min(per_category, len(rows)) for rows in held_out.values())
        scored = min(scored, 2 * PretrainedModel.scored_sentences) if slow else scored
        samples = max(samples, 2 * len(held_out))
        cost = per_sentence * (scored + SAMPLE_COST * drafts * samples * len(temperatures))
        if cost <= seconds:
            return Size(temperatures, samples, per_category, cost)
    return None


def evaluate(
    model: TextGenerator | TransferModel, corpus: Corpus, seconds: float = math.inf
) -> str:
    """Measure the model within `seconds`, store the result, and return it as a table, if any."""
    if seconds <= 0:
        return ""
    evaluation = (
        _of_generator(model, corpus, seconds)
        if isinstance(model, TextGenerator)
        else _of_transfer(model, TransferTest.of(corpus), seconds)
    )
    if evaluation is None:
        return ""
    evaluation.store(model.checkpoint)
    return report.brief(evaluation)


def _of_transfer(
    model: TransferModel, test: TransferTest, seconds: float
) -> TransferEvaluation | None:
    count = REWRITES
    if math.isfinite(seconds):
        began, trial = time.monotonic(), test.at_most(_FEWEST_REWRITES // 2, 0)
        scoring.evaluate(model, trial)
        took = time.monotonic() - began
        count = min(count, int((seconds - took) / took * len(sentences(trial.sources))))
    if count < _FEWEST_REWRITES:
        return None
    return scoring.evaluate(model, test.at_most(count, 0), progress=True)


def _of_generator(model: TextGenerator, corpus: Corpus, seconds: float) -> Evaluation | None:
    began, per_category = time.monotonic(), max(1, _TRIAL // len(corpus.train))
    trial = {name: rows[:: len(rows) // per_category + 1] for name, rows in corpus.train.items()}
    model.score(trial)
    took = time.monotonic() - began
    size = fitting(corpus, took / len(sentences(trial)), seconds - took, model.slow, model.drafts)
    if size is None:
        return None
    rng, (split, held_out) = random.Random(0), corpus.held_out()
    fewer = {
        name: rows if len(rows) <= size.references else rng.sample(rows, size.references)
        for name, rows in held_out.items()
    }
    corpus = replace(corpus, test=fewer) if split == "test" else replace(corpus, valid=fewer)
    return generators.evaluate(model, corpus, size.temperatures, size.samples, progress=True)
