"""A run from start to end, for `catgan train` and `catgan.train`: read, train, judge, evaluate."""

import errno
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.data import inspection, summary
from catgan.data.corpus import Corpus
from catgan.data.loading import as_trained_on, load
from catgan.data.preparing import Loaded
from catgan.data.reading import Reading
from catgan.errors import CatGANError, Message
from catgan.evaluation import after_training
from catgan.methods.registry import METHODS
from catgan.models.opening import open_model
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel
from catgan.storage.checkpoint import Checkpoint, model_name
from catgan.training import outcome, run
from catgan.training.budget import Budget
from catgan.training.state import stored_identity

logger = logging.getLogger(__name__)


def train(
    data: Corpus | str | Path,
    reading: Reading,
    out: str | Path | None,
    method: str | None,
    preset: str,
    budget: Budget,
    *,
    start: Checkpoint | None,
    device: str,
    evaluate: bool,
    show: Callable[[str], None],
    warn: Callable[[Message], None],
    **options: Any,
) -> TextGenerator | TransferModel:
    """Train a model on DATA, or resume the run that is in its folder.

    `catgan.train` describes the arguments. `options` are those of `run.train`.
    """
    method, preset = run.choose(method, preset)
    tokenizer = start.manifest.tokenizer if start else None

    def folder(corpus_name: str) -> Path:
        default = paths.user_models() / corpus_name / model_name(method, preset)
        return Path(out).expanduser() if out else default

    def stored_digests(name: str) -> list[str]:
        """The digest of the training text of the run to resume, or else of the starting model."""
        if identity := stored_identity(folder(name)):
            return [identity["training text"]]
        return [start.manifest.corpus_digest] if start else []

    if isinstance(data, Corpus):
        corpus = as_trained_on(data, tokenizer, stored_digests(data.name))
    else:
        with budget.reading():
            loaded = load(data, reading, tokenizer, stored_digests)
        _announce(loaded, show)
        corpus = loaded.corpus
    if run.has_base(method, preset):
        minutes = budget.for_adapter(evaluate)
    else:
        adversarial = METHODS[method].family not in ("control", "pretraining")
        minutes = budget.for_training(corpus, adversarial, evaluate)
    options |= {"start": start, "device": device}
    options |= {"minutes": minutes, "asked_minutes": budget.minutes}
    try:
        checkpoint = run.train(corpus, folder(corpus.name), method, preset, **options)
        model = open_model(checkpoint, device)
        diagnosis = outcome.diagnosis(model, corpus)
        table = after_training.evaluate(model, corpus, budget.for_evaluation()) if evaluate else ""
    except OSError as error:
        raise _explain_full_disk(error, folder(corpus.name)) from None
    if table:
        show(table)
    elif evaluate:
        logger.warning("No time was left to measure the model. Use: catgan evaluate MODEL DATA")
    for warning in filter(None, [budget.warning, diagnosis]):
        warn(warning)
    return model


def _announce(loaded: Loaded, show: Callable[[str], None]) -> None:
    if loaded.account.files:
        show(summary.account_text({**inspection.account(loaded), "dropped": loaded.dropped}))
    for note in loaded.account.notes:
        logger.warning("Note: %s", note)


def _explain_full_disk(error: OSError, folder: Path) -> Exception:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return error
    return CatGANError(
        f"Could not write {error.filename or folder}: {error.strerror}. What was saved before is "
        "intact. Make room, and then resume the run."
    )
