"""A study's stored answers as a table of ratings, and the raters that its checks exclude."""

from collections.abc import Iterable

import pandas as pd

from catgan.study.design import CHECK, Study
from catgan.study.store import Record, Store

COLUMNS = ["rater", "item", "model", "category", "question", "score"]
PASSING = 2
"""The highest score that a scrambled sentence may get."""
_ENOUGH = 10
Answers = dict[tuple[str, str], Record]


def latest(answers: Iterable[Record]) -> Answers:
    """By rater and item. A correction replaces the answer before it."""
    return {(record.rater, record.body["item"]): record for record in answers}


def table(study: Study, answers: Answers) -> pd.DataFrame:
    """A row for each rater, item and question. Skipped items have none."""
    rows = [
        (rater, item.id, item.model, item.category, question.key, score, record.at)
        for (rater, stored), record in answers.items()
        if record.body["scores"]
        for item in study.twins[stored]
        for question, score in zip(study.questions, record.body["scores"], strict=True)
    ]
    return pd.DataFrame(rows, columns=[*COLUMNS, "at"]).astype({"score": int})


def of_study(study: Study, store: Store) -> pd.DataFrame:
    return table(study, latest(store.records("answer", study.id)))


def excluded(ratings: pd.DataFrame, question: str) -> dict[str, str]:
    """Each rater that the attention checks exclude, and why."""
    asked = ratings[ratings["question"] == question]
    is_check = asked["model"] == CHECK
    checks, others = asked[is_check], asked[~is_check].groupby("rater")["score"]
    if checks.empty:
        return {}
    failed = (checks["score"] > PASSING).groupby(checks["rater"]).agg(["sum", "size"])
    gaps = others.mean()[others.size() >= _ENOUGH] - checks.groupby("rater")["score"].mean()
    reasons = dict.fromkeys(
        map(str, gaps.index[gaps <= 0]), "rated the sentences no higher than the scrambled ones"
    )
    for rater, count, total in failed[2 * failed["sum"] >= failed["size"]].itertuples():
        reasons[str(rater)] = f"gave {count} of {total} scrambled sentences more than {PASSING}"
    return reasons


def for_export(study: Study, store: Store) -> pd.DataFrame:
    """The ratings with what was shown, when, by which participant, and whether they count."""
    ratings = of_study(study, store)
    participants = {r.rater: r.body["participant"] for r in store.records("round", study.id)}
    items = {item.id: item for item in study.items}
    return ratings.assign(
        text=[items[key].text for key in ratings["item"]],
        source=[items[key].source for key in ratings["item"]],
        participant=[participants.get(rater, "") for rater in ratings["rater"]],
        excluded=ratings["rater"].isin(list(excluded(ratings, study.questions[0].key))),
        study=study.id,
        at=pd.to_datetime(ratings["at"], unit="s", utc=True).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    )
