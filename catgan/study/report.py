"""The protocol's result from a table of ratings, as plain values."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from catgan.metrics.intervals import harmonic_mean
from catgan.models.catalogue import Catalogue
from catgan.study import pairwise
from catgan.study.design import CHECK, SCORES, Study
from catgan.study.figures import Figure, differences, estimate, ranked
from catgan.study.intervals import Cells
from catgan.study.names import present_names
from catgan.study.ratings import excluded, screened
from catgan.study.statistics import ITEM, ordinal_alpha
from catgan.study.store import Store

SUCCESS = "success"
"""A transfer succeeds when a rater gives it at least `SUCCESS_FROM` on every question."""
SUCCESS_FROM = 4
WIN_RATE = "win rate"
Report = dict[str, Any]


def of_study(study: Study, store: Store, catalogue: Catalogue | None = None) -> Report:
    """Models are under the names that the study stores. `names` gives their present ones."""
    ratings, out = screened(study, store)
    about = {"names": present_names(study, catalogue), "provenance": study.provenance}
    return analyse(ratings, study, out=out) | about


def analyse(
    ratings: pd.DataFrame,
    study: Study | None = None,
    raters: int = 5,
    out: Mapping[str, str] | None = None,
) -> Report:
    """`models`, `differences` and `alpha` leave out the excluded raters; `with_excluded` does not.

    With several questions they describe success (in an A/B study, the first question), and
    `questions` describes each on its own. Without `out`, the table's checks say who is excluded.
    """
    keys = [q.key for q in study.questions] if study else list(ratings["question"].unique())
    if out is None:
        checked = "fluency" if "fluency" in keys and not study else next(iter(keys), "")
        out = excluded(ratings, checked)
    everyone = ratings[ratings["model"] != CHECK]
    kept = everyone[~everyone["rater"].isin(list(out))]
    planned = [item for item in study.items if item.model != CHECK] if study else []
    cells = {(item.model, item.category) for item in planned}
    measure = WIN_RATE if study and study.pairwise else SUCCESS if len(keys) > 1 else "score"

    def question(rows: pd.DataFrame, key: str) -> Report:
        rows = rows[rows["question"] == key]
        if study and study.pairwise:
            return pairwise.compare(rows, study.models)
        return _scores(rows, cells)

    def headline(rows: pd.DataFrame) -> Report:
        if measure == SUCCESS:
            return _scores(_successes(rows, keys), cells, share=True)
        return question(rows, next(iter(keys), ""))

    main = headline(kept)
    return {
        "study": study.id if study else None,
        "measure": measure,
        **main,
        "questions": {key: question(kept, key) for key in keys if len(keys) > 1},
        "ratings": len(kept[["rater", *ITEM]].drop_duplicates()),
        "raters": kept["rater"].nunique(),
        "coverage": _coverage(kept, len(planned), study.raters if study else raters),
        "excluded": dict(out),
        "with_excluded": headline(everyone) if out else main,
        "names": {},
        "resamples": 0,
    }


def _successes(ratings: pd.DataFrame, questions: list[str]) -> pd.DataFrame:
    """A row for each rater and item, weighted by the share of the questions that they answered.

    For a question that they did not answer stands the share of passes that others gave the item,
    or failing that, gave its model and category.
    """
    passes = ratings.assign(score=(ratings["score"] >= SUCCESS_FROM).astype(float))
    wide = passes.set_index(["rater", *ITEM, "question"])["score"].unstack()
    wide = filled = wide.reindex(columns=questions)
    for level in (ITEM, ITEM[:2]):
        if filled.isna().any(axis=None):
            filled = filled.fillna(wide.groupby(level=level).transform("mean"))
    found = {"score": filled.prod(axis=1, skipna=False), "weight": wide.notna().mean(axis=1)}
    return pd.DataFrame(found).dropna().reset_index()


def _scores(ratings: pd.DataFrame, planned: set[tuple[str, str]], share: bool = False) -> Report:
    """A model has no score until each of its categories is rated."""
    if ratings.empty:
        return {"models": {}, "differences": [], "alpha": None}
    scale = (0, 1) if share else (SCORES[0], SCORES[-1])
    cells = Cells(ratings, ITEM[:2], scale)
    lacking = {model for model, _ in planned - set(cells.names)}
    models, totals = {}, {}
    for model in sorted({name for name, _ in planned | set(cells.names)}):
        own = [index for index, (name, _) in enumerate(cells.names) if name == model]
        if model not in lacking:
            totals[model] = _mean(cells, own, harmonic=not share)
        models[model] = {
            **estimate(cells, totals.get(model), scale),
            "categories": {
                cells.names[index][1]: estimate(cells, _mean(cells, [index], False), scale)
                | {"items": int(cells.items[index])}
                for index in own
            },
            "items": int(cells.items[own].sum()),
            "ratings": int(cells.ratings[own].sum()),
        }
    whole = ratings[ratings["weight"] == 1] if share else ratings
    return {
        "models": {model: models[model] for model in dict.fromkeys([*ranked(totals), *models])},
        "differences": differences(cells, totals, scale[1] - scale[0]),
        "alpha": ordinal_alpha(whole) if len(whole) else None,
    }


def _mean(cells: Cells, own: list[int], harmonic: bool) -> Figure:
    means, gradient = cells.means[own], np.zeros(len(cells.names))
    if not harmonic:
        gradient[own] = 1 / len(own)
        return Figure(means.mean(), gradient)
    value = float(harmonic_mean(means))
    gradient[own] = slopes = (value / means) ** 2 / len(own)
    # Noise in the means pulls a harmonic mean down, by half its curvature times their variance.
    bias = (slopes**2 / value - slopes / means) @ cells.variances[own]
    return Figure(value, gradient, float(bias))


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
