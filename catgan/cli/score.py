"""`catgan score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from catgan.cli.measuring import Pretrained, Samples, Split, Systems, check_output, show, warn
from catgan.cli.options import Data, Format, Json, Threads, reads_data
from catgan.data.reading import Reading


@reads_data
def score(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A table of category and text, with source for rewrites and temperature for a "
            "curve; or lines of a category, a tab and the text.",
        ),
    ],
    data: Data,
    reading: Reading,
    name: Annotated[str | None, Option(help="The system's. Default: the file's.")] = None,
    save: Annotated[bool, Option("--save", help="Keep it for the page and for compare.")] = False,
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
    from catgan.data.loading import load_corpus, load_transfer_test
    from catgan.device import tune_process
    from catgan.evaluation.outside import saved, scoring
    from catgan.evaluation.outside.table import OutputTable
    from catgan.evaluation.pretrained import Measures

    check_output(form, json)
    tune_process(threads)
    name = (name or file.stem).strip()
    table = OutputTable(file.expanduser(), reading.encoding)
    if save:
        saved.check_name(name)
    measures = Measures() if pretrained else None
    if table.rewrites:
        test = load_transfer_test(data, split, reading)
        rewrites, judge = table.rewrites_of(test), scoring.judge_for(test, data, reading)
        system = scoring.score_rewrites(name, rewrites, test, judge, seed, measures, systems)
    else:
        corpus = load_corpus(data, reading)
        outputs = table.samples_of(corpus)
        system = scoring.score_samples(name, outputs, corpus, samples, seed, split, measures)
    show(system.evaluation, name, form, json)
    if save:
        warn([f"Saved as {system.save()}.", scoring.where_shown(system)])
