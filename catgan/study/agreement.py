"""How well automatic measures agree with the people who rated the same sentences."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from catgan.data.tables import read_table
from catgan.errors import CatGANError
from catgan.metrics.intervals import percentile_interval
from catgan.metrics.spelling import sentence_key
from catgan.study import ratings
from catgan.study.design import CHECK, QUESTIONS, A, B, Study
from catgan.study.report import SUCCESS, SUCCESS_FROM
from catgan.study.statistics import as_record
from catgan.study.store import Store

MIN_ITEMS, RESAMPLES = 10, 500
_NOT_MEASURES = ("model", "category", "source", "text", "temperature")


def read_measures(path: Path, encoding: str) -> pd.DataFrame:
    """Every column of numbers in a file such as `score --per-sentence` writes, by `_key`."""
    table = read_table(path, _NOT_MEASURES, encoding)
    known = table.find_each(_NOT_MEASURES)
    if "text" not in known:
        raise table.refusal("needs a column called text.")
    others = {name: name for name in table.columns if name and name not in known.values()}
    rows = table.frame(known | others)
    cells = rows[list(others)].replace(",", ".", regex=True)
    numbers = cells.apply(pd.to_numeric, errors="coerce").dropna(axis=1, how="all")
    if numbers.empty:
        raise CatGANError(f"{path.name} has no column of numbers. catgan score can write one.")
    sources = rows["source"] if "source" in rows else [""] * len(rows)
    return numbers.groupby(np.array(list(map(_key, sources, rows["text"])))).mean()


def with_measures(study: Study, store: Store, measures: pd.DataFrame) -> dict[str, Any]:
    """Spearman's ρ between each measure and each question's mean answer, over the items in both.

    In an A/B study it is between a pair's difference in the measure and the raters' preference.
    """
    answers = _mean_answers(study, ratings.of_study(study, store))
    items = [study.twins[key][0] for key in answers.index]
    keys = np.array([(_key(i.source, i.text), _key(i.source, i.other_text)) for i in items])
    figures = measures.reindex(keys[:, 0]).to_numpy()
    if study.pairwise:
        figures = figures - measures.reindex(keys[:, 1]).to_numpy()
    matched = ~np.isnan(figures).all(1)
    if matched.sum() < MIN_ITEMS:
        raise CatGANError(
            f"The file has figures for {matched.sum():,} of the {len(items):,} rated items, and "
            f"agreement needs {MIN_ITEMS}. Score the outputs that the study was made from."
        )
    both = pd.DataFrame(np.hstack([figures, answers.to_numpy()])[matched])
    # Items that share a source or a sentence are not independent, so they are resampled together.
    clusters = np.array([item.source or item.group or item.id for item in items])[matched]
    groups, rng = list(both.groupby(clusters).indices.values()), np.random.default_rng(0)
    draws = [range(len(groups)), *rng.integers(len(groups), size=(RESAMPLES, len(groups)))]
    resamples = (both.iloc[np.concatenate([groups[index] for index in draw])] for draw in draws)
    correlations = np.array([rows.corr("spearman") for rows in resamples])
    return {
        "items": int(matched.sum()),
        "rated_items": len(items),
        "correlations": {
            measure: {
                question: as_record(percentile_interval(correlations[:, row, column]))
                for column, question in enumerate(answers.columns, len(measures.columns))
            }
            for row, measure in enumerate(measures.columns)
        },
    }


def _mean_answers(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """A row for each item that raters saw, and a column for each question and for success."""
    counted = table[(table["model"] != CHECK) & (table["exclusion"] == "")].dropna(subset="score")
    if study.pairwise:
        counted = counted.assign(score=counted["score"].map({A: 1, B: -1}).fillna(0))
    answers = counted.pivot_table("score", ["shown", "rater"], "question")
    answers = answers.reindex(columns=[question.key for question in study.questions])
    if study.questions == QUESTIONS["transfer"]:
        answers[SUCCESS] = (answers >= SUCCESS_FROM).all(axis=1).astype(float)
    return answers.groupby(level="shown").mean()


def _key(source: str, text: str) -> str:
    return f"{sentence_key(source)} {sentence_key(text)}"
