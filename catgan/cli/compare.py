"""`catgan compare`."""

from typing import Annotated

from typer import Argument, Option

from catgan.cli.measuring import BestRule, Pretrained, Samples, Split, prepare
from catgan.cli.options import (
    Data,
    Device,
    Epsilon,
    Format,
    Json,
    MinP,
    Threads,
    TopP,
    print_json,
    reads_data,
)
from catgan.data.reading import Reading


@reads_data
def compare(
    data: Data,
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="Models, files as score takes, or names that it saved."),
    ],
    controls: Annotated[list[str], Option("--control", help="What to beat. May be repeated.")],
    reading: Reading,
    draws: Annotated[int, Option(help="Draws of samples to average.")] = 6,
    samples: Samples = 2000,
    seed: int = 0,
    split: Split = "test",
    pretrained: Pretrained = False,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
    min_p: MinP = 0.0,
    top_p: TopP = 1.0,
    epsilon: Epsilon = 0.0,
    best_rule: BestRule = False,
    form: Format = None,
) -> None:
    """Set systems against controls: samples at equal diversity, or rewrites sentence by sentence.

    A truncation rule adds a second row for each control that is a generator.
    """
    from catgan.evaluation import against_controls, formats, report
    from catgan.models.decoding.truncation import Truncation

    prepare(form, json, threads)
    comparison = against_controls.compare(
        data,
        reading,
        models,
        controls,
        draws=draws,
        samples=samples,
        seed=seed,
        split=split,
        pretrained=pretrained,
        truncation=Truncation(top_p, min_p, epsilon),
        best_rule=best_rule,
        device=device,
    )
    if json:
        print_json(comparison.as_json(), indent=1)
    else:
        print(formats.render(report.comparison_tables(comparison), form))
