"""Both papers' experiments, by name."""

from collections.abc import Sequence

from catgan.errors import one_of
from catgan.experiments import alignment_paper, catgan_paper
from catgan.experiments.grid import Experiment


def every(corpus: str = alignment_paper.CORPUS) -> list[Experiment]:
    """The experiments that `all` stands for. The puzzles are made of `corpus`."""
    return [*catgan_paper.EXPERIMENTS, *alignment_paper.experiments(corpus)]


def choices(corpus: str = alignment_paper.CORPUS) -> list[Experiment]:
    """`every` experiment, and the one that needs pretrained models."""
    return [*every(corpus), catgan_paper.WITH_READER]


def named(names: Sequence[str], corpus: str = alignment_paper.CORPUS) -> list[Experiment]:
    known = [*(experiment.name for experiment in choices(corpus)), "all"]
    wanted = {one_of("experiment", name, known) for name in names}
    if "all" in wanted:
        wanted |= {experiment.name for experiment in every(corpus)}
    return [experiment for experiment in choices(corpus) if experiment.name in wanted]
