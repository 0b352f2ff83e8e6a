"""`catgan study`: making a study, and everything that only its owner may see or do."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from catgan import paths
from catgan.cli import printing
from catgan.cli.options import Encoding, Epsilon, Format, Json, MinP, TopP, print_json, reads_data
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
Rater = Annotated[
    str, Argument(metavar="RATER", help="A participant id, a rater id or a completion code.")
]
Code = Annotated[
    str | None, Option(help="A crowd platform's fixed code, to show in place of ours.")
]
Url = Annotated[str | None, Option(help="Where to send a rater who has finished a round.")]
_DELAY = "A Space that is awake follows within a minute."


def _owner(mirror: str | None) -> "Owner":
    from catgan.study.owner import Owner

    return Owner(paths.home(), mirror)


def _check_folder(out: Path | None) -> None:
    if out and not out.parent.is_dir():
        raise CatGANError(f"There is no folder {out.parent} to write {out.name} in.")


def _cells(row: dict[str, Any]) -> dict[str, str]:
    return {key: "–" if value in (None, "") else str(value) for key, value in row.items()}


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
    min_p: MinP = 0.0,
    top_p: TopP = 1.0,
    epsilon: Epsilon = 0.0,
    pairwise: Annotated[
        bool, Option("--pairwise", help="Ask which of two systems' items is better.")
    ] = False,
    questions: Annotated[
        Path | None, Option(metavar="FILE", help="Your own, as JSON: key, prompt, anchors.")
    ] = None,
    consent: Annotated[
        str | None, Option(metavar="TEXT|FILE", help="What raters must agree to first.")
    ] = None,
    completion_code: Code = None,
    completion_url: Url = None,
) -> None:
    """Draw seeded, unfiltered items and freeze them under one id."""
    from catgan.models.decoding.truncation import Truncation
    from catgan.storage.files import write_json
    from catgan.study import materials, sheets
    from catgan.study.create import create
    from catgan.study.owner import completion

    _check_folder(out)
    state = completion(completion_code, completion_url)
    asked = materials.questions(questions, pairwise, reading.encoding) if questions else ()
    agreement = materials.consent(consent or "", reading.encoding)
    owner, loaded = _owner(mirror), materials.models(models or [])
    amount = materials.Amount.of(n, temperature, seed, Truncation(top_p, min_p, epsilon))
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
        truncation=amount.truncation,
        pairwise=pairwise,
        questions=asked,
        consent=agreement,
    )
    if out:
        write_json(out, study.as_json())
    owner.change(study, **state, **({"hide_results": True} if hide_results else {}))
    found = owner.describe(study)
    if json:
        print_json(found)
        return
    print(f"{study.id}: {found['items']:,} items from {', '.join(found['models'])}")
    print(
        f"For {raters} raters an item it needs {found['rounds']:,} rounds of about "
        f"{found['minutes_a_round']} minutes: {found['hours']:g} hours of rating in all."
    )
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
    table_format: Format = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=COLUMN", help="With --ratings: as in rater=WorkerId or score=4."),
    ] = None,
    rater_columns: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="With --ratings: one column of scores for each rater."),
    ] = None,
) -> None:
    """Print the protocol's scores, with intervals, differences and agreement."""
    from catgan.evaluation.formats import check_format
    from catgan.study import report_text, sheets
    from catgan.study.report import analyse

    if study and ratings:
        raise CatGANError("Give a study or --ratings, not both.")
    if json and table_format:
        raise CatGANError("Give --json or --format, not both.")
    if table_format:
        check_format(table_format)
    if ratings:
        sheet = sheets.read_ratings(ratings, encoding, column or (), rater_columns or ())
        found = analyse(sheet, raters=raters)
    else:
        found = _owner(mirror).report(study)
    if json:
        print_json(found, indent=1)
    elif report_text.is_empty(found):
        print(report_text.NO_RATINGS)
    elif table_format:
        print(report_text.rendered(found, table_format))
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
    from catgan.study.export import write

    _check_folder(out)
    owner = _owner(mirror)
    for path, rows in write(owner.choose(study), owner.store, out).items():
        print(f"Wrote {rows:,} rows to {path}")


@app.command()
def verify(code: str, mirror: Mirror = None, json: Json = False) -> None:
    """Check a rater's completion code. Fails unless that round was completed, and counts."""
    found = _owner(mirror).verify(code)
    if json:
        print_json(found)
    else:
        print(printing.facts(_cells(found)))
    if not found["complete"]:
        raise CatGANError("That round was not completed.")
    if found["excluded"]:
        raise CatGANError(f"That round does not count: the rater {found['excluded']}.")


@app.command("raters")
def list_raters(study: OptionalName = None, mirror: Mirror = None, json: Json = False) -> None:
    """List every round with its participant and code, to decide whom to pay."""
    from catgan.study import roster

    owner = _owner(mirror)
    found = roster.rounds(owner.choose(study), owner.store)
    rows = [_cells({key: one[key] for key in one if key != "study"}) for one in found]
    if json:
        print_json(found)
    elif rows:
        print(printing.table(list(rows[0]), [list(row.values()) for row in rows]))
    else:
        print("Nobody has begun a round yet.")


@app.command()
def exclude(
    study: Name,
    rater: Rater,
    reason: Annotated[str, Option(help="For the report.")] = "",
    undo: Undo = False,
    mirror: Mirror = None,
) -> None:
    """Leave a rater out of the scores, and deal their items again. Their ratings are kept."""
    owner = _owner(mirror)
    chosen = owner.registry.get(study)
    progress = owner.exclude(chosen, rater, not undo, reason)
    out = progress.exclusion()
    print(f"Rater {progress.rater} {out.reason if out else 'counts again'}.")
    _say_where(owner, chosen.id)


@app.command()
def forget(study: Name, rater: Rater, mirror: Mirror = None) -> None:
    """Erase a rater for good: from the store, and from the mirror and its history."""
    owner = _owner(mirror)
    chosen = owner.registry.get(study)
    erased = owner.forget(chosen, rater)
    print(f"Rater {erased.rater} is erased, with {len(erased.answers):,} answers.")
    _say_where(owner, chosen.id)
    if others := owner.studies_of(erased.participant):
        print(f"The same participant also rated: {', '.join(others)}.")


@app.command("completion")
def set_completion(study: Name, code: Code = None, url: Url = None, mirror: Mirror = None) -> None:
    """End each round with a crowd platform's code or address. An empty one is removed."""
    from catgan.study.owner import completion

    if not (changes := completion(code, url)):
        raise CatGANError("Give --code, --url or both.")
    _change(study, mirror, **changes)


@app.command()
def close(
    study: Name,
    undo: Undo = False,
    mirror: Mirror = None,
    now: Annotated[bool, Option("--now", help="Cut open rounds short too.")] = False,
) -> None:
    """Deal no more rounds, and show the results. Open rounds can still be finished."""
    _change(study, mirror, closed=not undo, stopped=now and not undo)


@app.command()
def hide(study: Name, undo: Undo = False, mirror: Mirror = None) -> None:
    """Hide the results on the page until the study closes."""
    _change(study, mirror, hide_results=not undo)


@app.command()
def publish(study: Name, mirror: Mirror = None) -> None:
    """Send a study to a Space."""
    if not mirror:
        raise CatGANError("Name the Space's ratings dataset with --mirror USER/DATASET.")
    _change(study, mirror)


def _change(name: str, mirror: str | None, **changes: Any) -> None:
    owner = _owner(mirror)
    study = owner.registry.get(name)
    owner.change(study, **changes)
    print(f"{study.id} is {owner.describe(study)['state']}.")
    if changes.get("closed") and (count := owner.open_rounds(study)):
        fate = "cannot be finished" if changes["stopped"] else "can still be finished"
        print(f"{count:,} open round{'s' * (count != 1)} {fate}.")
    _say_where(owner, study.id)


def _say_where(owner: "Owner", study: str) -> None:
    if owner.mirror:
        print(_DELAY)
        return
    for repo in owner.store.mirrors(study):
        print(f"This study is also in {repo}. To reach that, run this again with --mirror {repo}")
