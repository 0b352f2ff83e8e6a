"""The library's functions. Each takes its command's options, and the command only calls it.

`**reading` stands for the options that say how DATA is read, such as `text_column`.
"""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import catgan
from catgan import paths
from catgan.augmenting.command import augment
from catgan.data import loading
from catgan.data.corpus import Corpus
from catgan.data.reading import Reading
from catgan.device import use_threads
from catgan.errors import CatGANError, Message, Option
from catgan.evaluation import generators
from catgan.evaluation.equal_diversity import choose_rule
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.results import Evaluation
from catgan.evaluation.scoring_data import ScoringData
from catgan.evaluation.transfer import scoring
from catgan.evaluation.transfer.results import TransferEvaluation
from catgan.models.decoding.truncation import Truncation
from catgan.models.opening import open_generator
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel
from catgan.settings import parse
from catgan.storage.checkpoint import Checkpoint
from catgan.storage.finding import find
from catgan.training import command as training
from catgan.training import run
from catgan.training.budget import Budget

__all__ = ["augment", "evaluate", "load_corpus", "train"]

Model = TextGenerator | TransferModel
Data = Corpus | str | Path
logger = logging.getLogger(__name__)


def load_corpus(data: str | Path, **reading: Any) -> Corpus:
    """Read any form of DATA."""
    return loading.load_corpus(data, _reading(data, reading))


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
    evaluate: bool = False,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = True,
    show: Callable[[str], None] = logger.info,
    warn: Callable[[Message], None] = logger.warning,
    began: float | None = None,
    **reading: Any,
) -> Model:
    """Train a model in `out` or in your model folder, or resume the run that is there.

    `start` is the command's `--from`, and `changes` its `--set`. With `evaluate`, the model is
    measured briefly and the result is stored with it. `show` is given the account of what was read
    and the evaluation's table, and `warn` each sign of too little time or of a failure to learn.
    `minutes` count from `began`, a value of `time.monotonic()` that is by default the present.
    """
    use_threads(threads)
    return training.train(
        data,
        _reading(data, reading),
        out,
        method,
        preset,
        Budget(minutes, began),
        start=start.checkpoint if isinstance(start, Model) else find(start) if start else None,
        device=device,
        evaluate=evaluate,
        show=show,
        warn=warn,
        changes=run.with_base(changes, preset, method, base),
        seed=seed,
        progress=progress,
    )


def evaluate(
    model: Model | str | Path,
    data: Data,
    temperatures: Sequence[float] = (),
    *,
    temperature: float | None = None,
    sweep: bool = False,
    samples: int = 2000,
    seed: int = 0,
    split: str = "test",
    save: bool | None = False,
    pretrained: bool = False,
    classifier: str | None = None,
    systems: bool = False,
    min_p: float = 0.0,
    top_p: float = 1.0,
    epsilon: float = 0.0,
    best_rule: bool = False,
    drafts: int | None = None,
    classifier_of: TextGenerator | str | Path | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    **reading: Any,
) -> Evaluation | TransferEvaluation:
    """Measure a model. The result has `figures`, and `as_json()` is what the command prints.

    A generator is measured at `temperature`, at each of `temperatures` and over the `sweep`, or
    else at 1. `save` stores the result with the model, and None does so only for one of your own.
    """
    use_threads(threads)
    options = _reading(data, reading)
    model = model if isinstance(model, Model) else catgan.load(model, device)
    save, manifest = _should_store(model.checkpoint, save), model.manifest
    scored_on = ScoringData(data, options, split, manifest.tokenizer, [manifest.corpus_digest])
    measures = Measures.requested(pretrained, classifier)
    evaluation: Evaluation | TransferEvaluation
    if isinstance(model, TextGenerator):
        truncation = Truncation(top_p, min_p, epsilon)
        if best_rule and truncation.rules:
            raise CatGANError("Give a truncation rule or ask for the best one, not both.")
        corpus = scored_on.corpus
        if best_rule:
            truncation = choose_rule(model, corpus, samples, seed)
        chosen = [*temperatures, *(generators.SWEEP if sweep else [])]
        if temperature is not None:
            chosen.append(temperature)
        if isinstance(classifier_of, str | Path):
            classifier_of = open_generator(find(classifier_of), device)
        evaluation = generators.evaluate(
            model,
            corpus,
            chosen or [1.0],
            samples,
            seed,
            split,
            progress,
            truncation,
            measures,
            drafts,
            classifier_of,
        )
    elif classifier_of or drafts not in (None, 1):
        raise CatGANError("A transfer model writes no drafts to choose among.")
    else:
        test = scored_on.test.at_most(samples, seed)
        judge = model.checkpoint.judge or scored_on.judge()  # A published model has none.
        evaluation = scoring.evaluate(model, test, measures, systems, seed, progress, judge)
    if save:
        try:
            evaluation.store(model.checkpoint)
        except (OSError, CatGANError) as error:  # A full disk must not cost the caller the result.
            logger.warning("The result could not be stored with the model: %s", error)
    return evaluation


def _reading(data: Data, options: Mapping[str, Any]) -> Reading:
    reading = parse(Reading, options)
    if isinstance(data, Corpus) and reading != Reading():
        raise CatGANError(f"A corpus is already read. Give {', '.join(options)} to load_corpus.")
    return reading


def _should_store(checkpoint: Checkpoint, save: bool | None) -> bool:
    """Whether to store the result: never in the Hub's cache, and in a shipped model if asked."""
    folder = checkpoint.folder.resolve()
    cached = folder.parent.name == "snapshots" and folder.parent.parent.name.startswith("models--")
    writable = not (checkpoint.repo or cached) and os.access(folder, os.W_OK)
    if save is None:
        return writable and not folder.is_relative_to(paths.CHECKPOINTS.resolve())
    if save and not writable:
        raise CatGANError(
            f"{folder} is read-only or in the Hub's cache, so no result can be stored there. "
            "Copy the model to a folder of your own, or leave out ",
            Option("save"),
            ".",
        )
    return save
