"""Automatic measures against the raters, and what a new study says that it can detect."""

import json

import pandas as pd
import pytest
from scipy.stats import spearmanr

from catgan.study import mirror
from catgan.study.design import CHECK
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from tests.raters import Rater

NAMES = "Ada Bo Cy Di Ed Flo".split()
ROWS = pd.DataFrame(
    {"model": model, "category": "formal", "source": f"hey {name} !", "text": f"{word} {name} ."}
    | {"Joint": joint + place, "perplexity": -joint, "blank": 0}
    for model, word, joint in (("good", "dear", 3), ("bad", "yo", 0))
    for place, name in enumerate(map(str.lower, NAMES))
)


@pytest.fixture
def sheet(tmp_path):
    ROWS.to_csv(tmp_path / "each.csv", index=False, sep=";")
    return tmp_path / "each.csv"


def test_each_measure_is_set_against_each_question(run, home, sheet):
    made = json.loads(run("study", "create", "--outside", sheet, "--json"))
    registry = Registry(Store(home))
    sessions, study = Sessions(registry, mirror.Mirror()), registry.get(made["id"])
    for number in range(2):
        Rater(sessions.handle, study, number).round({"good": 5, "bad": 2, CHECK: 1})
    result = json.loads(run("study", "report", "--per-sentence", sheet, "--json"))
    correlations = result["automatic_measures"]["correlations"]
    assert list(correlations["Joint"]) == ["fluency", "content", "style", "success"]
    joint = correlations["Joint"]["success"]
    assert joint["score"] == pytest.approx(spearmanr(ROWS["Joint"], ROWS["model"] == "good")[0])
    assert joint["low"] < joint["score"] < joint["high"]
    assert correlations["perplexity"]["style"]["score"] == pytest.approx(-1)
    assert correlations["blank"]["style"]["score"] is None
    table = run("study", "report", "--per-sentence", sheet, "--format", "markdown")
    assert "over 12 of the 12 rated items" in table
    assert "Blank" not in table

    ROWS[:5].to_csv(sheet, index=False)
    assert "figures for 5 of the 12" in run("study", "report", "--per-sentence", sheet, code=1)


def test_a_new_study_says_what_it_can_detect(run, home, sheet):
    assert "can detect no difference" in run("study", "create", "--outside", sheet, "-n", 2)
    rows = [
        {"model": m, "category": "c", "text": f"Text {m} {n}."} for m in "ab" for n in range(80)
    ]
    pd.DataFrame(rows).to_csv(sheet, index=False)
    small, large = (
        json.loads(run("study", "create", "--outside", sheet, "-n", n, "--json"))[
            "detectable_difference"
        ]
        for n in (20, 80)
    )
    assert large["one_round_each"] < small["one_round_each"] < small["all_items_each"]
    said = run("study", "create", "--outside", sheet, "-n", 80)
    assert f"a difference of {large['one_round_each']:.2f} on the scale" in said
