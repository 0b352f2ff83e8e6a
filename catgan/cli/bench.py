"""`catgan bench`."""

import os
from typing import Annotated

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
    from catgan.benchmark.runner import PARTS, measure
    from catgan.device import tune_process

    tune_process(threads=1)
    results = {}
    for name in [one_of("part", part, PARTS) for part in parts or PARTS]:
        sizes = {"sentences": samples} if name == "sampling" else {}
        figures = measure(name, threads or os.cpu_count() or 1, **sizes)
        results[name] = {key: _rounded(value) for key, value in figures.items()}
        if not json:
            print(f"{name}: {', '.join(map(_shown, results[name].items()))}", flush=True)
    if json:
        print_json(results, indent=1)


def _rounded(value: object) -> object:
    """A float keeps four significant digits."""
    return float(f"{value:.4g}") if isinstance(value, float) else value


def _shown(figure: tuple[str, object]) -> str:
    key, value = figure
    if value is None:
        return f"{key} not available on this processor"
    return f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}"
