"""`catgan train`."""

import logging
import shlex
import sys
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import catgan
from catgan.cli import options
from catgan.cli.options import Changes, Data, Device, Json, Threads, changed, print_json, reads_data
from catgan.data.reading import Reading
from catgan.errors import Message
from catgan.methods import registry


def _methods_help() -> str:
    groups = {
        "Generators": registry.names_in("catgan", "control", "rival"),
        "The rivals' pre-trainings": registry.names_in("pretraining"),
        "Transfer": registry.names_in("transfer"),
    }
    listed = "".join(f"{title}: {', '.join(names)}. " for title, names in groups.items())
    return f"{listed}Default: catgan, or mle with --preset pretrained."


def _presets_help() -> str:
    """A preset that only a few methods have is listed with them."""
    sentences = []
    for preset, meaning in registry.PRESETS.items():
        methods = [m.name for m in registry.METHODS.values() if preset in m.all_preset_names]
        name = f"{preset} (for {' and '.join(methods)})" if len(methods) < 3 else preset
        sentences.append(f"{name}: {meaning}.")
    return " ".join(sentences)


@reads_data
def train(
    data: Data,
    reading: Reading,
    out: Annotated[
        Path | None,
        Option(help="The run's folder, which is also the model. Default: in your model folder."),
    ] = None,
    method: Annotated[str | None, Option(help=_methods_help())] = None,
    preset: Annotated[str, Option(help=_presets_help())] = "compact",
    minutes: Annotated[float | None, Option(help="Fit the whole command into this time.")] = None,
    seed: int = 0,
    start: Annotated[
        str | None,
        Option(
            "--from",
            metavar="MODEL",
            help="Fine-tune a generator, or skip pre-training with a model of the same text.",
        ),
    ] = None,
    changes: Changes = None,
    evaluate: Annotated[bool, Option(help="Measure the model afterwards, briefly.")] = True,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
    base: Annotated[
        str | None,
        Option(
            metavar="ID",
            help="For --preset pretrained: a causal language model on the Hub, or a folder. "
            "Default: HuggingFaceTB/SmolLM2-135M.",
        ),
    ] = None,
) -> None:
    """Train a model. Run the same command again to resume it."""
    began = time.monotonic()
    from catgan.data.inspection import warnings_as_json
    from catgan.device import tune_process
    from catgan.models.text_generator import TextGenerator

    tune_process(threads)
    show = logging.getLogger(__name__).info if json else partial(print, end="\n\n", flush=True)
    warnings: list[Message] = []
    try:
        with options.errors_as_json(json):
            model = catgan.train(
                data,
                out,
                method,
                preset,
                base=base,
                start=start,
                changes=changed(changes),
                seed=seed,
                minutes=minutes,
                evaluate=evaluate,
                device=device,
                show=show,
                warn=warnings.append,
                began=began,
                **asdict(reading),
            )
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        raise Exit(130) from None
    folder = str(model.checkpoint.folder)
    if json:
        print_json({"folder": folder, **asdict(model.manifest), **warnings_as_json(warnings)})
    else:
        for name, phase in model.manifest.training["phases"].items():
            print(f"{name}: {phase['steps']:,} steps in {phase['seconds']:,} s, {phase['ended']}")
        if isinstance(model, TextGenerator):
            print("\nSamples at T = 0.7:")
            for record in model.sample(None, max(1, 6 // len(model.categories)), 0.7, seed)[:10]:
                print(f"  {record['category']}: {record['text']}")
        if not warnings:
            print(f"\nOpen it in the page: catgan serve {shlex.quote(folder)}")
    sys.stdout.flush()
    for warning in warnings:
        print(f"\nWarning: {warning}", file=sys.stderr)
