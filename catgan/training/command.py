"""A run from start to end, for `catgan train` and `catgan.train`: read, train, judge, evaluate."""

import errno
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.data import inspection, summary
from catgan.data.corpus import Corpus
from catgan.data.loading import Loaded, load
from catgan.data.reading import Reading
from catgan.data.segmenting import earlier_rules
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError
from catgan.evaluation import after_training
from catgan.models.catalogue import open_model
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel
from catgan.storage.checkpoint import PRETRAINED, Checkpoint, model_name
from catgan.training import outcome, run
from catgan.training.budget import Budget
from catgan.training.state import STATE, RunState

_FORMER_READINGS: tuple[dict[str, Any], ...] = (
    {},
    {"file_names": "splits", "quoting": "standard"},
    {"file_names": "categories"},
    {"separator": "none"},
    {"no_labels": True},
)
"""Options that, with the earlier tokeniser, read a file as release 441ba45 did without any."""
_FORMER_RECIPES = {"recipe:wmt17-news": "recipe:wmt17-mixed"}
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    model: TextGenerator | TransferModel
    evaluation: str
    """As a table. Empty if there was none."""
    warnings: list[str]
    """That it failed to learn."""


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
    show: Callable[[str], None] = logger.info,
    **options: Any,
) -> Trained:
    """`show` is given the account of what was read. `options` are those of `run.train`."""
    named = method
    method, preset = run.choose(method, preset)
    # A run of `--method catgan --preset fluent` has always been filed under `catgan`.
    filed = model_name(method, preset) if preset == PRETRAINED else named or "catgan"
    known = start.manifest.tokenizer if start else None

    def folder(name: str) -> Path:
        return Path(out).expanduser() if out else paths.user_models() / name / filed

    if isinstance(data, Corpus):
        corpus, digest = data, _begun_on(folder(data.name))
        if data.origin and digest != data.digest and (then := _former(*data.origin, known, digest)):
            corpus = then.corpus
    else:
        with budget.reading():
            loaded = _as_begun(data, reading, known, folder)
        _announce(loaded, show)
        corpus = loaded.corpus
    if run.has_base(method, preset):
        minutes = budget.for_adapter(evaluate)
    else:
        minutes = budget.for_training(corpus, not method.endswith("mle"), evaluate)
    options |= {"minutes": minutes, "start": start, "device": device}
    try:
        checkpoint = run.train(corpus, folder(corpus.name), method, preset, **options)
        model = open_model(_with_minutes(checkpoint, budget.minutes), device)
        warnings = outcome.warnings(model, corpus)
        table = after_training.evaluate(model, corpus, budget.for_evaluation()) if evaluate else ""
    except OSError as error:
        raise _unwritten(error, folder(corpus.name)) from None
    if evaluate and not table:
        logger.warning("No time was left to measure the model. Use: catgan evaluate MODEL DATA")
    return Trained(model, table, warnings)


def _as_begun(
    data: str | Path, reading: Reading, known: Tokenizer | None, folder: Callable[[str], Path]
) -> Loaded:
    """The text as it is read today, unless a stopped run began on it as it was read before."""
    try:
        loaded = load(data, reading, known)
    except CatGANError:
        if then := _former(data, reading, known, _begun_on(folder(Path(data).stem))):
            return then
        raise
    digest = _begun_on(folder(loaded.corpus.name))
    return (
        loaded
        if digest == loaded.corpus.digest
        else _former(data, reading, known, digest) or loaded
    )


def _begun_on(folder: Path) -> str | None:
    """The digest of the text of the run that is there."""
    return RunState.load(folder)[0].identity["training text"] if (folder / STATE).exists() else None


def _former(
    data: str | Path, reading: Reading, known: Tokenizer | None, digest: str | None
) -> Loaded | None:
    former = known or earlier_rules(reading)
    address = _FORMER_RECIPES.get(str(data).lower(), data)
    for changes in _FORMER_READINGS if digest else ():
        with suppress(CatGANError):
            if (then := load(address, replace(reading, **changes), former)).corpus.digest == digest:
                name = then.corpus.name if address == data else str(data).lower().partition(":")[2]
                return replace(then, corpus=replace(then.corpus, name=name))
    return None


def _announce(loaded: Loaded, show: Callable[[str], None]) -> None:
    if loaded.account.files:
        show(summary.account_text({**inspection.account(loaded), "dropped": loaded.dropped}))
    for note in loaded.account.notes:
        logger.warning("Note: %s", note)


def _with_minutes(checkpoint: Checkpoint, minutes: float | None) -> Checkpoint:
    """The recorded command gets the minutes that were asked for, in place of the loop's share."""
    if minutes is None:
        return checkpoint
    command = re.sub(r"(--seed \d+ --minutes) \S+", rf"\1 {minutes:g}", checkpoint.manifest.command)
    replace(checkpoint.manifest, command=command).save(checkpoint.folder)
    return Checkpoint.open(checkpoint.folder)


def _unwritten(error: OSError, folder: Path) -> Exception:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return error
    return CatGANError(
        f"Could not write {error.filename or folder}: {error.strerror}. What was saved before is "
        "intact. Make room, and then resume the run."
    )
