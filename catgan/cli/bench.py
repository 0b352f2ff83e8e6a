"""`catgan bench`."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument

from catgan.cli.options import Json, print_json
from catgan.errors import one_of


def bench(
    parts: Annotated[
        list[str] | None,
        Argument(
            metavar="[PART]...",
            help="page, load, raters, report, bleu, transfer or corpus. Default: all.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Measure speed and memory on this computer (Linux or macOS). All parts take ten minutes."""
    from catgan.experiments import commands, raters, visitors
    from catgan.models.device import tune_process

    known: dict[str, Callable[[], dict[str, float]]] = {
        "page": visitors.page,
        "load": visitors.load,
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
            figures = ", ".join(f"{key} {value:g}" for key, value in found[name].items())
            print(f"{name}: {figures}", flush=True)
    if json:
        print_json(found, indent=1)
