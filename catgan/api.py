"""The commands `train`, `augment` and `evaluate`, for Python. `catgan` exports these."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import catgan
from catgan.augmenting.command import augment as augment  # noqa: PLC0414
from catgan.data import loading
from catgan.data.corpus import Corpus, TransferTest
from catgan.data.reading import Reading
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, one_of
from catgan.evaluation import generators
from catgan.evaluation.best_rule import choose_rule
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.results import Evaluation
from catgan.evaluation.transfer import scoring
from catgan.evaluation.transfer.results import TransferEvaluation
from catgan.models.catalogue import find
from catgan.models.decoding.truncation import Truncation
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel
from catgan.settings import parse
from catgan.training import command, run
from catgan.training.budget import Budget

Model = TextGenerator | TransferModel
Data = Corpus | str | Path
logger = logging.getLogger(__name__)


def load_corpus(data: str | Path, **options: Any) -> Corpus:
    """Read any form of DATA. `options` are the command line's, such as `text_column`."""
    return loading.load_corpus(data, parse(Reading, options))


def _corpus(data: Data, reading: Reading | None, tokenizer: Tokenizer | None) -> Corpus:
    return data if isinstance(data, Corpus) else loading.load_corpus(data, reading, tokenizer)


def train(
    data: Data,
    out: str | Path | None = None,
    method: str | None = None,
    preset: str = "compact",
    *,
    base: str | Path | None = None,
    start: Model | str | Path | None = None,
    changes: Mapping[str, Any] | None = None,
    seed: int = 0,
    minutes: float | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Model:
    """Train a model in `out` or in your model folder, or resume the run that is there."""
    first = start.checkpoint if isinstance(start, Model) else find(start) if start else None
    options: dict[str, Any] = {
        "changes": run.with_base(changes, preset, method, base),
        "seed": seed,
        "progress": progress,
    }
    options |= {"start": first, "device": device, "evaluate": False}
    trained = command.train(data, Reading(), out, method, preset, Budget(minutes), **options)
    for warning in trained.warnings:
        logger.warning(warning)
    return trained.model


def evaluate(
    model: Model | str | Path,
    data: Data,
    temperatures: Sequence[float] = (1.0,),
    *,
    samples: int = 2000,
    seed: int = 0,
    split: str = "test",
    pretrained: bool = False,
    systems: bool = False,
    min_p: float = 0.0,
    top_p: float = 1.0,
    epsilon: float = 0.0,
    best_rule: bool = False,
    reading: Reading | None = None,
    progress: bool = False,
) -> Evaluation | TransferEvaluation:
    """Measure a model. The result has `figures`, and `as_json()` is what the command prints."""
    model = model if isinstance(model, Model) else catgan.load(model)
    tokenizer = model.manifest.tokenizer
    if isinstance(model, TextGenerator):
        corpus = _corpus(data, reading, tokenizer)
        measures, rule = Measures() if pretrained else None, Truncation(top_p, min_p, epsilon)
        if best_rule and rule.rules:
            raise CatGANError("Give a truncation rule or ask for the best one, not both.")
        rule = choose_rule(model, corpus, samples, seed) if best_rule else rule
        options = (temperatures, samples, seed, split, progress)
        return generators.evaluate(model, corpus, *options, truncation=rule, measures=measures)
    if isinstance(data, Corpus):
        test = TransferTest.of(data, one_of("split", split, ("test", "valid")))
    else:
        test = loading.load_transfer_test(data, split, reading, tokenizer)
    return scoring.evaluate(model, test.at_most(samples, seed), pretrained, systems, seed, progress)
