"""`catgan study`: making a study, and everything that only its owner may see or do."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from catgan import paths
from catgan.cli import printing
from catgan.cli.options import Encoding, Json, print_json, reads_data
from catgan.data.reading import ENCODING, Reading
from catgan.errors import CatGANError

if TYPE_CHECKING:
    from catgan.study.owner import Owner

app = Typer(help="Collect and analyse blind human ratings.", no_args_is_help=True)
Name = Annotated[str, Argument(metavar="STUDY", help="Its id, or its name if that is unique.")]
OptionalName = Annotated[
    str | None, Argument(metavar="[STUDY]", help="Default: the only study that has ratings.")
]
Mirror = Annotated[
    str | None,
    Option(
        metavar="USER/DATASET",
        envvar="CATGAN_MIRROR",
        help="A Space's ratings dataset: read it first, and send it any change.",
    ),
]
Undo = Annotated[bool, Option("--undo", help="Reverse this.")]


def _owner(mirror: str | None) -> "Owner":
    from catgan.study.owner import Owner

    return Owner(paths.home(), mirror)


@app.command()
@reads_data
def create(
    reading: Reading,
    models: Annotated[list[str] | None, Argument(metavar="[MODEL]...")] = None,
    name: Annotated[str, Option(help="Small letters, digits and hyphens.")] = "study",
    n: Annotated[int, Option("-n", "--count", help="Items for each model and category.")] = 100,
    temperature: Annotated[float, Option("-t", "--temperature")] = 1.0,
    seed: int = 0,
    raters: Annotated[int, Option(help="Raters wanted for each item.")] = 5,
    real: Annotated[
        str | None, Option(metavar="DATA", help="Mix in its held-out sentences, as a ceiling.")
    ] = None,
    outside: Annotated[
        Path | None,
        Option(metavar="FILE", help="Other systems' sentences: model, category, text[, source]."),
    ] = None,
    sources: Annotated[
        str | None,
        Option(metavar="DATA|MODEL", help="Transfer: held-out text, or a generator, to rewrite."),
    ] = None,
    instructions: Annotated[str | None, Option(help="Replaces the raters' introduction.")] = None,
    hide_results: Annotated[
        bool, Option("--hide-results", help="Until the study is closed.")
    ] = False,
    out: Annotated[Path | None, Option(help="Also write the study, with its key, as JSON.")] = None,
    mirror: Mirror = None,
    json: Json = False,
) -> None:
    """Draw seeded, unfiltered items and freeze them under one id."""
    from catgan.models.store.files import write_json
    from catgan.study import materials, sheets
    from catgan.study.create import create

    owner, loaded = _owner(mirror), materials.models(models or [])
    amount = materials.Amount.of(n, temperature, seed)
    study = create(
        name,
        loaded,
        count=n,
        temperature=temperature,
        seed=seed,
        raters=raters,
        real=materials.held_out(real, reading, loaded, amount) if real else None,
        sources=materials.sources(sources, reading, loaded, amount) if sources else None,
        outside=sheets.read_sentences(outside, reading.encoding) if outside else (),
        instructions=instructions,
    )
    if out:
        write_json(out, study.as_json())
    owner.registry.add(study)
    owner.change(study, **({"hide_results": True} if hide_results else {}))
    found = owner.describe(study)
    if json:
        print_json(found)
        return
    print(f"{study.id}: {found['items']:,} items from {', '.join(found['models'])}")
    print(f"Raters open the page's address followed by {found['link']}&participant=THEIR_ID")


@app.command("list")
def list_studies(mirror: Mirror = None, json: Json = False) -> None:
    """List the studies, and how many answers each has."""
    owner = _owner(mirror)
    found = [owner.describe(owner.registry.get(name)) for name in owner.registry.ids()]
    if json:
        print_json(found)
        return
    keys = ("id", "kind", "items", "answers", "state")
    print(printing.table(keys, [[str(study[key]) for key in keys] for study in found]))


@app.command()
def report(
    study: OptionalName = None,
    ratings: Annotated[
        Path | None,
        Option(metavar="FILE", help="Analyse this instead: rater, item, model, category, score."),
    ] = None,
    raters: Annotated[int, Option(min=1, max=100, help="With --ratings: wanted an item.")] = 5,
    encoding: Encoding = ENCODING,
    mirror: Mirror = None,
    json: Json = False,
) -> None:
    """Print the protocol's scores, with intervals, differences and agreement."""
    from catgan.study import report_text, sheets
    from catgan.study.report import analyse

    if study and ratings:
        raise CatGANError("Give a study or --ratings, not both.")
    if ratings:
        found = analyse(sheets.read_ratings(ratings, encoding), raters=raters)
    else:
        found = _owner(mirror).report(study)
    if json:
        print_json(found, indent=1)
    elif not found["with_excluded"]["models"]:
        print(report_text.NO_RATINGS)
    else:
        for table in report_text.tables(found):
            print(f"{table.title}\n\n{printing.table(table.header, table.rows)}\n")
        print(printing.facts(report_text.facts(found)))
        for rater, reason in found["excluded"].items():
            print(f"Rater {rater} {reason}.")


@app.command()
def export(
    out: Annotated[Path, Option(help="A .csv, .jsonl or .parquet file.")],
    study: OptionalName = None,
    mirror: Mirror = None,
) -> None:
    """Write the raw ratings, with the answer key."""
    from catgan.study import ratings, sheets

    owner = _owner(mirror)
    table = ratings.for_export(owner.choose(study), owner.store)
    sheets.write_ratings(table, out)
    print(f"Wrote {len(table):,} rows to {out}")


@app.command()
def verify(code: str, mirror: Mirror = None, json: Json = False) -> None:
    """Check a rater's completion code. Fails unless that round was completed."""
    found = _owner(mirror).verify(code)
    if json:
        print_json(found)
    else:
        print(printing.facts({key: str("–" if v in (None, "") else v) for key, v in found.items()}))
    if not found["complete"]:
        raise CatGANError("That round was not completed.")


@app.command()
def close(study: Name, undo: Undo = False, mirror: Mirror = None) -> None:
    """Take no more ratings, and show the results."""
    _change(study, mirror, closed=not undo)


@app.command()
def hide(study: Name, undo: Undo = False, mirror: Mirror = None) -> None:
    """Hide the results on the page until the study closes."""
    _change(study, mirror, hide_results=not undo)


@app.command()
def publish(study: Name, mirror: Mirror = None) -> None:
    """Send a study to a Space, which offers it within ten minutes."""
    if not mirror:
        raise CatGANError("Name the Space's ratings dataset with --mirror USER/DATASET.")
    _change(study, mirror)


def _change(name: str, mirror: str | None, **changes: bool) -> None:
    owner = _owner(mirror)
    study = owner.registry.get(name)
    owner.change(study, **changes)
    print(f"{study.id} is {owner.describe(study)['state']}.")
