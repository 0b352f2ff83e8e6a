"""The copy of a model that may leave the computer: only what sampling and the plots need.

The files, the log's fields and the facts about the run come from allow-lists, so a new one stays
at home until it is listed here. The weights are not changed, and can still recite their text.
"""

import json
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.evaluation import results
from catgan.evaluation.history import ALIGNMENT
from catgan.evaluation.transfer import results as transfer_results
from catgan.models.catalogue import ABOUT
from catgan.models.pretrained.base import base_of
from catgan.storage import files
from catgan.storage.checkpoint import EVALUATION, LOG, VOCABULARY, WEIGHTS, Checkpoint, Manifest

WITHHELD = "[withheld]"
"""Stands in for a private word, and for the sentences that the page would show."""
_PRIVATE_WORD = re.compile(r"@|://|^www\.|\w\.[a-z]{2,}(?:/|$)|(?:\d\D{0,2}){6}", re.IGNORECASE)
"""An e-mail address, a mention, a link, a domain, or a number of six digits or more."""
_NETWORK_SETTINGS = ("generator", "autoencoder", "adapter", "editor", "search")
"""Loading a model reads these groups. Elsewhere, a setting that is text may be a local path."""
_TRAINING_FACTS = ("hardware", "sentences", "phases", "problem", "base", "max_subwords")
_PUZZLE_FACTS = ("task", "rate", "words", "sentences", "seed")
_LOG_FIELDS = (
    *("event", "phase", "step", "seconds", "inherited", "loss", "kept", "collapse", "figures"),
    *("discriminator_loss", "scheduled_tau", "children", "first_stage", "survivors"),
    *("judged_again", "wins_again", ALIGNMENT),
)
_NUMERIC_SETTING = re.compile(r"[\w.]+=(-?\d[\d.,e-]*|true|false)", re.IGNORECASE)


def write(checkpoint: Checkpoint, folder: Path, judge_folder: Path | None = None) -> Checkpoint:
    """Write the copy to a new folder. A shipped model of a public corpus is copied whole."""
    if _is_of_public_text(checkpoint):
        checkpoint.copy(folder, judge_folder)
        return Checkpoint.open(folder)
    manifest = checkpoint.manifest
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(checkpoint.folder / WEIGHTS, folder / WEIGHTS)
    if not manifest.is_adapter:
        words = checkpoint.vocabulary.words
        public_words = [WITHHELD if _PRIVATE_WORD.search(word) else word for word in words]
        files.write_json(folder / VOCABULARY, public_words, indent=None)
    log = (json.dumps(_log_entry(entry), separators=(",", ":")) for entry in checkpoint.log())
    files.write_atomically(folder / LOG, "".join(f"{line}\n" for line in log).encode())
    _manifest(checkpoint).save(folder)
    copy = Checkpoint.open(folder)
    if (checkpoint.folder / EVALUATION).exists():
        _write_evaluations(checkpoint, copy)
    return copy


def _is_of_public_text(checkpoint: Checkpoint) -> bool:
    """Only our corpora have an `about.json`. A corpus that `catgan ship` adds has none."""
    corpus_folder = checkpoint.folder.resolve().parent
    return corpus_folder.parent == paths.CHECKPOINTS.resolve() and (corpus_folder / ABOUT).is_file()


def _only(record: Mapping[str, Any], allowed: Iterable[str]) -> dict[str, Any]:
    return {key: record[key] for key in allowed if key in record}


def _log_entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    public = _only(entry, _LOG_FIELDS)
    if "samples" in entry:
        public["samples"] = {category: [[WITHHELD]] for category in entry["samples"]}
    return public


def _manifest(checkpoint: Checkpoint) -> Manifest:
    manifest = checkpoint.manifest
    training = _only(manifest.training, _TRAINING_FACTS) | {"from": None}
    if "puzzle" in manifest.training:
        training["puzzle"] = _only(manifest.training["puzzle"], _PUZZLE_FACTS)
    settings = _without_text(manifest.settings) | _only(manifest.settings, _NETWORK_SETTINGS)
    if base := base_of(checkpoint):
        settings["base"] = f"{base.name}@{base.revision}" if base.revision else base.name
    return replace(manifest, settings=settings, training=training, command=_command(manifest))


def _without_text(settings: Mapping[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, value in settings.items():
        items = value if isinstance(value, list) else [value]
        if isinstance(value, Mapping):
            kept[name] = _without_text(value)
        elif all(isinstance(item, int | float | None) for item in items):
            kept[name] = value
    return kept


def _command(manifest: Manifest) -> str:
    """The training command with placeholders for its inputs, and its numeric options alone."""
    words = ["catgan", "train", "DATA", "--out", f"runs/{manifest.name}"]
    words += ["--method", manifest.method, "--preset", manifest.preset]
    words += ["--seed", str(manifest.seed)]
    for flag, value in pairwise(shlex.split(manifest.command)):
        if flag == "--from":
            words += [flag, "MODEL"]
        elif flag == "--minutes" or (flag == "--set" and _NUMERIC_SETTING.fullmatch(value)):
            words += [flag, value]
    return shlex.join(words)


def _write_evaluations(checkpoint: Checkpoint, copy: Checkpoint) -> None:
    """The figures, without example sentences or the names of the files that they were taken on."""

    def unnamed(conditions: Any) -> Any:
        is_own = conditions.corpus == checkpoint.manifest.corpus
        return conditions if is_own else replace(conditions, corpus="other text")

    def without_examples(result: results.Result) -> results.Result:
        return replace(result, examples={category: [WITHHELD] for category in result.examples})

    if checkpoint.manifest.kind == "transfer":
        rewriting = [
            replace(evaluation, conditions=unnamed(evaluation.conditions))
            for evaluation in transfer_results.stored(checkpoint)
        ]
        results.write_stored(copy, transfer_results.FORMAT, transfer_results.VERSION, rewriting)
        return
    sampling = [
        replace(
            evaluation,
            conditions=unnamed(evaluation.conditions),
            warnings=[],
            real=without_examples(evaluation.real),
            sweep=list(map(without_examples, evaluation.sweep)),
        )
        for evaluation in results.stored(checkpoint)
    ]
    results.write_stored(copy, results.FORMAT, results.VERSION, sampling)
