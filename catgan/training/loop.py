"""The loop itself: steps, checks, the time budget, and what is written when."""

import json
import logging
import math
import time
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
    WEIGHTS,
    Manifest,
    load_weights,
    save_weights,
)
from catgan.training.health import collapse
from catgan.training.state import Parts, PhaseState, RunState

_BAR = "{l_bar}{bar}| step {n_fmt} of {total_fmt}"
SAVE_SECONDS = 30
logger = logging.getLogger(__name__)


def parts_of(plan: Plan) -> Parts:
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
            at = self.state.phases.setdefault(phase.name, PhaseState())
            if phase is phases[-1] and at.ended == "out of time":
                at.ended = None
            if at.ended is None and self.state.problem is None:
                share = phase.time_share / sum(later.time_share for later in phases[index:])
                self._run_phase(phase, at, (deadline - time.monotonic()) * share)
        self._save()

    def _run_phase(self, phase: Phase, at: PhaseState, seconds: float) -> None:
        if at.steps == 0:
            torch.manual_seed(derive(self.manifest.seed, phase.name))
            phase.start()
        with tqdm(
            desc=phase.name,
            total=phase.steps,
            initial=at.steps,
            disable=not self.progress,
            mininterval=1,
            smoothing=0.02,
            bar_format=_BAR + ("{postfix}" if math.isfinite(seconds) else ", {remaining} left"),
        ) as bar:
            try:
                self._take_steps(phase, at, max(seconds, 1e-9), bar)
            except FloatingPointError as error:
                at.ended = "diverged"
                self._report(f"Training diverged at {phase.name} step {at.steps}: {error}.")
        self._save()

    def _take_steps(self, phase: Phase, at: PhaseState, seconds: float, bar: "tqdm[Any]") -> None:
        began, seconds_before = time.monotonic(), at.seconds
        if at.steps == 0 and phase.keeps == "healthy":
            self._check(phase, at)
        while at.ended is None:
            at.steps += 1
            progress = max(at.steps / phase.steps, (time.monotonic() - began) / seconds)
            torch.manual_seed(derive(self.manifest.seed, phase.name, at.steps))
            record = phase.step(at.steps, min(progress, 1.0))
            if not math.isfinite(record["loss"]):
                raise FloatingPointError(f"the loss is {record['loss']}")
            at.recent_loss = (at.recent_loss[0] + record["loss"], at.recent_loss[1] + 1)
            if phase.logs_steps:
                self._log("step", phase, at, record)
            elapsed = time.monotonic() - began
            at.seconds = seconds_before + elapsed
            if at.steps >= phase.steps:
                at.ended = "finished"
            elif elapsed >= seconds:
                at.ended = "out of time"
            if math.isfinite(seconds):
                bar.set_postfix_str(f"at most {max(0, seconds - elapsed):.0f} s left", False)
            bar.update()
            if at.ended or at.steps % phase.check_every == 0:
                self._check(phase, at)
            if time.monotonic() - self.saved_at > SAVE_SECONDS:
                self._save()

    def _check(self, phase: Phase, at: PhaseState) -> None:
        check = phase.check()
        if not math.isfinite(check.loss):
            raise FloatingPointError(f"the validation loss is {check.loss}")
        at.first_figures = at.first_figures or check.figures
        problem = collapse(at.first_figures, check.figures) if phase.keeps == "healthy" else None
        better = at.best_loss is None or check.loss < at.best_loss
        kept = better if phase.keeps == "best" else phase.keeps != "nothing" and not problem
        if kept:
            save_weights(self.folder, self.plan.network)
            if phase.stored_discriminator is not None:
                save_weights(self.folder, phase.stored_discriminator, DISCRIMINATOR)
            at.kept_step, at.best_loss, at.misses = at.steps, check.loss, 0
        elif phase.keeps != "nothing":
            at.misses += 1
        total, count = at.recent_loss
        at.recent_loss = (0.0, 0)
        loss = total / count if count else None
        entry: dict[str, Any] = {"loss": loss, "kept": kept, "collapse": problem}
        entry |= {"figures": check.figures, "samples": check.samples, **check.details}
        self._log("check", phase, at, entry)
        logger.info("%s %d: %s", phase.name, at.steps, _summary(check))
        if problem:
            message = f"The generator collapsed at {phase.name} step {at.steps}: {problem}."
            if at.ended or at.misses >= phase.patience:
                at.ended = "collapsed"
                self._report(message)
            else:
                logger.warning("%s These weights are not kept.", message)
        elif at.misses >= phase.patience and at.ended != "finished":
            at.ended = "early stop"
        if at.ended and at.kept_step is not None:
            # The next phase starts from the model as saved, just as it would with `--from`.
            load_weights(self.folder, self.plan.network)
        if at.steps:
            self._save()

    def _report(self, problem: str) -> None:
        self.state.problem = problem
        self._append({"event": "problem", "message": problem})

    def _log(self, event: str, phase: Phase, at: PhaseState, record: dict[str, Any]) -> None:
        where = {"event": event, "phase": phase.name, "step": at.steps}
        self._append({**where, "seconds": round(at.seconds, 1), **record})

    def _append(self, entry: dict[str, Any]) -> None:
        with (self.folder / LOG).open("ab") as log:
            log.write(json.dumps(entry, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")
            self.state.log_bytes = log.tell()

    def _save(self) -> None:
        if (self.folder / WEIGHTS).exists():
            phases = {
                name: {
                    "steps": at.steps,
                    "seconds": round(at.seconds),
                    "kept_step": at.kept_step,
                    "ended": at.ended,
                }
                for name, at in self.state.phases.items()
            }
            training = {**self.manifest.training, "phases": phases, "problem": self.state.problem}
            replace(self.manifest, training=training).save(self.folder)
        self.state.save(self.folder, parts_of(self.plan))
        self.saved_at = time.monotonic()


def _summary(check: Check) -> str:
    brief = ("nll_oracle", "nll_gen", "bleu4", "distinct4", "accuracy", "length_ratio", "copied")
    keys = (
        [key for key in brief if key in check.figures]
        if "bleu4" in check.figures
        else check.figures
    )
    figures = ", ".join(f"{key} {check.figures[key]:.3f}" for key in keys)
    samples = [f"\n    {name}: {' '.join(rows[0])}" for name, rows in check.samples.items()]
    return figures + "".join(samples[:2])
