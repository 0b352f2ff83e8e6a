"""`catgan compare`."""

from typing import Annotated, Any

from typer import Argument, Option

from catgan.cli import printing
from catgan.cli.options import Data, Device, Json, Threads, print_json, reads_data
from catgan.data.reading import Reading


@reads_data
def compare(
    data: Data,
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Generators of DATA.")],
    controls: Annotated[list[str], Option("--control", help="What to beat. May be repeated.")],
    reading: Reading,
    draws: Annotated[int, Option(help="Draws of samples to average.")] = 6,
    samples: Annotated[int, Option("-n", "--samples", help="In each draw.")] = 2000,
    seed: int = 0,
    split: Annotated[str, Option(help="The references: test, or valid for tuning.")] = "test",
    pretrained: Annotated[
        bool, Option("--pretrained", help="Also DistilGPT2's perplexity (the 'measure' extra).")
    ] = False,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Set generators against their controls where distinct-4 is 0.8 and 0.7."""
    from catgan.data.loading import load_corpus
    from catgan.evaluation.equal_diversity import compare
    from catgan.evaluation.pretrained import Measures
    from catgan.models.catalogue import find, open_generator
    from catgan.models.device import tune_process

    tune_process(threads)
    ours, theirs = (
        {name: open_generator(find(name), device) for name in names} for names in (models, controls)
    )
    corpus = load_corpus(data, reading, ours[models[0]].manifest.tokenizer)
    perplexity = Measures().perplexity if pretrained else None
    found = compare(ours, theirs, corpus, draws, samples, seed, split, perplexity, progress=True)
    if json:
        print_json(found, indent=1)
        return
    rows = {name: model["levels"] for name, model in found["models"].items()}
    rows |= {f"{gap['model']} − {gap['control']}": gap["levels"] for gap in found["gaps"]}
    for level, figures in rows[models[0]].items():
        table = [[name, *map(_cell, levels[level].values())] for name, levels in rows.items()]
        print(printing.table([f"distinct-4 of {level}", *figures], table), end="\n\n")
    print(f"Means of {draws} draws against the {split} text, ± half the 95% interval.")


def _cell(figure: dict[str, Any]) -> str:
    digits = 1 if abs(figure["value"]) + figure["high"] - figure["low"] > 20 else 3
    return f"{figure['value']:.{digits}f} ± {figure['high'] - figure['value']:.{digits}f}"
