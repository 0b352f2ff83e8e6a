"""Both papers' experiments, by name."""

from collections.abc import Sequence

from catgan.errors import one_of
from catgan.experiments import alignment_paper, catgan_paper
from catgan.experiments.grid import Experiment

_PAPERS_NAMES = {"ar": "amazon", "en": "news"}


def every(corpus: str = alignment_paper.CORPUS) -> list[Experiment]:
    """`corpus` is what the puzzles are made of."""
    return [*catgan_paper.EXPERIMENTS, *alignment_paper.experiments(corpus)]


def named(names: Sequence[str], corpus: str = alignment_paper.CORPUS) -> list[Experiment]:
    known = every(corpus)
    choices = [*(experiment.name for experiment in known), *_PAPERS_NAMES, "all"]
    wanted = {_PAPERS_NAMES.get(n, n) for n in (one_of("experiment", n, choices) for n in names)}
    return [experiment for experiment in known if wanted & {experiment.name, "all"}]
