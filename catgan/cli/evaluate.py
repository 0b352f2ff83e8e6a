"""`catgan evaluate`."""

from typing import Annotated

from typer import Option

import catgan
from catgan import paths
from catgan.cli.measuring import BestRule, Pretrained, Samples, Split, Systems, check_output, show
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
    from catgan.device import tune_process
    from catgan.evaluation import generators, results
    from catgan.evaluation.transfer import results as transfer_results

    check_output(form, json)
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
        min_p=min_p,
        top_p=top_p,
        epsilon=epsilon,
        best_rule=best_rule,
        reading=reading,
        progress=len(chosen) > 1 or checkpoint.manifest.kind == "transfer",
    )
    show(found, model, form, json)
    if save and isinstance(found, results.Evaluation):
        results.store(checkpoint, found)
    elif save and isinstance(found, transfer_results.TransferEvaluation):
        transfer_results.store(checkpoint, found)
