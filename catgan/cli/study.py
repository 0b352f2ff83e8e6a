"""`catgan study`: making a study, and everything that only its owner may see or do."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from catgan import paths
from catgan.cli import printing
from catgan.cli.options import (
    Encoding,
    Epsilon,
    Force,
    Format,
    Json,
    MinP,
    TopP,
    checked_format,
    print_json,
    reads_data,
)
from catgan.data.reading import ENCODING, Reading
from catgan.errors import CatGANError

if TYPE_CHECKING:
    from catgan.study.design import Study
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
Url = Annotated[str | None, Option(help="Where to send a participant who has finished.")]
Rounds = Annotated[
    int | None,
    Option(help="Rounds for each participant. Default: 1 on a crowd platform, or else no limit."),
]
_ID_MAY_START_WITH_A_HYPHEN = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def _owner(mirror: str | None) -> "Owner":
    from catgan.study.owner import Owner

    return Owner(paths.home(), mirror)


def _cells(row: dict[str, Any]) -> dict[str, str]:
    return {key: "–" if value in (None, "") else str(value) for key, value in row.items()}


def _print_rows(rows: list[dict[str, Any]], columns: list[str]) -> None:
    from catgan.evaluation.formats import Table, render

    print(render([Table("", columns, [[_cells(row)[key] for key in columns] for row in rows])]))


@app.command("create")
@reads_data
def create_study(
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
    show_results: Annotated[
        bool | None,
        Option(
            "--show-results/--hide-results",
            help="Whether the page shows the scores before the study closes. Default: hide.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(help="Also write the study, with its key, as JSON.")] = None,
    force: Force = False,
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
    wording: Annotated[
        list[str] | None,
        Option(metavar="CATEGORY=WORDS", help="What raters see for a category or a style."),
    ] = None,
    completion_code: Code = None,
    completion_url: Url = None,
    rounds: Rounds = None,
) -> None:
    """Draw seeded, unfiltered items and freeze them under one id."""
    from catgan.models.decoding.truncation import Truncation
    from catgan.models.text_generator import SamplingOptions
    from catgan.storage.overwriting import OutputFile
    from catgan.study import materials, power
    from catgan.study.create import check_count, create
    from catgan.study.owner import payment

    check_count(n)
    reading.check_encoding()
    sampling = SamplingOptions(temperature, seed, truncation=Truncation(top_p, min_p, epsilon))
    state = payment(completion_code, completion_url, rounds)
    if show_results is not None:
        state["hide_results"] = not show_results
    content = (models, n, sampling, reading, real, sources, outside)
    form = (name, raters, instructions, pairwise, questions, consent, wording)
    file = OutputFile(out, f"study create {content} {form}", force) if out else None
    if file:
        file.check()
    # Small files come first, so that a mistake in one does not wait for the models.
    asked = materials.questions(questions, pairwise, reading.encoding) if questions else ()
    consent_text = materials.consent(consent or "", reading.encoding)
    category_wording = materials.wording(wording or [])
    outside_items = materials.outside(outside, reading.encoding) if outside else ()
    owner, opened = _owner(mirror), materials.open_models(models or [])
    study = create(
        name,
        opened,
        count=n,
        sampling=sampling,
        raters=raters,
        instructions=instructions,
        pairwise=pairwise,
        questions=asked,
        consent=consent_text,
        wording=category_wording,
        outside=outside_items,
        real=materials.held_out(real, reading, opened, n, seed) if real else None,
        sources=materials.sources(sources, reading, opened, n, sampling) if sources else None,
    )
    owner.add(study, file, **state)
    about = owner.describe(study)
    if json:
        detectable = power.detectable_differences(study, about["rounds"])
        print_json(about | {"detectable_difference": detectable})
        return
    print(f"{study.id}: {about['items']:,} items from {', '.join(about['models'])}")
    print(
        f"For {raters} raters an item it needs {about['rounds']:,} rounds of about "
        f"{about['minutes_a_round']} minutes: {about['hours']:g} hours of rating in all."
    )
    if len(study.models) > 1:
        print(power.describe(study, about["rounds"]))
    _print_state(about)


@app.command("list")
def list_studies(mirror: Mirror = None, json: Json = False) -> None:
    """List the studies, and how many answers each has."""
    owner = _owner(mirror)
    studies = [owner.describe(owner.registry.get(name)) for name in owner.registry.ids()]
    if json:
        print_json(studies)
    else:
        _print_rows(studies, ["id", "kind", "items", "answers", "state"])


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
    scale: Annotated[
        str | None,
        Option(metavar="LOW-HIGH", help="With --ratings: as in 1-7 or 0-100. Allows fractions."),
    ] = None,
    per_sentence: Annotated[
        Path | None,
        Option(metavar="FILE", help="From catgan score: how well each measure agrees with raters."),
    ] = None,
) -> None:
    """Print the protocol's scores, with intervals, differences and agreement."""
    from catgan.evaluation.formats import render
    from catgan.study import report_text, sheets
    from catgan.study.design import FIVE_POINTS
    from catgan.study.report import analyse, of_study

    if study and ratings:
        raise CatGANError("Give a study or --ratings, not both.")
    if (column or rater_columns or scale) and not ratings:
        raise CatGANError("--column, --rater-columns and --scale describe the file of --ratings.")
    if per_sentence and ratings:
        raise CatGANError("--per-sentence needs a study's sentences, so it cannot take --ratings.")
    table_format = checked_format(table_format, json)
    if ratings:
        ends = sheets.parse_scale(scale) if scale else None
        table = sheets.read_ratings(ratings, encoding, column or (), rater_columns or (), ends)
        result = analyse(table, raters=raters, scale=ends or FIVE_POINTS)
    else:
        owner = _owner(mirror)
        chosen = owner.choose(study)
        result = of_study(chosen, owner.store)
        if per_sentence and result["ratings"]:
            from catgan.study import agreement

            measures = agreement.read_measures(per_sentence.expanduser(), encoding)
            result["automatic_measures"] = agreement.with_measures(chosen, owner.store, measures)
    if json:
        print_json(result, indent=1)
    elif report_text.is_empty(result):
        print(report_text.NO_RATINGS)
    elif table_format:
        print(report_text.rendered(result, table_format))
    else:
        print(render(report_text.tables(result)), end="\n\n")
        print(printing.facts(report_text.facts(result)))
        for rater, reason in result["excluded"].items():
            print(f"Rater {rater} {reason}.")


@app.command()
def export(
    out: Annotated[Path, Option(help="A .csv, .jsonl or .parquet file.")],
    study: OptionalName = None,
    mirror: Mirror = None,
    force: Force = False,
) -> None:
    """Write the raw ratings and skips, with the answer key."""
    from catgan.study.export import write
    from catgan.study.report import count_answers
    from catgan.study.report_text import answers_given

    owner = _owner(mirror)
    tables = write(owner.choose(study), owner.store, out, force)
    for path, table in tables.items():
        print(f"Wrote {len(table):,} rows to {path}")
    print(answers_given(count_answers(tables[out])))


@app.command()
def verify(code: str, mirror: Mirror = None, json: Json = False) -> None:
    """Check a completion code. Fails unless its round has earned its pay."""
    summary = _owner(mirror).verify(code)
    if json:
        print_json(summary)
    else:
        print(printing.facts(_cells(summary)))
    if not summary["complete"]:
        raise CatGANError("That round was not completed.")
    if not summary["pay"]:
        raise CatGANError(f"The rater skipped all {summary['skipped']} items of that round.")


@app.command("raters")
def list_raters(study: OptionalName = None, mirror: Mirror = None, json: Json = False) -> None:
    """List every round with its participant and code, and whether to pay for it."""
    owner = _owner(mirror)
    rounds = owner.rounds(owner.choose(study))
    if json:
        print_json(rounds)
    elif rounds:
        _print_rows(rounds, [key for key in rounds[0] if key != "study"])
    else:
        print("Nobody has begun a round yet.")


@app.command(context_settings=_ID_MAY_START_WITH_A_HYPHEN)
def exclude(
    study: Name,
    rater: Rater,
    reason: Annotated[str, Option(help="For the report.")] = "",
    undo: Annotated[
        bool, Option("--undo", help="Count the rater, even if they failed the attention checks.")
    ] = False,
    mirror: Mirror = None,
) -> None:
    """Leave a rater out of the scores, and deal them no more rounds. Their ratings are kept."""
    owner = _owner(mirror)
    chosen = owner.registry.get(study)
    progress = owner.exclude(chosen, rater, not undo, reason)
    exclusion = progress.exclusion()
    print(f"Rater {progress.rater} {exclusion.reason if exclusion else 'counts in the scores'}.")
    _print_reach(owner, chosen)


@app.command(context_settings=_ID_MAY_START_WITH_A_HYPHEN)
def forget(study: Name, rater: Rater, mirror: Mirror = None) -> None:
    """Erase a rater for good: from the store, and from the mirror and its history."""
    owner = _owner(mirror)
    chosen = owner.registry.get(study)
    erased = owner.forget(chosen, rater)
    print(f"Rater {erased.rater} is erased, with {len(erased.answers):,} answers.")
    _print_reach(owner, chosen)
    if others := owner.studies_of(erased.participant):
        print(f"The same participant also rated: {', '.join(others)}.")


@app.command("completion")
def set_completion(
    study: Name, code: Code = None, url: Url = None, rounds: Rounds = None, mirror: Mirror = None
) -> None:
    """Set a crowd platform's code or address, and the rounds that earn it. Empty removes one."""
    from catgan.study.owner import payment

    if not (changes := payment(code, url, rounds)):
        raise CatGANError("Give --code, --url or --rounds.")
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
    """Send a study to a Space: its items, their key, and its state."""
    if not mirror:
        raise CatGANError("Name the Space's ratings dataset with --mirror USER/DATASET.")
    owner = _owner(mirror)
    chosen = owner.registry.get(study)
    owner.publish(chosen)
    _print_state(owner.describe(chosen))
    _print_reach(owner, chosen)


def _change(name: str, mirror: str | None, **changes: Any) -> None:
    """Change a study's state, and say what follows from that."""
    from catgan.study.report_text import plural

    owner = _owner(mirror)
    study = owner.registry.get(name)
    owner.change(study, **changes)
    _print_state(owner.describe(study))
    if changes.get("closed") and (count := sum(not r["complete"] for r in owner.rounds(study))):
        fate = "can still be finished."
        if changes["stopped"]:
            fate = f"cannot be finished. To pay for what was done, see: catgan study raters {name}"
        print(plural(count, "open round"), fate)
    _print_reach(owner, study)


def _print_state(about: dict[str, Any]) -> None:
    """Say whether a study is open, and how to reach it."""
    print(f"{about['id']} is {about['state']}.")
    if about["state"] == "closed":
        print(f"To open it again, run: catgan study close {about['id']} --undo")
    else:
        who = " (the platform adds their id)" if about["on_platform"] else "&participant=THEIR_ID"
        print(f"Raters open the page's address followed by {about['link']}{who}")
        if rounds := about["paid_rounds"]:
            minutes = rounds * about["minutes_a_round"]
            print(f"A participant's link gives about {minutes} minutes of work.")
    print(f"The scores are at the page's address followed by {about['results_link']}")


def _print_reach(owner: "Owner", study: "Study") -> None:
    """Say whether a change has reached the Spaces that have the study."""
    if owner.is_published(study):
        print("A Space that is awake follows within a minute.")
    elif owner.mirror:
        command = f"catgan study publish {study.id} --mirror {owner.mirror.repo}"
        print(f"{owner.mirror.repo} does not have this study. Send it with: {command}")
    else:
        for repo in owner.store.mirrors(study.id):
            print(f"This study is also in {repo}. To reach it, run this again with --mirror {repo}")
