"""`catgan train`."""

import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from catgan import paths
from catgan.cli.options import Changes, Data, Device, Json, Threads, changed, print_json, reads_data
from catgan.data.reading import Reading
from catgan.errors import one_of


@reads_data
def train(
    data: Data,
    reading: Reading,
    out: Annotated[
        Path | None,
        Option(help="The run's folder, which is also the model. Default: in your model folder."),
    ] = None,
    method: Annotated[
        str,
        Option(
            help="Generators: catgan, mle, fluent, sentigan, csgan, seqgan, rankgan, leakgan, "
            "relgan, and the pre-trainings lstm-mle, sentigan-mle and leakgan-mle. "
            "Transfer: edit, cross-aligned, aligned, controlled, vae, autoencoder, and parallel."
        ),
    ] = "catgan",
    preset: Annotated[str, Option(help="compact, or paper for the published sizes.")] = "compact",
    minutes: Annotated[float | None, Option(help="Fit the training into this time.")] = None,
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
) -> None:
    """Train a model. Run the same command again to resume it."""
    from catgan.data.loading import load_corpus
    from catgan.evaluation import after_training
    from catgan.methods import METHODS
    from catgan.models.catalogue import find, open_generator, open_model
    from catgan.models.device import tune_process
    from catgan.training import run

    settings = changed(changes)
    tune_process(threads)
    first = find(start) if start else None
    corpus = load_corpus(data, reading, first.manifest.tokenizer if first else None)
    out = out or paths.user_models() / corpus.name / one_of("method", method, METHODS)
    try:
        checkpoint = run.train(
            corpus,
            out,
            method,
            preset,
            changes=settings,
            seed=seed,
            minutes=minutes,
            start=first,
            device=device,
        )
        summary = (
            after_training.evaluate(open_model(checkpoint, device), corpus) if evaluate else ""
        )
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        raise Exit(130) from None
    if json:
        print_json({"folder": str(out), **asdict(checkpoint.manifest)})
        return
    for name, phase in checkpoint.manifest.training["phases"].items():
        print(f"{name}: {phase['steps']:,} steps in {phase['seconds']:,} s, {phase['ended']}")
    if summary:
        print(f"\n{summary}")
    if checkpoint.manifest.kind == "generator":
        print("\nSamples at T = 0.7:")
        each = max(1, 6 // len(checkpoint.manifest.categories))
        for record in open_generator(checkpoint, device).sample(None, each, 0.7, seed)[:10]:
            print(f"  {record['category']}: {record['text']}")
    print(f"\nOpen it in the page: catgan serve {shlex.quote(str(out))}")
