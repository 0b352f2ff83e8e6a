"""Both papers' experiments, by name."""

from collections.abc import Sequence

from catgan.errors import one_of
from catgan.experiments import alignment_paper, catgan_paper
from catgan.experiments.grid import Experiment


def choices(corpus: str = alignment_paper.CORPUS) -> list[Experiment]:
    """Every experiment. The puzzles are made of `corpus`."""
    puzzles = alignment_paper.experiments(corpus)
    return [*catgan_paper.EXPERIMENTS, *puzzles, catgan_paper.WITH_READER]


def named(names: Sequence[str], corpus: str = alignment_paper.CORPUS) -> list[Experiment]:
    """The experiments of these names. `all` leaves out the one that needs pretrained models."""
    experiments = {experiment.name: experiment for experiment in choices(corpus)}
    wanted = {one_of("experiment", name, [*experiments, "all"]) for name in names}
    if "all" in wanted:
        wanted |= experiments.keys() - {catgan_paper.WITH_READER.name}
    return [experiment for name, experiment in experiments.items() if name in wanted]
