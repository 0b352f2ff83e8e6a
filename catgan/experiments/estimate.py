"""How long a run will take."""

import time

import torch

from catgan.data.corpus import Corpus
from catgan.data.vocabulary import Vocabulary
from catgan.device import choose_device
from catgan.evaluation.papers.results import shipped
from catgan.experiments.grid import Run
from catgan.methods.base import Task
from catgan.methods.registry import METHODS


def recorded_seconds() -> dict[str, float]:
    """The seconds that each shipped recipe took with seed 0, which ran on one core of a CPU."""
    trials = (trial for results in shipped().values() for trial in results.trials)
    runs = (run for trial in trials if trial.seed == 0 for run in (trial.before, trial.after))
    return {run.recipe: run.seconds for run in runs if run}


def timed_seconds(run: Run, corpus: Corpus, device: str) -> float:
    """A guess at the run's training time, from timing a step of each phase on this machine."""
    vocabulary = Vocabulary.build(corpus.counts, run.settings.vocabulary)
    task = Task(corpus, vocabulary, run.seed, choose_device(device))
    total = 0.0
    with torch.random.fork_rng():
        for phase in METHODS[run.method].load(run.preset).plan(task, run.settings).phases:
            if phase.steps and not (run.start and phase.pretraining):
                phase.start()
                # Pre-training's first step also sets things up, and its steps are short.
                for step in (2, 3) if phase.pretraining else (1,):
                    began = time.perf_counter()
                    phase.step(step, 0.0)
                total += (time.perf_counter() - began) * phase.steps
    return total
