"""`catgan evaluate`."""

from functools import partial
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
    from catgan.data.loading import load_corpus, load_transfer_test
    from catgan.evaluation import generators, report, results, transfer_results, transfers
    from catgan.models.device import tune_process
    from catgan.models.generator_model import GeneratorModel

    tune_process(threads)
    loaded = catgan.load(model, device)
    checkpoint = loaded.checkpoint
    if save is None:
        save = not checkpoint.folder.resolve().is_relative_to(paths.CHECKPOINTS)
    if isinstance(loaded, GeneratorModel):
        chosen = [*(temperatures or []), *(generators.SWEEP if sweep else [])] or [1.0]
        evaluation = generators.evaluate(
            loaded, load_corpus(data), chosen, samples, seed, split, progress=len(chosen) > 1
        )
        values, text = evaluation.as_json(), report.text(evaluation)
        store = partial(results.store, checkpoint, evaluation)
    else:
        test = load_transfer_test(data, split).at_most(samples, seed)
        scored = transfers.evaluate(loaded, test, pretrained, systems, seed, progress=True)
        values, text = scored.as_json(), report.transfer_text(scored)
        store = partial(transfer_results.store, checkpoint, scored)
    if json:
        print_json({"model": model, **values}, indent=1)
    else:
        print(f"{model}\n{text}")
    if save:
        store()
