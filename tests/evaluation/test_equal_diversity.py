import json

import numpy as np
import pytest
import torch

import catgan
from catgan.errors import CatGANError
from catgan.evaluation import equal_diversity
from catgan.models.decoding.truncation import Truncation
from tests import toy


@pytest.fixture(autouse=True)
def levels_that_the_toy_can_reach(monkeypatch):
    monkeypatch.setattr(equal_diversity, "LEVELS", (0.8, 0.6))


def test_a_merely_cooler_model_gains_nothing(trained, corpus):
    control, cooler = (catgan.load(trained("mle").folder) for _ in range(2))
    with torch.no_grad():
        for weight in (*cooler.network.readout.parameters(), cooler.network.word_bias):
            weight *= 1.25
    result = equal_diversity.compare(
        {"cooler": cooler}, {"control": control}, corpus, draws=4, samples=200
    ).as_json()
    for level, gap in result["gaps"][0]["levels"].items():
        ours, theirs = (result["models"][name]["levels"][level] for name in ("cooler", "control"))
        ratio = ours["temperature"]["value"] / theirs["temperature"]["value"]
        assert ratio == pytest.approx(1.25, abs=0.04)
        assert abs(gap["bleu4"]["value"]) < 0.02
    high, low = (
        level["bleu4"]["value"] for level in result["models"]["control"]["levels"].values()
    )
    assert high < low - 0.1


def test_a_level_out_of_reach_and_other_text_are_refused(trained, corpus, monkeypatch):
    models = {"mle": catgan.load(trained("mle").folder)}
    with pytest.raises(CatGANError, match="mle was not trained on this text"):
        equal_diversity.compare(models, models, toy.blind(corpus))
    monkeypatch.setattr(equal_diversity, "LEVELS", (1.5, 0.6))
    with pytest.raises(CatGANError, match="No temperature gives mle"):
        equal_diversity.compare(models, models, corpus, samples=40)


@pytest.mark.parametrize("level", [0.66, 0.75])
def test_a_level_beyond_a_flat_stretch_of_the_curve_is_found(level, monkeypatch):
    def distinct4(temperature):
        return np.interp(temperature, [0.1, 0.3, 2.5, 3], [0.5, 0.7, 0.7, 0.9])

    monkeypatch.setattr(equal_diversity.Sampler, "write", lambda _, temperature, seed: temperature)
    monkeypatch.setattr(equal_diversity, "_distinct4", distinct4)
    (found,) = equal_diversity.Sampler("flat", None, None).temperatures([level], 0)
    assert distinct4(found) == pytest.approx(level, abs=0.012)


def test_the_best_rule_reaches_the_diversity_of_a_file(run, trained, data, tmp_path, monkeypatch):
    folder, mine = trained("mle").folder, tmp_path / "mine.csv"
    rows = [f"{s['text']},{s['category']}" for s in catgan.load(folder).sample(n=50, seed=1)]
    mine.write_text("\n".join(["text,category", *rows]))
    monkeypatch.setattr(equal_diversity, "LEVELS", (1.5, 1.4))  # No rule reaches the usual level.
    monkeypatch.setattr(equal_diversity, "RULES", [Truncation(epsilon=0.9), Truncation(min_p=1e-9)])
    assert "min-p" in run("compare", data, mine, "--control", folder, "--best-rule", "--draws", 2)


def test_the_command(run, trained, data):
    model, control = (trained(method).folder for method in ("catgan", "mle"))
    command = ("compare", data, model, "--control", control, "-n", 200, "--draws", 2)
    result = json.loads(run(*command, "--json"))
    ours, theirs = (result["models"][str(m)]["levels"]["0.8"]["bleu4"] for m in (model, control))
    gap = result["gaps"][0]["levels"]["0.8"]["bleu4"]["value"]
    assert gap == pytest.approx(ours["value"] - theirs["value"], abs=2e-4)
    assert f"{model} − {control}" in run(*command)
    assert "draws" in run(*command[:-1], 1, code=1)
