"""A study's stored answers as a table of ratings, and the raters who do not count."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from catgan.study import screening
from catgan.study.design import BOTH, CHECK, NEITHER, A, B, Study
from catgan.study.progress import everyone
from catgan.study.screening import PASSING  # noqa: F401 - a released name
from catgan.study.store import Record, Store

COLUMNS = ["rater", "item", "model", "category", "question", "score"]
LATER = "+"
"""Follows a rater's id on the answers of later browsers, where only those are excluded."""
WINNERS = {A: "model", B: "other_model", BOTH: "both", NEITHER: "neither"}
Answers = dict[tuple[str, str], Record]


class Screened(NamedTuple):
    ratings: pd.DataFrame
    excluded: dict[str, str]
    """By rater, why."""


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
    found = pd.DataFrame(rows, columns=[*COLUMNS, "at"]).astype({"score": int})
    return _with(found, study, "other_model", "group") if study.pairwise else found


def _with(ratings: pd.DataFrame, study: Study, *fields: str) -> pd.DataFrame:
    items = {item.id: item for item in study.items}
    rated = [items[key] for key in ratings["item"]]
    return ratings.assign(**{name: [getattr(item, name) for item in rated] for name in fields})


def screened(study: Study, store: Store) -> Screened:
    """This sees skips, browsers and the owner's decisions, none of which a table shows."""
    answers, reasons = list[tuple[float, str, str, Record]](), {}
    for progress in everyone(study, store):
        label, dropped = progress.rater, frozenset[str]()
        if out := progress.exclusion():
            label += LATER * (len(out.items) < len(progress.answers))
            reasons[label], dropped = out
        for key, answer in progress.answers.items():
            rater = label if key in dropped else progress.rater
            answers.append((progress.first_answered[key], rater, key, answer))
    in_order = {(rater, key): answer for _, rater, key, answer in sorted(answers)}
    return Screened(table(study, in_order), reasons)


def of_study(study: Study, store: Store) -> pd.DataFrame:
    return screened(study, store).ratings


def excluded(ratings: pd.DataFrame, question: str) -> dict[str, str]:
    """Each rater that a table's attention checks exclude, and why."""
    asked = ratings[ratings["question"] == question]
    is_check = asked["model"] == CHECK
    if not is_check.any():
        return {}
    checks, others = (
        asked[rows].groupby("rater")["score"].agg(list) for rows in (is_check, ~is_check)
    )
    reasons = {
        str(rater): screening.failure(scores, others.get(rater, []), "other_model" in ratings)
        for rater, scores in checks.items()
    }
    return {rater: reason for rater, reason in reasons.items() if reason}


def for_export(study: Study, store: Store) -> pd.DataFrame:
    """The ratings with what was shown, when, by which participant, and whether they count."""
    ratings, out = screened(study, store)
    participants = {r.rater: r.body["participant"] for r in store.records("round", study.id)}
    ratings = _with(ratings, study, "text", "source").assign(
        participant=[participants.get(r.removesuffix(LATER), "") for r in ratings["rater"]],
        excluded=ratings["rater"].isin(list(out)),
        study=study.id,
        at=pd.to_datetime(ratings["at"], unit="s", utc=True).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    )
    if not study.pairwise:
        return ratings
    # An answer is no score, and must not be read back as one.
    winners = ratings.pop("score").map(WINNERS)
    return _with(ratings, study, "other_text").assign(winner=winners)
