"""Setting a run up: its data, settings and folder, new or resumed."""

import json
import logging
import math
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from catgan.data.corpus import Corpus, Split
from catgan.data.vocabulary import Vocabulary
from catgan.device import choose_device, describe
from catgan.errors import CatGANError, Option, number, one_of, whole_number
from catgan.methods import registry
from catgan.methods.base import Plan, Task
from catgan.methods.registry import METHODS
from catgan.seeds import MAX_SEED
from catgan.settings import flatten, override
from catgan.storage import files
from catgan.storage.checkpoint import (
    LOG,
    MANIFEST,
    MODEL_FILES,
    PRETRAINED,
    VOCABULARY,
    Checkpoint,
    Manifest,
    load_weights,
    log_lines,
)
from catgan.training import recorded, starting
from catgan.training.loop import Loop, parts_of
from catgan.training.state import STATE, RunState, restore

_LOCK = ".lock"
logger = logging.getLogger(__name__)


def choose(method: str | None, preset: str) -> tuple[str, str]:
    """The method and the preset that were asked for, as a model's manifest records them.

    The default method is `catgan`, or `mle` for the preset `pretrained`. An adapter's name, such
    as `mle-lm`, stands for its method with that preset.
    """
    if method is None:
        method = "mle" if preset == PRETRAINED else "catgan"
    method = one_of("method", method, registry.entries())
    adapters = {entry.adapter.name: name for name, entry in METHODS.items() if entry.adapter}
    if method in adapters:
        one_of("preset", preset, ("compact", PRETRAINED))
        return adapters[method], PRETRAINED
    presets = METHODS[method].all_preset_names
    if preset == PRETRAINED and preset not in presets:
        if has_base(method, "compact"):  # This method is always pretrained.
            return method, "compact"
        raise CatGANError(
            f"The method {method} cannot train a pretrained model. Use ",
            Option("method"),
            f" {' or '.join(adapters.values())}.",
        )
    return method, one_of("preset", preset, presets)


def has_base(method: str, preset: str) -> bool:
    """Whether it trains an adapter on a pretrained model."""
    return hasattr(METHODS[method].load(preset).presets[preset], "base")


def with_base(
    changes: Mapping[str, Any] | None, preset: str, method: str | None, base: str | Path | None
) -> dict[str, Any]:
    """The changes to the settings, with `base` among them if one is given."""
    if base is None:
        return dict(changes or {})
    if not has_base(*choose(method, preset)):
        raise CatGANError(
            "A base goes only with the preset pretrained. Add: ", Option("preset", PRETRAINED)
        )
    return {**(changes or {}), "base": str(base)}


def train(
    corpus: Corpus,
    out: str | Path,
    method: str | None = None,
    preset: str = "compact",
    *,
    changes: Mapping[str, Any] | None = None,
    seed: int = 0,
    minutes: float | None = None,
    asked_minutes: float | None = None,
    start: Checkpoint | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Checkpoint:
    """Train a model in the folder `out`, or resume the run that is there.

    `changes` overrides the preset by dotted name. `start` is a model to begin from: one of the
    same text stands in for pre-training, and a generator of other text is fine-tuned. A run that
    diverges or collapses raises `CatGANError`, and leaves its last good model in `out`.

    `minutes` are for training alone. If they are a share of a command's `asked_minutes`, the model
    records those.
    """
    budget = math.inf if minutes is None else 60 * number("Minutes", minutes, 0.001, 1e6)
    deadline = time.monotonic() + budget
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    method, preset = choose(method, preset)
    kind, definition = METHODS[method].kind, METHODS[method].load(preset)
    if kind == "transfer" and len(corpus.categories) != 2:
        raise CatGANError(
            f"The method {method} needs exactly two categories, and {corpus.name} has "
            f"{len(corpus.categories)}."
        )
    changes, folder = dict(changes or {}), Path(out).expanduser()
    start = start and starting.as_begun(folder, start)
    tuning = start if start and start.manifest.corpus_digest != corpus.digest else None
    inherited = starting.inherited(start, definition, kind, bool(tuning)) if start else {}
    if corpus.oracle and kind == "generator":
        inherited["generator.endless"] = True
    settings = override(definition.presets[preset], inherited | changes)
    vocabulary, rehearsal = Vocabulary.build(corpus.counts, settings.vocabulary), Split()
    if start:
        vocabulary, rehearsal = starting.carried_over(start, corpus, vocabulary, seed, folder)
    task = Task(corpus, vocabulary, seed, choose_device(device), rehearsal)
    origin = recorded.origin(start) if start else {}
    manifest = Manifest(
        kind=kind,
        method=method,
        architecture=definition.architecture,
        corpus=corpus.name,
        corpus_digest=corpus.digest,
        categories=task.categories,
        rehearsed=list(rehearsal),
        max_length=int(task.train.lengths.max()) - 1,
        tokenizer=corpus.tokenizer,
        preset=preset,
        settings=json.loads(json.dumps(asdict(settings))),
        seed=seed,
        command=recorded.command(
            corpus, method, preset, seed, asked_minutes or minutes, origin.get("model"), changes
        ),
        training={
            "hardware": describe(task.device),
            "sentences": len(task.train),
            "from": origin or None,
            **({"puzzle": asdict(corpus.puzzle)} if corpus.puzzle else {}),
        },
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        plan = definition.plan(task, settings)
        phases = [phase for phase in plan.phases if phase.steps]
        if tuning:
            starting.transplant(tuning, plan.network, task)
        elif start:
            load_weights(start.folder, plan.pretrained or plan.network)
            phases = [phase for phase in phases if not phase.pretraining] or phases
        if all(phase.keeps == "nothing" for phase in phases):
            raise CatGANError("These settings leave nothing to train.")
        plan = replace(plan, phases=phases)
        manifest = replace(manifest, training={**manifest.training, **plan.facts})
        _check_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(folder / _LOCK, timeout=0):
                state = _open_run(folder, plan, manifest, task, start)
                Loop(plan, manifest, state, folder, progress).run(deadline)
        except Timeout:
            raise CatGANError(f"Another process is training in {folder}.") from None
    if state.problem:
        kept = (folder / MANIFEST).exists()
        outcome = f"The last good model is in {folder}." if kept else "No model was saved."
        raise CatGANError(f"{state.problem} {outcome} Try a lower rate, in a new folder.")
    return Checkpoint.open(folder)


def _check_folder(folder: Path) -> None:
    """Refuse a folder in which a new run would replace a file. Other files are left as they are."""
    if folder.is_file():
        raise CatGANError(f"{folder} is a file. Give ", Option("out"), " a folder.")
    if (folder / STATE).exists():
        return
    taken = [name for name in MODEL_FILES if (folder / name).exists()]
    if (folder / _LOCK).exists() and (folder / _LOCK).stat().st_size:  # Ours is always empty.
        taken.append(_LOCK)
    if taken:
        raise CatGANError(
            f"{folder} holds no run to resume, and a new one would replace its "
            f"{', '.join(taken)}. Choose another folder with ",
            Option("out"),
            ".",
        )


def _open_run(
    folder: Path, plan: Plan, manifest: Manifest, task: Task, start: Checkpoint | None
) -> RunState:
    """Restore the run that is in the folder, or begin a new one."""
    identity = {
        "method": manifest.method,
        "training text": manifest.corpus_digest,
        "seed": manifest.seed,
        "starting model": start and start.weights_digest,
        starting.MASKS_START: True,
        **flatten(manifest.settings),
        **flatten(plan.facts),
    }
    if (folder / STATE).exists():
        state, tensors = RunState.load(folder)
        if not state.identity.keys() <= identity.keys() and (
            state.identity["method"] == manifest.method
        ):
            raise CatGANError(
                f"{folder} holds a run of another preset, or of an earlier form of this one. "
                "Repeat that run's command, or go on from its weights in another folder with ",
                Option("from", str(folder)),
                ".",
            )
        for key, value in state.identity.items():
            if identity.get(key) != value:
                raise CatGANError(
                    f"{folder} holds a run whose {key} is {value}, not {identity.get(key)}. "
                    "Repeat that run's command to resume it, or train in another folder."
                )
        restore(parts_of(plan), tensors)
        logger.info("Resuming the run in %s.", folder)
    else:
        state = RunState(identity)
        state.save(folder, parts_of(plan))
    if not state.phases:
        files.write_json(folder / VOCABULARY, task.vocabulary.words, indent=None)
        task.judge.save(folder / manifest.judge_file)
        history = []
        if start and start.manifest.corpus_digest == manifest.corpus_digest:
            history = start.log()
        log = log_lines(entry | {"inherited": True} for entry in history)
        files.write_atomically(folder / LOG, log)
        state.log_bytes = len(log)
    return state
