"""`catgan evaluate`."""

from typing import Annotated

from typer import Option

import catgan
from catgan import paths
from catgan.cli.options import Data, Device, Json, Model, Threads, print_json


def evaluate(
    model: Model,
    data: Data,
    temperatures: Annotated[
        list[float] | None, Option("-t", "--temperature", help="Default: 1. May be repeated.")
    ] = None,
    sweep: Annotated[bool, Option("--sweep", help="17 temperatures from 0.3 to 1.5.")] = False,
    samples: Annotated[int, Option("-n", "--samples", help="Over all categories.")] = 2000,
    seed: int = 0,
    split: Annotated[str, Option(help="The references: test, or valid for tuning.")] = "test",
    save: Annotated[
        bool | None,
        Option(help="Store the result with the model. Default: yes, unless it is a shipped one."),
    ] = None,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Measure a model's quality and diversity, with 95% intervals."""
    from catgan.data.loading import load_corpus
    from catgan.evaluation import generators, report, results
    from catgan.models.device import tune_process

    tune_process(threads)
    loaded = catgan.load(model, device)
    chosen = [*(temperatures or []), *(generators.SWEEP if sweep else [])] or [1.0]
    evaluation = generators.evaluate(
        loaded, load_corpus(data), chosen, samples, seed, split, progress=len(chosen) > 1
    )
    if json:
        print_json({"model": model, **evaluation.as_json()}, indent=1)
    else:
        print(f"{model}\n{report.text(evaluation)}")
    shipped = loaded.checkpoint.folder.resolve().is_relative_to(paths.CHECKPOINTS)
    if save or (save is None and not shipped):
        results.store(loaded.checkpoint, evaluation)
