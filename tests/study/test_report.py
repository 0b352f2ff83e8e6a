import krippendorff
import numpy as np
import pandas as pd
import pytest

from catgan.study import ratings, report, report_text
from catgan.study.design import CHECK
from catgan.study.report import analyse
from catgan.study.statistics import krippendorff_alpha
from tests import raters
from tests.raters import SCORES, Rater


def table(rows):
    frame = pd.DataFrame(rows, columns=["rater", "item", "model", "category", "score"])
    return frame.assign(question="quality", exclusion="")


def with_questions(rows):
    return table([row[:-1] for row in rows]).assign(question=[row[-1] for row in rows])


def test_items_then_categories_then_the_harmonic_mean():
    rows = [
        ("a", 1, "x", 5),
        ("b", 1, "x", 5),
        ("c", 1, "x", 5),
        ("a", 2, "x", 3),
        ("a", 3, "y", 2),
    ]
    result = analyse(table([(r, i, "m", c, s) for r, i, c, s in rows]))["models"]["m"]
    assert result["categories"]["x"]["score"] == 4
    assert result["score"] == pytest.approx(2 / (1 / 4 + 1 / 2))
    assert result["low"] is None  # One item of y says nothing of its spread.


@pytest.mark.parametrize("seed", range(6))
def test_alpha_equals_the_librarys(seed):
    rng = np.random.default_rng(seed)
    scores = (rng.integers(1, 6, 30) + rng.integers(-1, 2, (4, 30))).clip(1, 5).astype(float)
    scores[(rng.random(scores.shape) < 0.3) | (scores == seed)] = np.nan
    rows = [(r, i, "m", "c", s) for (r, i), s in np.ndenumerate(scores) if not np.isnan(s)]
    expected = krippendorff.alpha(scores, level_of_measurement="ordinal")
    assert krippendorff_alpha(table(rows), ordinal=True) == pytest.approx(expected, abs=1e-12)


def test_nominal_alpha_equals_the_librarys():
    scores = np.random.default_rng(0).integers(1, 5, (3, 20))
    rows = [(r, i, "m", "c", s) for (r, i), s in np.ndenumerate(scores)]
    expected = krippendorff.alpha(scores, level_of_measurement="nominal")
    assert krippendorff_alpha(table(rows), ordinal=False) == pytest.approx(expected)


@pytest.mark.parametrize("varying", [0, 1])
def test_in_a_large_study_the_interval_is_a_little_wider_than_the_normal_one(varying):
    rows = table([(*pair, "m", "c", 2 + 2 * (pair[varying] % 2)) for pair in np.ndindex(100, 100)])
    result = analyse(rows)["models"]["m"]
    # A hundred raters, or items, with a standard deviation of 1.
    assert 1 < (result["high"] - result["low"]) / (2 * 1.96 / 10) < 1.2


def test_a_raters_severity_cancels_in_a_difference():
    rows = [(r, i, m, "c", 1 + r + (m == "b")) for r, i in np.ndindex(4, 50) for m in "ab"]
    result = analyse(table(rows))
    (gap,) = result["differences"]
    assert (gap["first"], gap["second"], gap["clear"]) == ("b", "a", True)
    assert result["models"]["b"]["low"] < result["models"]["a"]["score"]


def test_equal_scores_of_a_few_sentences_prove_nothing():
    rows = [(r, i, m, "c", 3 + (m == "b")) for r, i in np.ndindex(2, 2) for m in "ab"]
    result = analyse(table(rows))
    assert (result["models"]["a"]["low"], result["models"]["a"]["high"]) == (1, 5)
    assert not result["differences"][0]["clear"]


def test_one_round_is_called_too_few(sessions, study):
    Rater(sessions.handle, study).round()
    result = report.of_study(study, sessions.store)
    assert "too few ratings" in report_text.facts(result)["Too few"]
    assert report_text.tables(result)[-1].rows[0][-1] == report_text.TOO_FEW


@pytest.mark.parametrize("thorough", [False, True])
def test_raters_may_answer_different_questions(thorough):
    rows = [
        (f"{question}{rater}", item, model, "c", score, question)
        for question in ("fluency", "content", "style")
        for rater, item in np.ndindex(2, 2)
        for model, score in (("A", 5), ("B", 2))
    ]
    for question in ("fluency", "content", "style") * thorough:
        rows += [("boss", 0, "A", "c", 3, question), ("boss", 0, "B", "c", 4, question)]
    result = analyse(with_questions(rows))
    scores = [result["models"][model]["score"] for model in "AB"]
    assert scores == pytest.approx([(1 + (2 / 3) ** 3) / 2, 1 / 6] if thorough else [1, 0])
    assert result["raters"] == 6 + thorough


def test_a_question_that_one_model_lacks_hides_no_other_score():
    rows = [("r", 0, "A", "c", 5, "fluency"), ("s", 0, "B", "c", 2, "style")]
    rows += [("s", 0, "B", "c", 3, "content")]
    result = analyse(with_questions(rows))
    assert report_text.tables(result)[0].rows == [
        ["A", "–", "5.00", "–", "–", 0],
        ["B", "–", "–", "2.00", "3.00", 0],
    ]


@pytest.mark.parametrize("careless", [1, 5])
def test_checks_exclude_a_rater_and_never_count(sessions, study, careless):
    Rater(sessions.handle, study, 1).round()
    Rater(sessions.handle, study, 2).round(dict.fromkeys(SCORES, careless))
    result = analyse(ratings.of_study(study, sessions.store), study)
    assert len(result["excluded"]) == 1
    assert CHECK not in result["with_excluded"]["models"]
    assert result["models"]["weak-system"]["score"] == pytest.approx(3)
    assert result["with_excluded"]["models"]["weak-system"]["score"] == pytest.approx(
        (3 + careless) / 2
    )
    assert result["coverage"]["by_raters"] == [20, 20, 0, 0, 0, 0]
    assert "With excluded raters" in report_text.tables(result)[0].header


def test_a_transfer_succeeds_with_four_on_every_question(sessions):
    study = raters.study(source="The original.")
    sessions.registry.add(study)
    rater = Rater(sessions.handle, study)
    scores = {"strong-system": (4, 4, 4), "weak-system": (5, 3, 5), CHECK: (1, 1, 1)}
    view = rater.ask("begin")
    while item := view["item"]:
        view = rater.answer(item, *scores[raters.author(study, item).model])
    result = analyse(ratings.of_study(study, sessions.store), study)
    assert [model["score"] for model in result["models"].values()] == [1, 0]
    assert result["questions"]["content"]["models"]["weak-system"]["score"] == pytest.approx(3)


def test_no_ratings_give_no_scores(sessions, study):
    result = analyse(ratings.of_study(study, sessions.store), study)
    assert (result["models"], result["alpha"], result["coverage"]["share"]) == ({}, None, 0)
