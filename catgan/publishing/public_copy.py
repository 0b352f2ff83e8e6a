"""The copy of a model that may leave the computer: only what sampling and the plots need.

It is built from allow-lists, so a new file, or a new field that holds text, stays at home until it
is listed here. The weights are not changed, and can still recite their training text.
"""

import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.evaluation.transfer.results import ALIGNMENT
from catgan.models.pretrained.base import base_of
from catgan.storage import files
from catgan.storage.adapter import ADAPTER_CONFIG
from catgan.storage.checkpoint import (
    DISCRIMINATOR,
    EVALUATION,
    LOG,
    VOCABULARY,
    WEIGHT_FILES,
    Checkpoint,
    Manifest,
    log_lines,
)

PUBLIC_MODELS = paths.ASSETS / "public-models.json"
"""The digest of each shipped model's weights, by its name."""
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
_EVALUATION_TEXTS = (
    *("format", "weights", "split", "references_digest", "sources_digest"),
    *("real_text", "convention", "chooser"),
)
"""The fields of `evaluation.json` whose text is our own. Any other text is withheld."""
_NUMERIC_SETTING = re.compile(r"[\w.]+=(-?\d[\d.,e-]*|true|false)", re.IGNORECASE)


def write(checkpoint: Checkpoint, folder: Path, judge_folder: Path | None = None) -> Checkpoint:
    """Write the copy to a new folder. A shipped model of a public corpus is copied whole."""
    if _is_of_public_text(checkpoint):
        checkpoint.copy(folder, judge_folder)
        return Checkpoint.open(folder)
    manifest = checkpoint.manifest
    folder.mkdir(parents=True, exist_ok=True)
    # An adapter's discriminator is a linear probe, which holds no text and chooses among drafts.
    for name in (*WEIGHT_FILES, DISCRIMINATOR) if manifest.is_adapter else WEIGHT_FILES:
        if (checkpoint.folder / name).exists():
            shutil.copyfile(checkpoint.folder / name, folder / name)
    if (folder / ADAPTER_CONFIG).exists() and (base := base_of(checkpoint)):
        public_base = {"base_model_name_or_path": base.name, "revision": base.revision}
        config = files.read_json(folder / ADAPTER_CONFIG) | public_base
        files.write_json(folder / ADAPTER_CONFIG, config)
    if not manifest.is_adapter:
        words = checkpoint.vocabulary.words
        public_words = [WITHHELD if _PRIVATE_WORD.search(word) else word for word in words]
        files.write_json(folder / VOCABULARY, public_words, indent=None)
    files.write_atomically(folder / LOG, log_lines(map(_log_entry, checkpoint.log())))
    if (checkpoint.folder / EVALUATION).exists():
        evaluations = _figures(files.read_json(checkpoint.folder / EVALUATION), manifest.corpus)
        files.write_json(folder / EVALUATION, evaluations, indent=None)
    _manifest(checkpoint).save(folder)
    return Checkpoint.open(folder)


def _is_of_public_text(checkpoint: Checkpoint) -> bool:
    """Whether it is one of our own models. `catgan ship` can put a user's model beside them."""
    return checkpoint.weights_digest in files.read_json(PUBLIC_MODELS).values()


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


def _figures(value: Any, corpus: str, field: str = "") -> Any:
    """A part of `evaluation.json` without example sentences, or the names of other files."""
    if isinstance(value, dict):
        return {key: _figures(item, corpus, key) for key, item in value.items()}
    if isinstance(value, list):
        is_text = any(isinstance(item, str) for item in value)
        return [WITHHELD] if is_text else [_figures(item, corpus) for item in value]
    if not isinstance(value, str) or field in _EVALUATION_TEXTS:
        return value
    return corpus if (field, value) == ("corpus", corpus) else WITHHELD
