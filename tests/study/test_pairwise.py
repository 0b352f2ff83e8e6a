import math

import pandas as pd
import pytest

from catgan.errors import CatGANError
from catgan.study import pairwise, report
from catgan.study.design import BOTH, NEITHER, A, B
from tests import raters
from tests.raters import Rater


@pytest.fixture
def study():
    return raters.study(pairwise=True)


def test_sides_are_shuffled_and_the_better_system_wins(sessions, study, run, tmp_path):
    for number in range(4):
        rater = Rater(sessions.handle, study, number)
        rater.round_of(lambda item: raters.choice(study, item))
        sides = [view["previous"]["scores"][0] for view in rater.replies[1:]]
        assert sides == [raters.choice(study, view["item"]) for view in rater.replies[:-1]]
        assert sides.count(A) == sides.count(B) == 11
        assert "system" not in str(rater.replies)
    result = report.of_study(study, sessions.store)
    assert [(name, record["score"]) for name, record in result["models"].items()] == [
        ("strong-system", 1),
        ("weak-system", 0),
    ]
    assert (result["pairs"][0]["wins"], result["differences"][0]["clear"]) == (80, True)
    assert "strong-system against weak-system" in run("study", "report")
    run("study", "export", "--out", tmp_path / "out.csv")
    answers, ranking = (pd.read_csv(tmp_path / name) for name in ("out.csv", "out-ranking.csv"))
    assert set(answers["winner"]) == {"model"}
    assert ranking["strength"].tolist() == pytest.approx([s * math.log(161) / 2 for s in (1, -1)])


@pytest.mark.parametrize("always", [A, B, BOTH, NEITHER])
def test_always_giving_one_answer_excludes_a_rater(sessions, study, always):
    view = Rater(sessions.handle, study).round_of(lambda item: always)
    assert raters.verify(sessions, view["code"])["excluded"]


def test_there_is_no_fifth_answer(sessions, study):
    with pytest.raises(CatGANError, match="1 to 4"):
        Rater(sessions.handle, study).round_of(lambda item: 5)


def test_strengths_are_bradley_and_terrys_and_ties_count_half():
    answers = {"ab": [A, BOTH, NEITHER], "bc": [A, A, B], "ac": [A, A, A, A, B]}
    rows = [
        (n % 7, f"{pair}{n}", *pair, "c", answer)
        for pair, given in answers.items()
        for n, answer in enumerate(given * 200)
    ]
    table = pd.DataFrame(rows, columns="rater item model other_model category score".split())
    result = pairwise.compare(table, ["a", "b", "c"])["models"]
    strengths = [record["strength"]["score"] for record in result.values()]
    assert strengths == pytest.approx([math.log(2), 0, -math.log(2)], abs=0.005)
    assert result["a"]["score"] == pytest.approx((2 / 3 + 4 / 5) / 2)
    partial = pairwise.compare(table.query("other_model != 'c' or model == 'a'"), ["a", "b", "c"])
    assert (partial["differences"], partial["models"]["b"]["score"]) == ([], None)
