"""The protocol's result from a table of ratings, as plain values."""

import math
from collections import Counter
from itertools import combinations
from typing import Any

import pandas as pd

from catgan.study.design import CHECK, Study
from catgan.study.ratings import excluded
from catgan.study.statistics import ITEM, RESAMPLES, Floats, category_means, interval, ordinal_alpha

SUCCESS = "success"
"""A transfer succeeds when a rater gives it at least `SUCCESS_FROM` on every question."""
SUCCESS_FROM = 4
Report = dict[str, Any]


def analyse(ratings: pd.DataFrame, study: Study | None = None, raters: int = 5) -> Report:
    """`models`, `differences` and `alpha` leave out the excluded raters; `with_excluded` does not.

    With several questions they describe success, and `questions` describes each on its own.
    """
    keys = [q.key for q in study.questions] if study else list(ratings["question"].unique())
    out = excluded(ratings, "fluency" if "fluency" in keys else keys[0]) if len(ratings) else {}
    everyone = ratings[ratings["model"] != CHECK]
    kept = everyone[~everyone["rater"].isin(list(out))]
    planned = [item for item in study.items if item.model != CHECK] if study else []
    cells = {(item.model, item.category) for item in planned}
    several = len(keys) > 1

    def headline(rows: pd.DataFrame) -> Report:
        return _scores(_successes(rows, len(keys)) if several else rows, cells, not several)

    main = headline(kept)
    return {
        "study": study.id if study else None,
        "measure": SUCCESS if several else "score",
        **main,
        "questions": {k: _scores(kept[kept["question"] == k], cells) for k in keys if several},
        "ratings": len(kept[["rater", *ITEM]].drop_duplicates()),
        "raters": kept["rater"].nunique(),
        "coverage": _coverage(kept, len(planned), study.raters if study else raters),
        "excluded": out,
        "with_excluded": headline(everyone) if out else main,
        "resamples": RESAMPLES,
    }


def _successes(ratings: pd.DataFrame, questions: int) -> pd.DataFrame:
    answers = ratings.groupby(["rater", *ITEM])["score"].agg(["min", "size"])
    lowest = answers.loc[answers["size"] == questions, "min"]
    return (lowest >= SUCCESS_FROM).astype(int).rename("score").reset_index()


def _scores(ratings: pd.DataFrame, cells: set[tuple[str, str]], harmonic: bool = True) -> Report:
    """A model has no score until each of its categories is rated, and no interval until twice."""
    if ratings.empty:
        return {"models": {}, "differences": [], "alpha": None}
    means = category_means(ratings)
    counts = ratings.groupby("model").size()
    sizes = dict.fromkeys(cells, 0) | dict(zip(means.cells, means.items, strict=True))
    models, totals = {}, {}
    for model in sorted({name for name, _ in sizes}):
        own = [size for (name, _), size in sizes.items() if name == model]
        if min(own):
            totals[model] = (means.of_model(model, harmonic), min(own) > 1)
        models[model] = {
            **_estimate(*totals.get(model, (None, False))),
            "categories": {
                category: {**_estimate(values, size > 1), "items": size}
                for (name, category), values, size in zip(
                    means.cells, means.values, means.items, strict=True
                )
                if name == model
            },
            "items": sum(own),
            "ratings": int(counts.get(model, 0)),
        }
    ranked = sorted(totals, key=lambda model: -totals[model][0][0])
    differences = [
        {
            "first": a,
            "second": b,
            **_estimate(totals[a][0] - totals[b][0], totals[a][1] and totals[b][1], "difference"),
        }
        for a, b in combinations(ranked, 2)
    ]
    return {
        "models": {model: models[model] for model in dict.fromkeys([*ranked, *models])},
        "differences": differences,
        "alpha": ordinal_alpha(ratings),
    }


def _estimate(values: Floats | None, enough: bool, name: str = "score") -> dict[str, float | None]:
    if values is None:
        return {name: None, "low": None, "high": None}
    low, high = interval(values) if enough else (math.nan, math.nan)
    found = {name: float(values[0]), "low": low, "high": high}
    return {key: value if math.isfinite(value) else None for key, value in found.items()}


def _coverage(ratings: pd.DataFrame, items: int, target: int) -> Report:
    """`by_raters[n]` items have n raters; the last entry counts those with the target or more."""
    raters = ratings.groupby(ITEM)["rater"].nunique().clip(upper=target)
    items = items or len(raters)
    counts = Counter(raters.tolist()) + Counter({0: items - len(raters)})
    return {
        "target": target,
        "items": items,
        "complete": counts[target],
        "share": float(raters.sum() / (items * target)) if items else 0.0,
        "by_raters": [counts[n] for n in range(target + 1)],
    }
