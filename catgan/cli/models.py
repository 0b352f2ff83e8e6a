"""`catgan list`, `sample`, `fetch` and `ship`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from catgan.cli.options import (
    Device,
    Drafts,
    Epsilon,
    Force,
    Json,
    MinP,
    Model,
    Threads,
    TopP,
    print_json,
)


def list_models(json: Json = False) -> None:
    """List the shipped models, and those in your model folder."""
    from catgan.models.catalogue import Catalogue

    manifests = {name: model.manifest for name, model in Catalogue().checkpoints.items()}
    if json:
        keys = ("kind", "corpus", "method", "categories")
        print_json(
            [{"name": n, **{key: getattr(m, key) for key in keys}} for n, m in manifests.items()]
        )
        return
    width = max(map(len, manifests), default=0)
    for name, manifest in manifests.items():
        print(f"{name:<{width}}  {manifest.kind:<10} {', '.join(manifest.categories)}")


def sample(
    model: Model,
    category: Annotated[str | None, Option("-c", "--category", help="Default: each.")] = None,
    n: Annotated[int, Option("-n", "--count", help="Samples for each category.")] = 5,
    temperature: Annotated[
        float, Option("-t", "--temperature", help="0.1 to 3. Lower is tidier and duller.")
    ] = 1.0,
    seed: Annotated[int | None, Option(help="Default: new samples every time.")] = None,
    prefix: Annotated[str, Option(help="Opening words.")] = "",
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
    min_p: MinP = 0.0,
    top_p: TopP = 1.0,
    epsilon: Epsilon = 0.0,
    drafts: Drafts = None,
) -> None:
    """Write sentences, one a line: the category, a tab and the text."""
    from catgan.device import tune_process
    from catgan.models.decoding.truncation import Truncation
    from catgan.models.opening import open_generator
    from catgan.models.text_generator import SamplingOptions
    from catgan.storage.finding import find

    tune_process(threads)
    truncation = Truncation(top_p, min_p, epsilon)
    options = SamplingOptions(temperature, seed, prefix, truncation=truncation, drafts=drafts)
    for sentence in open_generator(find(model), device).generate(category, n, options):
        if json:
            print_json(sentence.sample)
        else:
            print(f"{sentence.sample['category']}\t{sentence.sample['text']}")


def fetch(
    models: Annotated[
        list[str] | None,
        Argument(metavar="[MODEL]...", help="Default: all, and the screen."),
    ] = None,
) -> None:
    """Download the pretrained models' bases and the page's screen, and print their folders."""
    from catgan.models.catalogue import Catalogue
    from catgan.models.pretrained.base import base_of
    from catgan.serving.screening import ENCODER
    from catgan.storage.finding import find

    if models:
        bases = [base_of(find(model)) for model in models]
    else:
        bases = [*map(base_of, Catalogue().checkpoints.values()), ENCODER]
    for base in dict.fromkeys(filter(None, bases)):
        print(base.fetch())


def ship(
    model: Model,
    to: Annotated[Path, Option(help="The folder of CORPUS/METHOD folders.")] = Path("checkpoints"),
    force: Force = False,
) -> None:
    """Copy a trained model to checkpoints/CORPUS/METHOD, where every visitor can use it."""
    from catgan.storage import finding

    print(finding.ship(finding.find(model), to, force))
