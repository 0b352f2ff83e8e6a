"""The loop itself: steps, checks, the time budget, and what is written when."""

import logging
import math
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from catgan.methods.base import Check, Phase, Plan
from catgan.seeds import derive
from catgan.storage.checkpoint import (
    DISCRIMINATOR,
    LOG,
    Manifest,
    load_weights,
    log_lines,
    save_weights,
    weights_path,
)
from catgan.training.state import Parts, PhaseState, RunState

_BAR = "{l_bar}{bar}| step {n_fmt} of {total_fmt}"
SAVE_SECONDS = 30
_HEALTHY_LENGTHS, _HEALTHY_UNIQUE = (0.7, 1.4), 0.75
"""The samples' mean length and their share of different ones, relative to the phase's start."""
logger = logging.getLogger(__name__)


def parts_of(plan: Plan) -> Parts:
    """Every module and optimiser that the state file holds, by name."""
    parts = {name: part for phase in plan.phases for name, part in phase.parts.items()}
    return {"network": plan.network, **parts}


class Loop:
    """Runs a plan in a folder.

    Each step is seeded by its number, and the state file is replaced atomically, so a run that is
    killed replays the steps since its last save and reaches the same weights.
    """

    def __init__(
        self, plan: Plan, manifest: Manifest, state: RunState, folder: Path, progress: bool
    ) -> None:
        self.plan, self.manifest, self.state = plan, manifest, state
        self.folder, self.progress = folder, progress
        self.saved_at = time.monotonic()

    def run(self, deadline: float) -> None:
        """Train until every phase has ended, or `time.monotonic()` reaches the deadline."""
        with (self.folder / LOG).open("ab") as log:
            log.truncate(self.state.log_bytes)
        phases = self.plan.phases
        for index, phase in enumerate(phases):
            status = self.state.phases.setdefault(phase.name, PhaseState())
            if phase is phases[-1] and status.ended == "out of time":
                status.ended = None
            if status.ended is None and self.state.problem is None:
                share = phase.time_share / sum(later.time_share for later in phases[index:])
                self._run_phase(phase, status, (deadline - time.monotonic()) * share)
        self._save()

    def _run_phase(self, phase: Phase, status: PhaseState, seconds: float) -> None:
        if status.steps == 0:
            torch.manual_seed(derive(self.manifest.seed, phase.name))
            phase.start()
        with tqdm(
            desc=phase.name,
            total=phase.steps,
            initial=status.steps,
            disable=not self.progress,
            mininterval=1,
            smoothing=0.02,
            bar_format=_BAR + ("{postfix}" if math.isfinite(seconds) else ", {remaining} left"),
        ) as bar:
            try:
                self._take_steps(phase, status, max(seconds, 1e-9), bar)
            except FloatingPointError as error:
                status.ended = "diverged"
                self._report(f"Training diverged at {phase.name} step {status.steps}: {error}.")
        self._save()

    def _take_steps(
        self, phase: Phase, status: PhaseState, seconds: float, bar: "tqdm[Any]"
    ) -> None:
        began, seconds_before = time.monotonic(), status.seconds
        if status.steps == 0 and phase.keeps == "healthy":
            self._check(phase, status)
        while status.ended is None:
            status.steps += 1
            progress = max(status.steps / phase.steps, (time.monotonic() - began) / seconds)
            torch.manual_seed(derive(self.manifest.seed, phase.name, status.steps))
            record = phase.step(status.steps, min(progress, 1.0))
            if not math.isfinite(record["loss"]):
                raise FloatingPointError(f"the loss is {record['loss']}")
            status.recent_loss = (status.recent_loss[0] + record["loss"], status.recent_loss[1] + 1)
            if phase.logs_steps:
                self._log("step", phase, status, record)
            elapsed = time.monotonic() - began
            status.seconds = seconds_before + elapsed
            if status.steps >= phase.steps:
                status.ended = "finished"
            elif elapsed >= seconds:
                status.ended = "out of time"
            if math.isfinite(seconds):
                bar.set_postfix_str(f"at most {max(0, seconds - elapsed):.0f} s left", False)
            bar.update()
            if status.ended or status.steps % phase.check_every == 0:
                self._check(phase, status)
            if time.monotonic() - self.saved_at > SAVE_SECONDS:
                self._save()

    def _check(self, phase: Phase, status: PhaseState) -> None:
        """Measure the model, save its weights if they are to be kept, and end the phase if due."""
        check = phase.check()
        if not math.isfinite(check.loss):
            raise FloatingPointError(f"the validation loss is {check.loss}")
        status.first_figures = status.first_figures or check.figures
        problem = (
            collapse(status.first_figures, check.figures) if phase.keeps == "healthy" else None
        )
        better = status.best_loss is None or check.loss < status.best_loss
        kept = better if phase.keeps == "best" else phase.keeps != "nothing" and not problem
        if kept:
            save_weights(self.folder, self.plan.network)
            if phase.stored_discriminator is not None:
                save_weights(self.folder, phase.stored_discriminator, DISCRIMINATOR)
            status.kept_step, status.best_loss, status.misses = status.steps, check.loss, 0
        elif phase.keeps != "nothing":
            status.misses += 1
        total, count = status.recent_loss
        status.recent_loss = (0.0, 0)
        loss = total / count if count else None
        entry: dict[str, Any] = {"loss": loss, "kept": kept, "collapse": problem}
        entry |= {"figures": check.figures, "samples": check.samples, **check.details}
        self._log("check", phase, status, entry)
        logger.info("%s %d: %s", phase.name, status.steps, _summary(check))
        if problem:
            message = f"The generator collapsed at {phase.name} step {status.steps}: {problem}."
            if status.ended or status.misses >= phase.patience:
                status.ended = "collapsed"
                self._report(message)
            else:
                logger.warning("%s These weights are not kept.", message)
        elif status.misses >= phase.patience and status.ended != "finished":
            status.ended = "early stop"
        if status.ended and status.kept_step is not None:
            # The next phase starts from the model as saved, just as it would with `--from`.
            load_weights(self.folder, self.plan.network)
        if status.steps:
            self._save()

    def _report(self, problem: str) -> None:
        self.state.problem = problem
        self._append({"event": "problem", "message": problem})

    def _log(self, event: str, phase: Phase, status: PhaseState, record: dict[str, Any]) -> None:
        where = {"event": event, "phase": phase.name, "step": status.steps}
        self._append({**where, "seconds": round(status.seconds, 1), **record})

    def _append(self, entry: dict[str, Any]) -> None:
        with (self.folder / LOG).open("ab") as log:
            log.write(log_lines([entry]))
            self.state.log_bytes = log.tell()

    def _save(self) -> None:
        if weights_path(self.folder).exists():
            phases = {
                name: {
                    "steps": status.steps,
                    "seconds": round(status.seconds),
                    "kept_step": status.kept_step,
                    "ended": status.ended,
                }
                for name, status in self.state.phases.items()
            }
            training = {**self.manifest.training, "phases": phases, "problem": self.state.problem}
            replace(self.manifest, training=training).save(self.folder)
        self.state.save(self.folder, parts_of(self.plan))
        self.saved_at = time.monotonic()


def collapse(first: Mapping[str, float], now: Mapping[str, float]) -> str | None:
    """Describe the collapse, if there is one, against the figures at the start of the phase."""
    shortest, longest = _HEALTHY_LENGTHS
    length = now["length_ratio"] / first["length_ratio"]
    if not shortest <= length <= longest:
        return f"samples are {length:.0%} of the length they started at"
    if now["unique"] < _HEALTHY_UNIQUE * first["unique"]:
        duplicates, at_first = 1 - now["unique"], 1 - first["unique"]
        return f"{duplicates:.0%} of samples are duplicates, up from {at_first:.0%}"
    return None


def _summary(check: Check) -> str:
    """A check for the terminal: its figures, or a generator's main ones, and two samples."""
    main = ("nll_oracle", "nll_gen", "bleu4", "distinct4", "accuracy", "length_ratio", "copied")
    keys = main if "bleu4" in check.figures else check.figures
    figures = ", ".join(f"{key} {check.figures[key]:.3f}" for key in keys if key in check.figures)
    samples = [f"\n    {name}: {' '.join(rows[0])}" for name, rows in check.samples.items()]
    return figures + "".join(samples[:2])
