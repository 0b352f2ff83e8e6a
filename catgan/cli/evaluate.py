"""`catgan evaluate`."""

from functools import partial
from typing import Annotated

from typer import Option

import catgan
from catgan import paths
from catgan.cli.options import Data, Device, Json, Model, Threads, print_json, reads_data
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
    samples: Annotated[int, Option("-n", "--samples", help="Over all categories.")] = 2000,
    seed: int = 0,
    split: Annotated[str, Option(help="The references: test, or valid for tuning.")] = "test",
    save: Annotated[
        bool | None,
        Option(help="Store the result with the model. Default: yes, if it is a model of your own."),
    ] = None,
    pretrained: Annotated[
        bool,
        Option(
            "--pretrained",
            help="Transfer: also measure with DistilBERT and DistilGPT2 (the 'measure' extra).",
        ),
    ] = False,
    systems: Annotated[
        bool, Option("--systems", help="Transfer: also score the other systems' outputs in DATA.")
    ] = False,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Measure a generator's quality and diversity, or a transfer model's accuracy and BLEU."""
    from catgan.evaluation import generators, report, results
    from catgan.evaluation.transfer import results as transfer_results
    from catgan.models.device import tune_process

    tune_process(threads)
    loaded = catgan.load(model, device)
    checkpoint = loaded.checkpoint
    if save is None:
        shipped = checkpoint.folder.resolve().is_relative_to(paths.CHECKPOINTS.resolve())
        save = not (shipped or model.startswith("hf:"))
    chosen = [*(temperatures or []), *(generators.SWEEP if sweep else [])] or [1.0]
    found = catgan.evaluate(
        loaded,
        data,
        chosen,
        samples=samples,
        seed=seed,
        split=split,
        pretrained=pretrained,
        systems=systems,
        reading=reading,
        progress=len(chosen) > 1 or checkpoint.manifest.kind == "transfer",
    )
    if isinstance(found, results.Evaluation):
        text, store = report.text(found), partial(results.store, checkpoint, found)
    else:
        text, store = (
            report.transfer_text(found),
            partial(transfer_results.store, checkpoint, found),
        )
    if json:
        print_json({"model": model, **found.as_json()}, indent=1)
    else:
        print(f"{model}\n{text}")
    if save:
        store()
