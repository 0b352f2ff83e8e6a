"""A study's report as tables and sentences, for the command line and the page alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from catgan.evaluation import formats
from catgan.metrics.intervals import Estimate
from catgan.study.report import SUCCESS, SUCCESS_FROM, WIN_RATE, Report

NO_RATINGS = "Nobody has rated this study yet."
TOO_FEW = "too few ratings"
Names = Mapping[str, str]
_AVERAGING = {
    "score": "Ratings are averaged within an item, items within a category, and categories "
    "harmonically.",
    SUCCESS: f"Success is at least {SUCCESS_FROM} on every question. It is averaged within an "
    "item, a category and then a model; each question's categories are averaged harmonically.",
    WIN_RATE: "A win rate counts “both” and “neither” as half a win, and is averaged over a "
    "model's opponents. Strength is Bradley–Terry's, in log-odds.",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


class _Figure(NamedTuple):
    found: Mapping[str, Any] | None
    percent: bool = False
    key: str = "score"

    def cell(self) -> formats.Cell:
        if not self.found or self.found[self.key] is None:
            return None
        value, low, high = (self.found[key] for key in (self.key, "low", "high"))
        scale = 100 if self.percent else 1
        return scale * value if low is None else Estimate(scale * value, scale * low, scale * high)

    def __str__(self) -> str:
        if (cell := self.cell()) is None:
            return "–"
        form, unit = ("z.0f", "%") if self.percent else ("z.2f", "")
        if not isinstance(cell, Estimate):
            return f"{cell:{form}}{unit}"
        return f"{cell.value:{form}}{unit} ({cell.low:{form}} to {cell.high:{form}})"


_Rows = list[list[str | int | _Figure]]
_Table = tuple[str, list[str], _Rows]


def is_empty(report: Report) -> bool:
    return not (report["ratings"] or report["excluded"])


def tables(report: Report, names: Names | None = None) -> list[Table]:
    """Figures carry their 95% intervals. `names` replaces the report's own names for models."""
    return [
        Table(title, header, [[f"{c:,}" if type(c) is int else str(c) for c in r] for r in rows])
        for title, header, rows in _tables(report, names)
    ]


def for_a_paper(report: Report) -> list[formats.Table]:
    """The same with numbers as cells. Shares are in per cent."""
    return [
        formats.Table(
            title, header, [[c.cell() if isinstance(c, _Figure) else c for c in r] for r in rows]
        )
        for title, header, rows in _tables(report, None)
    ]


def rendered(report: Report, name: str) -> str:
    """Our intervals need not be symmetric, so tables that are read show both ends, and not ±."""
    if formats.check_format(name) == "csv":
        return formats.render(for_a_paper(report), name)
    said = facts(report)
    note = " ".join(filter(None, [report["study"] and f"Study {report['study']}.", *said.values()]))
    found = [formats.Table(*table, note * (not i)) for i, table in enumerate(tables(report))]
    return formats.render(found, name)


def _tables(report: Report, names: Names | None) -> list[_Table]:
    parts = (report, report["with_excluded"], *report["questions"].values())
    known = names or report.get("names", {})
    shown = {model: known.get(model, model) for part in parts for model in part["models"]}
    found = _of_pairs(report, shown) if report["measure"] == WIN_RATE else _of_scores(report, shown)
    return [table for table in found if table[2]]


def _main(report: Report, names: Names, columns: Mapping[str, Mapping[str, _Figure]]) -> _Table:
    percent = report["measure"] != "score"

    def of(part: Report) -> dict[str, _Figure]:
        return {model: _Figure(found, percent) for model, found in part["models"].items()}

    columns = {report["measure"].capitalize(): of(report), **columns}
    if report["excluded"]:
        columns = {**columns, "With excluded raters": of(report["with_excluded"])}
    rows: _Rows = [
        [
            name,
            *(column.get(model, _Figure(None)) for column in columns.values()),
            report["models"].get(model, {}).get("ratings", 0),
        ]
        for model, name in names.items()
    ]
    return "Scores", ["Model", *columns, "Ratings"], rows


def _of_scores(report: Report, names: Names) -> list[_Table]:
    percent, models = report["measure"] == SUCCESS, report["models"]
    questions = {
        _heading(key): {model: _Figure(found) for model, found in part["models"].items()}
        for key, part in report["questions"].items()
    }
    categories = sorted({category for found in models.values() for category in found["categories"]})
    by_category: _Rows = [
        [category, *(_Figure(m["categories"].get(category), percent) for m in models.values())]
        for category in categories
    ]
    return [
        _main(report, names, questions),
        ("By category", ["Category", *(names[model] for model in models)], by_category),
        _differences(report, names, percent),
    ]


def _heading(question: str) -> str:
    """A question's column, which must not be mistaken for one of the table's own."""
    taken = question.casefold() in ("model", "ratings", SUCCESS, WIN_RATE, "strength")
    return question.capitalize() + " (question)" * taken


def _of_pairs(report: Report, names: Names) -> list[_Table]:
    counted, later = ("wins", "losses", "both", "neither"), list(report["questions"].items())[1:]
    columns = {"Strength": {m: _Figure(found["strength"]) for m, found in report["models"].items()}}
    for key, part in later:
        columns[_heading(key)] = {m: _Figure(found, True) for m, found in part["models"].items()}
    rows: _Rows = [
        [
            f"{names[pair['first']]} against {names[pair['second']]}",
            _Figure(pair, True),
            *(pair[key] for key in counted),
        ]
        for pair in report["pairs"]
    ]
    return [
        _main(report, names, columns),
        ("Head to head", ["Pair", "Win rate", *map(str.capitalize, counted)], rows),
        _differences(report, names, True),
    ]


def _differences(report: Report, names: Names, percent: bool) -> _Table:
    rows: _Rows = [
        [
            f"{names[gap['first']]} − {names[gap['second']]}",
            _Figure(gap, percent, "difference"),
            TOO_FEW if gap["low"] is None else "clear" if gap["low"] > 0 else "within the noise",
        ]
        for gap in report["differences"]
    ]
    return "Differences", ["Pair", "Difference", "Verdict"], rows


def shortfall(report: Report) -> str | None:
    """What to say if some model has no interval."""
    if report["models"] and all(found["low"] is not None for found in report["models"].values()):
        return None
    cell = "pairing" if report["measure"] == WIN_RATE else "model and category"
    return (
        "There are too few ratings to compare all the models. An interval needs two raters and "
        f"two items for each {cell}."
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def facts(report: Report) -> dict[str, str]:
    coverage = report["coverage"]
    alphas = {report["measure"]: report["alpha"]}
    alphas |= {key: found["alpha"] for key, found in report["questions"].items()}
    known = [f"{value:.2f} for {key}" for key, value in alphas.items() if value is not None]
    metric = "nominal" if report["measure"] == WIN_RATE else "ordinal"
    return ({"Too few": warning} if (warning := shortfall(report)) else {}) | {
        "Coverage": f"{_count(report['ratings'], 'rating')} by "
        f"{_count(report['raters'], 'rater')}. "
        f"{coverage['complete']:,} of {coverage['items']:,} items have their {coverage['target']} "
        f"raters, and {coverage['share']:.0%} of the ratings wanted are in.",
        "Agreement": f"Krippendorff's {metric} α is {', '.join(known)}."
        if known
        else "Krippendorff's α needs items with two raters, and more than one score in use.",
        "Excluded": "The attention checks and the owner left out "
        f"{_count(len(report['excluded']), 'rater')}.",
        "Method": f"{_AVERAGING[report['measure']]} Brackets hold 95% intervals, which allow for "
        "the spread of both items and raters. Those of differences hold for all pairs at once.",
    }
