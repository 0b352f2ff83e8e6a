"""A study's report as tables and sentences, for the command line and the page alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from catgan.study.report import SUCCESS, SUCCESS_FROM, Report

NO_RATINGS = "Nobody has rated this study yet."


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def _figure(found: Mapping[str, Any] | None, percent: bool, key: str = "score") -> str:
    if not found or found[key] is None:
        return "–"
    scale, form = (100, ".0f") if percent else (1, ".2f")
    value = f"{scale * found[key]:{form}}{'%' * percent}"
    if found["low"] is None:
        return value
    return f"{value} ({scale * found['low']:{form}} to {scale * found['high']:{form}})"


def tables(report: Report) -> list[Table]:
    """Figures carry their 95% intervals."""
    percent = report["measure"] == SUCCESS
    models, everyone = report["models"], report["with_excluded"]["models"]
    columns = {report["measure"].capitalize(): models}
    columns |= {key.capitalize(): found["models"] for key, found in report["questions"].items()}
    names = list(models or everyone)
    main = [
        [
            name,
            *(
                _figure(column.get(name), percent and column is models)
                for column in columns.values()
            ),
            *([_figure(everyone.get(name), percent)] if report["excluded"] else []),
            f"{models.get(name, {}).get('ratings', 0):,}",
        ]
        for name in names
    ]
    extra = ["With excluded raters"] if report["excluded"] else []
    categories = sorted({category for found in models.values() for category in found["categories"]})
    by_category = [
        [category, *(_figure(models[name]["categories"].get(category), percent) for name in names)]
        for category in categories
    ]
    gaps = [
        [f"{gap['first']} − {gap['second']}", _figure(gap, percent, "difference"), _verdict(gap)]
        for gap in report["differences"]
    ]
    found = [
        Table("Scores", ["Model", *columns, *extra, "Ratings"], main),
        Table("By category", ["Category", *names], by_category),
        Table("Differences", ["Pair", "Difference", "Verdict"], gaps),
    ]
    return [table for table in found if table.rows]


def _verdict(gap: Mapping[str, Any]) -> str:
    if gap["low"] is None:
        return "too few items"
    return "clear" if gap["low"] > 0 else "within the noise"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def facts(report: Report) -> dict[str, str]:
    coverage = report["coverage"]
    alphas = {report["measure"]: report["alpha"]}
    alphas |= {key: found["alpha"] for key, found in report["questions"].items()}
    known = [f"{value:.2f} for {key}" for key, value in alphas.items() if value is not None]
    averaging = (
        f"Success is at least {SUCCESS_FROM} on every question. It is averaged within an item, a "
        "category and then a model; each question's categories are averaged harmonically."
        if report["measure"] == SUCCESS
        else "Ratings are averaged within an item, items within a category, and categories "
        "harmonically."
    )
    alone = " With one rater they say nothing of other raters." * (report["raters"] == 1)
    return {
        "Coverage": f"{_count(report['ratings'], 'rating')} by "
        f"{_count(report['raters'], 'rater')}. "
        f"{coverage['complete']:,} of {coverage['items']:,} items have their {coverage['target']} "
        f"raters, and {coverage['share']:.0%} of the ratings wanted are in.",
        "Agreement": f"Krippendorff's ordinal α is {', '.join(known)}."
        if known
        else "Krippendorff's α needs items with two raters, and more than one score in use.",
        "Excluded": f"{_count(len(report['excluded']), 'rater')} failed the attention checks.",
        "Method": f"{averaging} Brackets hold 95% bootstrap intervals over items and "
        f"raters.{alone}",
    }
