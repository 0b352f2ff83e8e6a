"""How long a run will take."""

import time
from collections.abc import Callable
from functools import cache

import torch

from catgan.data.corpus import Corpus
from catgan.data.vocabulary import Vocabulary
from catgan.device import choose_device
from catgan.evaluation.papers.results import shipped
from catgan.experiments.grid import Run
from catgan.methods.base import Task
from catgan.methods.registry import METHODS
from catgan.storage.judge import Judge


@cache
def _recorded() -> dict[str, float]:
    """The seconds that each shipped recipe took with seed 0, which ran on one core of a CPU."""
    trials = (trial for results in shipped().values() for trial in results.trials)
    runs = (run for trial in trials if trial.seed == 0 for run in (trial.before, trial.after))
    return {run.recipe: run.seconds for run in runs if run}


def seconds(run: Run, corpus: Callable[[], Corpus], device: str) -> float:
    """What its recipe took in the shipped results, or else a guess from timing a step here."""
    if run.recipe in _recorded() or not run.trains:
        return _recorded().get(run.recipe, 0.0)
    text, total = corpus(), 0.0
    vocabulary = Vocabulary.build(text.counts, run.settings.vocabulary)
    task = Task(text, vocabulary, Judge.fit(text), run.seed, choose_device(device))
    with torch.random.fork_rng():
        for phase in METHODS[run.method].plan(task, run.settings).phases:
            if phase.steps and not (run.start and phase.pretraining):
                phase.start()
                # Pre-training's first step also sets things up, and its steps are short.
                for step in (2, 3) if phase.pretraining else (1,):
                    began = time.perf_counter()
                    phase.step(step, 0.0)
                total += (time.perf_counter() - began) * phase.steps
    return total
