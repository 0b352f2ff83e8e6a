"""`catgan bench`."""

import os
from typing import Annotated

from typer import Argument, Option

from catgan.cli.options import Json, print_json
from catgan.errors import CatGANError, one_of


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
    if os.name == "nt":
        raise CatGANError("The benchmark reads peak memory as only Linux and macOS report it.")
    from catgan.benchmark.runner import PARTS, measure
    from catgan.device import tune_process

    tune_process(threads=1)
    results = {}
    for name in [one_of("part", part, PARTS) for part in parts or PARTS]:
        sizes = {"sentences": samples} if name == "sampling" else {}
        figures = measure(name, threads or os.cpu_count() or 1, **sizes)
        results[name] = {
            key: float(f"{value:.4g}") if isinstance(value, float) else value
            for key, value in figures.items()
        }
        if not json:
            shown = (f"{key} {_shown(value)}" for key, value in results[name].items())
            print(f"{name}: {', '.join(shown)}", flush=True)
    if json:
        print_json(results, indent=1)


def _shown(value: object) -> str:
    if value is None:
        return "not available on this processor"
    return f"{value:g}" if isinstance(value, float) else str(value)
