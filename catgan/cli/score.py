"""`catgan score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from catgan.cli.measuring import Pretrained, Samples, Split, Systems, prepare, show
from catgan.cli.options import Data, Force, Format, Json, Threads, reads_data
from catgan.data.reading import Reading


@reads_data
def score(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A table of category and text, with source for rewrites and temperature for a "
            "curve; lines of a category, a tab and the text; one rewrite a line, in the test's "
            "order; or a folder with such a STYLE.txt for each style. --encoding is for FILE only.",
        ),
    ],
    data: Data,
    reading: Reading,
    name: Annotated[str | None, Option(help="The system's name. Default: the file's.")] = None,
    save: Annotated[bool, Option("--save", help="Keep it for the page and for compare.")] = False,
    force: Force = False,
    samples: Samples = 2000,
    seed: int = 0,
    split: Split = "test",
    pretrained: Pretrained = False,
    systems: Systems = False,
    form: Format = None,
    json: Json = False,
    threads: Threads = None,
) -> None:
    """Measure any system's sentences or rewrites, just as evaluate measures a model's."""
    from catgan.evaluation.outside import scoring

    prepare(form, json, threads)
    system = scoring.score(
        file,
        data,
        reading,
        name=name,
        samples=samples,
        seed=seed,
        split=split,
        pretrained=pretrained,
        systems=systems,
        save=save,
        force=force,
    )
    show(system.evaluation, system.name, form, json)
