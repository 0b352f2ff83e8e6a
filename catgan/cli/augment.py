"""`catgan augment`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import catgan
from catgan import errors
from catgan.cli import options
from catgan.cli.options import Data, Device, Force, Json, Threads, print_json, reads_data
from catgan.data.reading import Reading


@reads_data
def augment(
    data: Data,
    reading: Reading,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="For the rows that are kept: .csv or .jsonl.")
    ] = None,
    candidates: Annotated[
        str | None,
        Option(metavar="FILE", help="Filter and test these labelled rows, and write none."),
    ] = None,
    test: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Real rows to test on. Default: DATA's test part, or else cross-validation.",
        ),
    ] = None,
    n: Annotated[
        int | None,
        Option(
            "-n",
            "--count",
            help="The most new rows for each category. Default: 100, or all candidates that pass.",
        ),
    ] = None,
    top_up: Annotated[
        int | None,
        Option(metavar="N", help="Add only to categories of under N rows, until they have N."),
    ] = None,
    details: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="For every row, kept or not, with its reason, confidence and nearest real row.",
        ),
    ] = None,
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
    """Filter synthetic rows, yours or written here, and test whether a classifier gains."""
    from catgan.data.inspection import warnings_as_json
    from catgan.device import tune_process

    tune_process(threads)
    with options.errors_as_json(json):
        if not (out or details or candidates):
            raise errors.CatGANError(
                "Name a file for the new rows with ", errors.Option("out"), "."
            )
        result = catgan.augment(
            data,
            out,
            n,
            candidates=candidates,
            test=test,
            top_up=top_up,
            details=details,
            model=model,
            base=base,
            reader=reader,
            seed=seed,
            force=force,
            device=device,
            **asdict(reading),
        )
    for warning in result.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if json:
        warnings = warnings_as_json(result.warnings)
        print_json({"file": str(out) if out else None, **result.as_json(), **warnings})
        return
    if out:
        print(f"The rows that were kept are in {out}.")
    if details:
        print(f"The details of every row are in {details}.")
    print(result)
