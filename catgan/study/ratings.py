"""The table of ratings that a report is made from, whether they come from a study or a file.

It has a row for each rater, item and question, with the `COLUMNS` below. A skip has NaN as its
`score`. `exclusion` says why the scores leave a row out, and is empty for a row that counts.
An A/B study's table also has `other_model` and `group`.
"""

import math

import pandas as pd

from catgan.study import checks
from catgan.study.design import CHECK, FIVE_POINTS, Scale, Study
from catgan.study.progress import everyone
from catgan.study.store import Store

COLUMNS = ["rater", "item", "model", "category", "question", "score", "exclusion"]
_LATER = "+"
"""Follows a rater's id on the answers of later browsers, where only those are excluded."""


def of_study(study: Study, store: Store) -> pd.DataFrame:
    """The latest answers, oldest first.

    The table also has `at`, `participant`, the owner's `decision`, and `shown`, which is the id
    of the item that the rater saw. Items that look the same share one `shown` and its answer.
    """
    answers = []
    for progress in everyone(study, store):
        reason, excluded = progress.exclusion() or ("", frozenset[str]())
        only_later = len(excluded) < len(progress.answers)
        decision = ""
        if progress.decision:
            decision = "excluded" if progress.excluded_by_owner else "included"
        for key, answer in progress.answers.items():
            rater = progress.rater + _LATER if only_later and key in excluded else progress.rater
            details = (reason if key in excluded else "", answer.at, progress.participant, decision)
            scores = answer.body["scores"] or [math.nan] * len(study.questions)
            answers.append((progress.first_answered[key], rater, key, scores, details))
    rows = [
        (rater, item.id, item.model, item.category, question.key, score, *details, key)
        for _, rater, key, scores, details in sorted(answers)
        for item in study.twins[key]
        for question, score in zip(study.questions, scores, strict=True)
    ]
    columns = [*COLUMNS, "at", "participant", "decision", "shown"]
    table = pd.DataFrame(rows, columns=columns).astype({"score": float})
    return with_item_fields(table, study, "other_model", "group") if study.pairwise else table


def with_item_fields(ratings: pd.DataFrame, study: Study, *fields: str) -> pd.DataFrame:
    """Add a column for each of these fields of the rated items."""
    by_id = {item.id: item for item in study.items}
    items = [by_id[key] for key in ratings["item"]]
    return ratings.assign(**{name: [getattr(item, name) for item in items] for name in fields})


def failed_checks(ratings: pd.DataFrame, scale: Scale = FIVE_POINTS) -> dict[str, str]:
    """The raters whom the attention checks in a file's table exclude, and why."""
    questions = list(ratings["question"].unique())
    asked = ratings[ratings["question"] == ("fluency" if "fluency" in questions else questions[0])]
    asked = asked.dropna(subset="score")
    is_check = asked["model"] == CHECK
    if not is_check.any():
        return {}
    check_scores, other_scores = (
        asked[rows].groupby("rater")["score"].agg(list) for rows in (is_check, ~is_check)
    )
    pairwise = "other_model" in ratings
    reasons = {
        str(rater): checks.failure(scores, other_scores.get(rater, []), pairwise, scale=scale)
        for rater, scores in check_scores.items()
    }
    return {rater: reason for rater, reason in reasons.items() if reason}
