"""The real reader, on a shipped model's samples. Two draws of them stand for real text."""

import json
import random
from functools import cache

import pytest

import catgan
from catgan.errors import CatGANError
from catgan.evaluation.detector import Detector
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.results import stored
from catgan.storage.checkpoint import Checkpoint
from tests import toy

COUNT = 100


@cache
def measures():
    loaded = Measures()
    loaded.features(["Hello."]), loaded.nats(["Hello."])
    return loaded


def draw(seed):
    model = catgan.load("yelp/mle", "cpu")
    return {c: [s["tokens"] for s in model.sample(c, COUNT, 0.8, seed)] for c in model.categories}


def test_the_measures_see_sense_and_repetition_and_not_formatting(pretrained, monkeypatch):
    monkeypatch.setattr("catgan.evaluation.detector.PERPLEXITY_WORDS", 400)
    tokenizer = catgan.load("yelp/mle", "cpu").manifest.tokenizer
    detector = Detector(pretrained(measures), draw(0), tokenizer, COUNT, 0)
    alike, rng = list(draw(1).values()), random.Random(0)

    def figures(change):
        return detector.figures([list(map(change, rows)) for rows in alike])[0]

    same = figures(list)
    assert same["detector_auc"].low < 0.5 < same["detector_auc"].high
    assert same["mauve"].value > 0.9

    shuffled = figures(lambda row: [*rng.sample(row[:-1], len(row) - 1), row[-1]])
    assert shuffled["detector_auc"].value > 0.85
    assert shuffled["mauve"].value < 0.6
    assert shuffled["perplexity"].low > 3 * same["perplexity"].high

    repeated = figures(lambda row: alike[0][0])
    assert repeated["detector_auc"].value > 0.98
    assert repeated["mauve"].value < 0.1

    shouted = figures(
        lambda row: ["(", *(t.upper().replace("_NUM_", "12") for t in row if t != ","), ")"]
    )
    assert shouted["detector_auc"].value == pytest.approx(same["detector_auc"].value, abs=0.01)
    assert shouted["mauve"].value == pytest.approx(same["mauve"].value, abs=0.02)


def test_the_figures_are_stored_and_outlast_a_plain_evaluation(
    pretrained, trained, corpus, run, tmp_path, monkeypatch
):
    loaded = pretrained(measures)
    monkeypatch.setattr(Measures, "requested", lambda wanted, _: loaded if wanted else None)
    monkeypatch.setattr("catgan.evaluation.detector.MIN_SIDE", 40)
    trained("mle").copy(model := tmp_path / "model")
    words = ("evaluate", model, toy.write(corpus, tmp_path / "toy"), "-n", 40)
    outcome = json.loads(run(*words, "-t", 3, "--pretrained", "--json"))
    assert outcome["figures"]["detector_auc"] > 0.8
    assert outcome["figures"]["perplexity"] > outcome["real"]["figures"]["perplexity"]
    run(*words, "-t", 3, "-t", 1)
    (kept,) = stored(Checkpoint.open(model))
    assert [result.figures["mauve"] for result in kept.sweep] == [None, outcome["figures"]["mauve"]]
    assert kept.real.estimate("detector_auc")
    assert kept.nearest(1, "mauve").read == 40


def test_too_little_text_and_a_missing_model_are_named(corpus):
    with pytest.raises(CatGANError, match="at least 50 samples"):
        Detector(Measures(), corpus.test, corpus.tokenizer, 1000, 0)
    with pytest.raises(CatGANError, match="not download the measuring model nobody/nothing"):
        Measures(reader="nobody/nothing").features(["Hello."])
