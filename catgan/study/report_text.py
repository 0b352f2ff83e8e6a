"""A study's report as tables and sentences, for the command line and the page alike."""

from collections.abc import Callable, Mapping
from typing import Any

from catgan.evaluation.formats import Cell, Table, render
from catgan.metrics.glossary import GLOSSARY, TRANSFER
from catgan.metrics.intervals import Estimate
from catgan.study.design import Scale
from catgan.study.report import SCORE, SUCCESS, SUCCESS_FROM, WIN_RATE, Report

NO_RATINGS = "Nobody has rated this study yet."
TOO_FEW = "too few ratings"
Names = Mapping[str, str]
Record = Mapping[str, Any]
"""An estimate as a report holds it."""
ToCell = Callable[[Record | None, bool], Cell]
"""Makes a table's cell of a record, given whether it is a share."""


def as_number(record: Record | None, is_share: bool) -> Estimate | float | None:
    """The estimate, or its value alone if it has no interval. A share is in per cent."""
    if record is None or record["score"] is None:
        return None
    factor = 100 if is_share else 1
    if record["low"] is None:
        return factor * record["score"]
    return Estimate(*(factor * record[key] for key in ("score", "low", "high")))


def as_text(record: Record | None, is_share: bool) -> str:
    """The estimate with both ends of its interval, which need not be symmetric."""
    if (number := as_number(record, is_share)) is None:
        return "–"
    form, unit = ("z.0f", "%") if is_share else ("z.2f", "")
    if not isinstance(number, Estimate):
        return f"{number:{form}}{unit}"
    return f"{number.value:{form}}{unit} ({number.low:{form}} to {number.high:{form}})"


def is_empty(report: Report) -> bool:
    return not (report["ratings"] or report["excluded"])


def rankings(report: Report) -> dict[str, Report]:
    """The parts of the report that rank the models: one for each question, or one unnamed."""
    if report["questions"] and report["measure"] != SUCCESS:
        return report["questions"]
    return {"": report}


def tables(report: Report, names: Names | None = None, cell: ToCell = as_text) -> list[Table]:
    """All the report's tables. `names` replaces its own names for the models."""
    parts = (report, report["with_excluded"], *report["questions"].values())
    names = names or report["names"]
    labels = {model: names.get(model, model) for part in parts for model in part["models"]}
    is_share = report["measure"] != SCORE
    detail = _head_to_head if report["measure"] == WIN_RATE else _by_category
    result: list[Table] = []
    for question, part in rankings(report).items():
        for table in (
            _scores(report, part, labels, cell),
            detail(part, labels, is_share, cell),
            _differences(part, labels, is_share, cell),
        ):
            if table.rows:
                title = f"{table.title}: {question}" if question else table.title
                result.append(table._replace(title=title))
    if "automatic_measures" in report:
        result.append(_correlations(report["automatic_measures"], cell))
    return result


def rendered(report: Report, format_name: str) -> str:
    """The tables for a paper. CSV has numbers, and the other formats have the facts as a note."""
    if format_name == "csv":
        return render(tables(report, cell=as_number), format_name)
    sentences = [f"Study {report['study']}."] if report["study"] else []
    first, *others = tables(report) or [Table("Scores", ["Model"], [])]
    sentences += facts(report).values()
    if first.bold:
        sentences.append("Bold is clearly ahead of every other model.")
    note = " ".join(sentences)
    return render([first._replace(note=note), *others], format_name)


def _scores(report: Report, part: Report, labels: Names, cell: ToCell) -> Table:
    measure, models = report["measure"], part["models"]
    # By heading: each model's record, and whether those are shares.
    columns = {measure.capitalize(): (models, measure != SCORE)}
    if measure == SUCCESS:
        for key, question in report["questions"].items():
            columns[key.capitalize()] = question["models"], False
    if measure == WIN_RATE:
        columns["Strength"] = {model: record["strength"] for model, record in models.items()}, False
    if report["excluded"] and part is next(iter(rankings(report).values())):
        columns["With excluded raters"] = report["with_excluded"]["models"], measure != SCORE
    rows = [
        [
            labels[model],
            *(cell(records.get(model), is_share) for records, is_share in columns.values()),
            models.get(model, {}).get("ratings", 0),
        ]
        for model in dict.fromkeys([*models, *labels])
    ]
    first = next(iter(models), None)
    clear_leads = sum(gap["clear"] for gap in part["differences"] if gap["first"] == first)
    bold = [(0, 1)] if 0 < clear_leads == len(models) - 1 else []
    return Table("Scores", ["Model", *columns, "Ratings"], rows, bold=bold)


def _correlations(agreement: Report, cell: ToCell) -> Table:
    labels = {key: metric.label for key, metric in (GLOSSARY | TRANSFER).items()}
    by_measure = agreement["correlations"]
    rows = [
        [labels.get(measure, measure), *(cell(record, False) for record in records.values())]
        for measure, records in by_measure.items()
        if any(record["score"] is not None for record in records.values())
    ]
    header = ["Measure", *map(str.capitalize, next(iter(by_measure.values())))]
    note = (
        f"Spearman's ρ with the raters' mean answer, over {agreement['items']:,} of the "
        f"{agreement['rated_items']:,} rated items. Brackets hold 95% bootstrap intervals. "
        "A measure on which lower is better should be negative."
    )
    return Table("Automatic measures against the raters", header, rows, note)


def _by_category(part: Report, labels: Names, is_share: bool, cell: ToCell) -> Table:
    by_model = {model: record["categories"] for model, record in part["models"].items()}
    rows = [
        [category, *(cell(records.get(category), is_share) for records in by_model.values())]
        for category in sorted(set().union(*by_model.values()))
    ]
    return Table("By category", ["Category", *(labels[model] for model in by_model)], rows)


def _head_to_head(part: Report, labels: Names, is_share: bool, cell: ToCell) -> Table:
    outcomes = ("wins", "losses", "both", "neither")
    rows = [
        [
            f"{labels[pair['first']]} against {labels[pair['second']]}",
            cell(pair, is_share),
            *(pair[outcome] for outcome in outcomes),
        ]
        for pair in part["pairs"]
    ]
    return Table("Head to head", ["Pair", "Win rate", *map(str.capitalize, outcomes)], rows)


def _differences(part: Report, labels: Names, is_share: bool, cell: ToCell) -> Table:
    rows = [
        [
            f"{labels[gap['first']]} − {labels[gap['second']]}",
            cell(gap | {"score": gap["difference"]}, is_share),
            TOO_FEW if gap["low"] is None else "clear" if gap["clear"] else "within the noise",
        ]
        for gap in part["differences"]
    ]
    return Table("Differences", ["Pair", "Difference", "Verdict"], rows)


def shortfall(report: Report) -> str | None:
    """A warning if some model has no interval."""
    records = [record for part in rankings(report).values() for record in part["models"].values()]
    if records and all(record["low"] is not None for record in records):
        return None
    cell = "pairing" if report["measure"] == WIN_RATE else "model and category"
    return (
        "There are too few ratings to compare all the models. An interval needs two raters and "
        f"two items for each {cell}."
    )


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def answers_given(counts: Mapping[str, int]) -> str:
    return (
        f"Raters rated {plural(counts['rated'], 'item')} and skipped {counts['skipped']:,}, "
        "attention checks included."
    )


def facts(report: Report) -> dict[str, str]:
    """Sentences on how far the tables can be trusted, by heading."""
    coverage, warning = report["coverage"], shortfall(report)
    return ({"Too few": warning} if warning else {}) | {
        "Answers": answers_given(report["answers"]),
        "Coverage": f"The scores rest on {plural(report['ratings'], 'rating')} by "
        f"{plural(report['raters'], 'rater')}, without checks and excluded raters. "
        f"{coverage['complete']:,} of {coverage['items']:,} items have their {coverage['target']} "
        f"raters, and {coverage['share']:.0%} of the ratings wanted are in.",
        "Agreement": _agreement(report),
        "Excluded": _exclusions(report),
        "Method": f"{_averaging(report)} Brackets hold 95% intervals, which allow for the spread "
        "of both items and raters. Those of differences hold for all pairs at once.",
    }


def _agreement(report: Report) -> str:
    parts = {key or report["measure"]: part for key, part in rankings(report).items()}
    alphas = [
        f"{part['alpha']:.2f} for {key}"
        for key, part in (parts | report["questions"]).items()
        if part["alpha"] is not None
    ]
    if not alphas:
        return "Krippendorff's α needs items with two raters, and more than one score in use."
    metric = "nominal" if report["measure"] == WIN_RATE else "ordinal"
    return f"Krippendorff's {metric} α is {', '.join(alphas)}."


def _exclusions(report: Report) -> str:
    rows, raters = plural(report["excluded_rows"], "row"), plural(len(report["excluded"]), "rater")
    text = "No rater is excluded."
    if report["excluded"]:
        text = f"The scores leave out {rows} of {raters}."
    if any((decisions := report["decisions"]).values()):
        text += (
            f" The owner excluded {plural(decisions['excluded'], 'rater')}, and put "
            f"{decisions['included']:,} back in."
        )
    return text


def _averaging(report: Report) -> str:
    scale = Scale(*report["scale"])
    across = "harmonically" if scale.low > 0 else "arithmetically"
    return {
        SCORE: f"Ratings from {scale.low:g} to {scale.high:g} are averaged within an item, items "
        f"within a category, and categories {across}.",
        SUCCESS: f"Success is at least {scale.point(SUCCESS_FROM):g} on every question. It is "
        "averaged within an item, a category and then a model; each question's categories are "
        f"averaged {across}.",
        WIN_RATE: "A win rate counts “both” and “neither” as half a win, and is averaged over a "
        "model's opponents. Strength is Bradley–Terry's, in log-odds.",
    }[report["measure"]]
