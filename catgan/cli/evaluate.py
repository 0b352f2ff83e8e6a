"""`catgan evaluate`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import catgan
from catgan.cli.measuring import BestRule, Pretrained, Samples, Split, Systems, prepare, show
from catgan.cli.options import (
    Data,
    Device,
    Epsilon,
    Format,
    Json,
    MinP,
    Model,
    Threads,
    TopP,
    reads_data,
)
from catgan.data.reading import Reading


@reads_data
def evaluate(
    model: Model,
    data: Data,
    reading: Reading,
    temperatures: Annotated[
        list[float] | None, Option("-t", "--temperature", help="Default: 1. May be repeated.")
    ] = None,
    sweep: Annotated[bool, Option("--sweep", help="17 temperatures from 0.3 to 1.5.")] = False,
    samples: Samples = 2000,
    seed: int = 0,
    split: Split = "test",
    save: Annotated[
        bool | None,
        Option(help="Store the result with the model. Default: yes, if it is a model of your own."),
    ] = None,
    pretrained: Pretrained = False,
    systems: Systems = False,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
    min_p: MinP = 0.0,
    top_p: TopP = 1.0,
    epsilon: Epsilon = 0.0,
    best_rule: BestRule = False,
    form: Format = None,
) -> None:
    """Measure a generator's quality and diversity, or a transfer model's accuracy and BLEU."""

    prepare(form, json, threads)
    evaluation = catgan.evaluate(
        model,
        data,
        temperatures or (),
        sweep=sweep,
        samples=samples,
        seed=seed,
        split=split,
        save=save,
        pretrained=pretrained,
        systems=systems,
        min_p=min_p,
        top_p=top_p,
        epsilon=epsilon,
        best_rule=best_rule,
        device=device,
        progress=True,
        **asdict(reading),
    )
    show(evaluation, model, form, json)
