"""`catgan train`."""

import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from catgan.cli.options import Data, Device, Json, Threads, print_json
from catgan.errors import CatGANError


def train(
    data: Data,
    out: Annotated[Path, Option(help="The run's folder, which is also the model.")],
    method: Annotated[
        str,
        Option(
            help="Generators: catgan, mle. Transfer: edit, cross-aligned, aligned, autoencoder."
        ),
    ] = "catgan",
    preset: Annotated[str, Option(help="compact, or paper for the published sizes.")] = "compact",
    minutes: Annotated[float | None, Option(help="Fit the training into this time.")] = None,
    seed: int = 0,
    start: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Start from a model of the same training text."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change a setting, as in likelihood.epochs=5."),
    ] = None,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Train a model. Run the same command again to resume it."""
    from catgan.data.loading import load_corpus
    from catgan.models.catalogue import find, open_generator
    from catgan.models.device import tune_process
    from catgan.training import run

    pairs = [change.partition("=") for change in changes or []]
    for name, sign, _ in pairs:
        if not sign:
            raise CatGANError(f"--set takes NAME=VALUE, not {name!r}.")
    tune_process(threads)
    try:
        checkpoint = run.train(
            load_corpus(data),
            out,
            method,
            preset,
            changes={name: value for name, _, value in pairs},
            seed=seed,
            minutes=minutes,
            start=find(start) if start else None,
            device=device,
        )
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        raise Exit(130) from None
    if json:
        print_json({"folder": str(out), **asdict(checkpoint.manifest)})
        return
    for name, phase in checkpoint.manifest.training["phases"].items():
        print(f"{name}: {phase['steps']:,} steps in {phase['seconds']:,} s, {phase['ended']}")
    if checkpoint.manifest.kind == "generator":
        print("\nSamples at T = 0.7:")
        for record in open_generator(checkpoint, device).sample(n=2, temperature=0.7, seed=seed):
            print(f"  {record['category']}: {record['text']}")
    print(f"\nOpen it in the page: catgan serve {shlex.quote(str(out))}")
