"""`catgan augment`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import catgan
from catgan.cli import options
from catgan.cli.options import Data, Device, Force, Json, Threads, print_json, reads_data
from catgan.data.reading import Reading


@reads_data
def augment(
    data: Data,
    reading: Reading,
    out: Annotated[Path, Option(metavar="FILE", help="For the new rows: a .csv or .jsonl file.")],
    n: Annotated[int, Option("-n", "--count", help="New sentences for each category.")] = 100,
    model: Annotated[
        str | None,
        Option(
            "--model",
            metavar="MODEL",
            help="A generator with the same categories. Default: the base, shown your rows.",
        ),
    ] = None,
    base: Annotated[
        str | None, Option(metavar="ID", help="Another causal language model, as for train.")
    ] = None,
    reader: Annotated[
        str | None,
        Option(metavar="ID", help="The encoder that checks labels. Default: all-MiniLM-L6-v2."),
    ] = None,
    seed: int = 0,
    force: Force = False,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Write more labelled sentences from a few, and test whether a classifier gains from them."""
    from catgan.device import tune_process

    tune_process(threads)
    with options.errors_as_json(json):
        result = catgan.augment(
            data,
            out,
            n,
            model=model,
            base=base,
            reader=reader,
            seed=seed,
            force=force,
            device=device,
            **asdict(reading),
        )
    if json:
        warnings = options.warnings_as_json(result.warnings)
        print_json({"file": str(out), **result.as_json(), **warnings})
    else:
        print(f"{result}\n\nThe new sentences are in {out}.", flush=True)
    for warning in result.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
