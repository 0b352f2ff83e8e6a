"""A study's result from its table of ratings, as the plain values that `--json` prints."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from catgan.metrics.intervals import harmonic_mean
from catgan.models.catalogue import Catalogue
from catgan.storage.finding import corpus_of
from catgan.study import pairwise, ratings
from catgan.study.design import CHECK, FIVE_POINTS, QUESTIONS, Scale, Study
from catgan.study.statistics import ITEM, Cells, Figure, as_record, krippendorff_alpha, ranked
from catgan.study.store import Store

SCORE, SUCCESS, WIN_RATE = "score", "success", "win rate"
"""What a report's `measure` can be."""
SUCCESS_FROM = 4
"""A rewrite succeeds when a rater gives it this, out of 5, on all three transfer questions."""
Report = dict[str, Any]


def of_study(study: Study, store: Store, catalogue: Catalogue | None = None) -> Report:
    """Models are under the names that the study stores. `names` gives their present ones."""
    about = {"names": present_names(study, catalogue), "provenance": study.provenance}
    return analyse(ratings.of_study(study, store), study) | about


def present_names(study: Study, catalogue: Catalogue | None = None) -> dict[str, str]:
    """What each model is called today, found by its weights.

    If other weights have taken over its name, the digest of the rated ones is added to it.
    """
    names = {name: name for name in study.models}
    if weights := study.provenance.get("weights"):
        catalogue = catalogue or Catalogue()
        for name, digest in weights.items():
            checkpoint = catalogue.checkpoints.get(name)
            if checkpoint is None or checkpoint.weights_digest != digest:
                fallback = f"{name} ({digest[:6]})" if checkpoint else name
                names[name] = catalogue.name_of_weights(digest, corpus_of(name)) or fallback
    uses = Counter(names.values())
    return {stored: stored if uses[name] > 1 else name for stored, name in names.items()}


def analyse(
    table: pd.DataFrame, study: Study | None = None, raters: int = 5, scale: Scale = FIVE_POINTS
) -> Report:
    """Score the models. Without a `study`, `raters` is how many each item should have had.

    `models`, `differences` and `alpha` describe success if the questions are those of transfer,
    and otherwise the first question. With several questions, `questions` describes each by itself.
    All of these leave out the excluded ratings, and `with_excluded` does not.
    """
    keys = [q.key for q in study.questions] if study else list(table["question"].unique())
    measure, is_excluded = _measure(table, study, keys), table["exclusion"] != ""
    is_rating = (table["model"] != CHECK) & table["score"].notna()
    counted = table[is_rating & ~is_excluded]
    planned = [item for item in study.items if item.model != CHECK] if study else []
    cells = {(item.model, item.category) for item in planned}

    def of_question(rows: pd.DataFrame, key: str) -> Report:
        rows = rows[rows["question"] == key]
        if measure != WIN_RATE:
            return _scores(rows, cells, scale)
        models = study.models if study else sorted({*rows["model"], *rows["other_model"]})
        return pairwise.compare(rows, models)

    def headline(rows: pd.DataFrame) -> Report:
        if measure == SUCCESS:
            return _scores(_successes(rows, keys, scale), cells, Scale(0, 1))
        return of_question(rows, keys[0])

    main, excluded = headline(counted), table[is_excluded]
    return {
        "study": study.id if study else None,
        "measure": measure,
        "scale": list(scale),
        **main,
        "questions": {key: of_question(counted, key) for key in keys if len(keys) > 1},
        "ratings": len(counted[["rater", *ITEM]].drop_duplicates()),
        "raters": counted["rater"].nunique(),
        "answers": count_answers(table),
        "coverage": _coverage(counted, len(planned), study.raters if study else raters),
        "excluded": dict(zip(excluded["rater"], excluded["exclusion"], strict=True)),
        "excluded_rows": len(excluded),
        "decisions": _decisions(table),
        "with_excluded": headline(table[is_rating]) if len(excluded) else main,
        "names": _names_in(table),
        "resamples": 0,
    }


def count_answers(table: pd.DataFrame) -> dict[str, int]:
    """How many items raters rated and skipped, as they saw it: attention checks are included."""
    answer = ["rater", "shown"] if "shown" in table else ["rater", *ITEM]
    skipped = table["skipped"] if "skipped" in table else table["score"].isna()
    return {
        "rated": len(table.loc[~skipped, answer].drop_duplicates()),
        "skipped": len(table.loc[skipped, answer].drop_duplicates()),
    }


def _measure(table: pd.DataFrame, study: Study | None, keys: list[str]) -> str:
    if "other_model" in table:
        return WIN_RATE
    if study:
        return SUCCESS if study.questions == QUESTIONS["transfer"] else SCORE
    return SUCCESS if set(keys) == {question.key for question in QUESTIONS["transfer"]} else SCORE


def _decisions(table: pd.DataFrame) -> dict[str, int]:
    """How many raters the owner has excluded, and how many they have put into the scores."""
    decisions = table.drop_duplicates("rater")["decision"].tolist() if "decision" in table else []
    return {decision: decisions.count(decision) for decision in ("excluded", "included")}


def _names_in(table: pd.DataFrame) -> dict[str, str]:
    """The models' present names, as an exported file gives them."""
    names: dict[str, str] = {}
    for column in ("model", "other_model"):
        if f"{column}_now" in table:
            names.update(zip(table[column], table[f"{column}_now"], strict=True))
    return {model: name for model, name in names.items() if model != CHECK}


def _successes(table: pd.DataFrame, questions: list[str], scale: Scale) -> pd.DataFrame:
    """A row for each rater and item, weighted by the share of the questions that they answered.

    A question that a rater did not answer is filled in with the share of passes that others gave
    the item, or failing that, gave its model and category.
    """
    passes = table.assign(score=(table["score"] >= scale.point(SUCCESS_FROM)).astype(float))
    wide = passes.set_index(["rater", *ITEM, "question"])["score"].unstack()
    wide = filled = wide.reindex(columns=questions)
    for level in (ITEM, ITEM[:2]):
        if filled.isna().any(axis=None):
            filled = filled.fillna(wide.groupby(level=level).transform("mean"))
    columns = {"score": filled.prod(axis=1, skipna=False), "weight": wide.notna().mean(axis=1)}
    return pd.DataFrame(columns).dropna().reset_index()


def _scores(table: pd.DataFrame, planned: set[tuple[str, str]], scale: Scale) -> Report:
    """Each model's mean. A model has none until each of its `planned` categories is rated."""
    if table.empty:
        return {"models": {}, "differences": [], "alpha": None}
    cells = Cells(table, ["model", "category"], scale)
    incomplete = {model for model, _ in planned - set(cells.names)}
    records, totals = {}, {}
    for model in sorted({name for name, _ in planned | set(cells.names)}):
        indices = [index for index, (name, _) in enumerate(cells.names) if name == model]
        if model not in incomplete:
            totals[model] = _mean(cells, indices, harmonic=scale.low > 0)
        records[model] = {
            **as_record(cells.estimate(totals.get(model))),
            "categories": {
                cells.names[index][1]: as_record(cells.estimate(_mean(cells, [index], False)))
                | {"items": int(cells.items[index])}
                for index in indices
            },
            "items": int(cells.items[indices].sum()),
            "ratings": int(cells.ratings[indices].sum()),
        }
    fully_answered = table[table["weight"] == 1] if "weight" in table else table
    return {
        "models": {model: records[model] for model in dict.fromkeys([*ranked(totals), *records])},
        "differences": cells.differences(totals),
        "alpha": krippendorff_alpha(fully_answered, ordinal=True),
    }


def _mean(cells: Cells, indices: list[int], harmonic: bool) -> Figure:
    """The arithmetic or harmonic mean of some cells' means."""
    means, gradient = cells.means[indices], np.zeros(len(cells.names))
    if not harmonic:
        gradient[indices] = 1 / len(indices)
        return Figure(means.mean(), gradient)
    value = float(harmonic_mean(means))
    gradient[indices] = slopes = (value / means) ** 2 / len(indices)
    # Noise in the means pulls a harmonic mean down, by half its curvature times their variance.
    bias = (slopes**2 / value - slopes / means) @ cells.variances[indices]
    return Figure(value, gradient, float(bias))


def _coverage(table: pd.DataFrame, items: int, target: int) -> Report:
    """`by_raters[n]` items have n raters; the last entry counts those with the target or more."""
    raters = table.groupby(ITEM)["rater"].nunique().clip(upper=target)
    items = items or len(raters)
    counts = Counter(raters.tolist()) + Counter({0: items - len(raters)})
    return {
        "target": target,
        "items": items,
        "complete": counts[target],
        "share": float(raters.sum() / (items * target)) if items else 0.0,
        "by_raters": [counts[n] for n in range(target + 1)],
    }
