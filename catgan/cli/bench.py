"""`catgan bench`."""

import os
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

from catgan.cli.options import Json, print_json
from catgan.errors import one_of


def bench(
    parts: Annotated[
        list[str] | None,
        Argument(
            metavar="[PART]...",
            help="machine, sampling, epoch, compact, fluent, categories, paper, evaluation, page, "
            "load, pretrained, rounding, watching, rewrite, rewriting, raters, report, bleu, "
            "transfer or corpus. Default: all.",
        ),
    ] = None,
    json: Json = False,
    samples: Annotated[
        int, Option("-n", "--samples", min=20, max=2_000_000, help="Sentences for `sampling`.")
    ] = 50_000,
    threads: Annotated[
        int | None,
        Option(min=1, max=1024, help="For the parts that use several. Default: all."),
    ] = None,
) -> None:
    """Measure speed and memory on this computer (Linux or macOS). All parts take 40 minutes."""
    from catgan.benchmark import commands, pretrained, raters, rewriting, visitors, workloads
    from catgan.benchmark.workloads import isolated
    from catgan.device import tune_process

    cores = threads or os.cpu_count() or 1
    known: dict[str, Callable[[], dict[str, Any]]] = {
        "machine": partial(isolated, workloads.machine, cores),
        "sampling": partial(isolated, workloads.sampling, cores, samples),
        "epoch": partial(isolated, workloads.epoch, 1),
        "compact": partial(isolated, workloads.iteration, 1, "compact"),
        "fluent": partial(isolated, workloads.iteration, 1, "fluent"),
        "categories": partial(isolated, workloads.categories, 1),
        "paper": partial(workloads.against_plain, cores),
        "evaluation": partial(isolated, workloads.evaluation, cores),
        "page": visitors.page,
        "load": visitors.load,
        "pretrained": partial(isolated, pretrained.speed, cores),
        "rounding": partial(isolated, pretrained.rounding, cores),
        "watching": visitors.watching,
        "rewrite": partial(isolated, rewriting.speed, cores),
        "rewriting": rewriting.page,
        "raters": raters.run,
        "report": commands.report,
        "bleu": commands.bleu,
        "transfer": commands.transfer,
        "corpus": commands.corpus,
    }
    tune_process(threads=1)
    found = {}
    for name in [one_of("part", part, known) for part in parts or known]:
        found[name] = known[name]()
        if not json:
            figures = ", ".join(f"{key} {_plain(value)}" for key, value in found[name].items())
            print(f"{name}: {figures}", flush=True)
    if json:
        print_json(found, indent=1)


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
