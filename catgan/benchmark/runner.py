"""The table of the benchmark's parts, and how each one is run.

A workload is a function that returns its figures. Its keyword arguments are its sizes, and their
defaults are the full size.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple
from unittest.mock import patch

from catgan.benchmark import large_study, models, raters, training, visitors
from catgan.benchmark.measuring import Figures, in_new_process
from catgan.benchmark.server import serving
from catgan.models.catalogue import Catalogue


class Part(NamedTuple):
    workload: Callable[..., Figures]
    runs: Literal["on all cores", "on one core", "twice", "against the page", "here"]
    """The first three run in a new process, where the threads and the peak memory are their own.
    `twice` is on all cores, as shipped and then with `plain=True`. `against the page` passes a
    new server to the workload."""
    fetches: tuple[str, ...] = ()
    """The kinds of model whose bases are downloaded first."""


PARTS = {
    "machine": Part(models.machine, "on all cores"),
    "sampling": Part(models.sampling, "on all cores"),
    "epoch": Part(training.epoch, "on one core"),
    "compact": Part(training.iteration, "on one core"),
    "fluent": Part(partial(training.iteration, "fluent"), "on one core"),
    "categories": Part(training.categories, "on one core"),
    "paper": Part(training.paper_iteration, "twice"),
    "evaluation": Part(models.evaluation, "on all cores"),
    "page": Part(visitors.page, "against the page"),
    "load": Part(visitors.load, "against the page"),
    "pretrained": Part(models.pretrained, "on all cores"),
    "rounding": Part(models.rounding, "on all cores"),
    "watching": Part(visitors.watching, "against the page", ("generator",)),
    "rewrite": Part(models.rewrite, "on all cores"),
    "rewriting": Part(visitors.rewriting, "against the page", ("generator", "transfer")),
    "raters": Part(raters.run, "here"),
    "report": Part(large_study.report, "here"),
    "bleu": Part(models.bleu, "here"),
    "transfer": Part(models.transfer, "here"),
    "corpus": Part(models.corpus, "here"),
}


def measure(name: str, threads: int, **sizes: Any) -> Figures:
    """Run one part with an empty data folder, so that the user's own models play no role."""
    workload, runs, fetches = PARTS[name]
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, CATGAN_HOME=home):
        for kind in fetches:
            for base in set(Catalogue().bases(kind).values()):
                base.fetch()
        if runs == "here":
            return workload(**sizes)
        if runs == "against the page":
            with serving() as server:
                return workload(server, **sizes)
        figures = in_new_process(workload, 1 if runs == "on one core" else threads, sizes)
        if runs == "twice":
            plain = in_new_process(workload, threads, sizes | {"plain": True})
            figures |= {"plain_seconds": plain["seconds"], "plain_mb": plain["peak_mb"]}
            figures["ratio"] = plain["seconds"] / figures["seconds"]
        return figures
