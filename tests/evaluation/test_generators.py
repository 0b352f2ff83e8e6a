import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import catgan
from catgan.data.corpus import Corpus
from catgan.data.vocabulary import END, START
from catgan.errors import CatGANError
from catgan.evaluation.generators import evaluate
from catgan.evaluation.headline import finding
from catgan.evaluation.results import stored, widest
from catgan.evaluation.stored import tidy
from catgan.storage.checkpoint import Checkpoint
from tests import toy


@pytest.fixture(scope="module")
def model(trained):
    return catgan.load(trained("mle").folder, "cpu")


@pytest.fixture(scope="module")
def sweep(model, corpus):
    return evaluate(model, corpus, [1.5, 0.5, 1.0], samples=200, seed=2)


def test_figures_describe_the_samples_that_a_user_would_get(model, corpus, sweep):
    samples = model.sample("positive", 100, 1.0, seed=2)
    figures = sweep.nearest(1.0).categories["positive"].figures
    smoothing, references = SmoothingFunction().method1, corpus.test["positive"]
    scores = [sentence_bleu(references, s["tokens"], smoothing_function=smoothing) for s in samples]
    assert figures["bleu4"] == pytest.approx(np.mean(scores), abs=1e-6)
    assert figures["copied"] == np.mean([s["copied"] for s in samples])
    assert figures["unique"] == len({tuple(s["tokens"]) for s in samples}) / 100


def test_nll_gen_counts_the_end_mark_and_not_the_padding(model, corpus, sweep):
    network, nats = model.network, []
    for row in corpus.test["negative"]:
        memory, ids = network.initial(1), model.vocabulary.encode(row)
        for before, token in zip([START, *ids], [*ids, END], strict=True):
            memory = network.step(memory, torch.tensor([before]), torch.tensor([0]))
            nats.append(-network.logits(memory).log_softmax(1)[0, token].item())
    result = sweep.nearest(1.0).categories["negative"].figures["nll_gen"]
    assert result == pytest.approx(np.mean(nats), abs=1e-4)


def test_heat_trades_quality_for_diversity(sweep):
    cold, _, hot = (result.figures for result in sweep.sweep)
    assert cold["bleu4"] > hot["bleu4"]
    assert cold["nll_div"] < hot["nll_div"]
    assert sweep.real.figures["accuracy"] == 1
    assert (sweep.conditions.samples, sweep.conditions.seed, sweep.warnings) == (200, 2, [])


def test_data_that_does_not_fit_says_so(model, corpus):
    with pytest.raises(CatGANError, match=r"categories \(cats\)"):
        evaluate(model, toy.corpus({"cats": ["furry"]}))
    foreign = {name: [["la", "soupe", "."]] for name in corpus.categories}
    with pytest.raises(CatGANError, match="does not know 67%"):
        evaluate(model, Corpus("french", foreign, foreign, foreign))
    other = toy.corpus({"Positive": ["good"], "Negative": ["bad"]})
    assert "not the text" in evaluate(model, other, samples=10).warnings[0]


def test_stored_results_merge_and_lapse_with_the_weights(model, corpus, sweep, trained, tmp_path):
    checkpoint = Checkpoint.open(shutil.copytree(model.checkpoint.folder, tmp_path / "m"))
    sweep.store(checkpoint)
    assert stored(checkpoint) == [sweep]
    evaluate(model, corpus, [0.7], samples=200, seed=2).store(checkpoint)
    evaluate(model, corpus, [0.9], samples=20).store(checkpoint)
    assert [result.temperature for result in widest(checkpoint).sweep] == [0.5, 0.7, 1.0, 1.5]
    shutil.copy(trained("catgan").folder / "weights.safetensors", checkpoint.folder)
    assert widest(Checkpoint.open(checkpoint.folder)) is None


def shifted(evaluation, by):
    results = [
        replace(
            result,
            figures=result.figures | {"bleu4": result.figures["bleu4"] + by},
            intervals=result.intervals | {"bleu4": tuple(np.add(result.intervals["bleu4"], by))},
        )
        for result in evaluation.sweep
    ]
    return replace(evaluation, sweep=results)


def test_the_sentence_tells_a_lead_from_noise(sweep):
    def said(other):
        return finding({"A": sweep, "B": other}, "bleu4", "nll_div", None)

    assert "B is ahead of A" in said(shifted(sweep, 0.3))
    assert "A is ahead of B" in said(shifted(sweep, -0.3))
    assert "within the noise" in said(shifted(sweep, 0.001))
    assert "cannot be compared" in said(
        replace(sweep, conditions=replace(sweep.conditions, samples=9))
    )


def test_the_table_has_every_figure_with_its_conditions(sweep):
    rows = tidy({"A": sweep}, "negative").set_index(["model", "metric", "temperature"])
    row = rows.loc["A", "bleu4", 0.5]
    assert row["value"] == sweep.sweep[0].categories["negative"].figures["bleu4"]
    assert (row["samples"], row["references"], row["seed"]) == (200, 40, 2)
    assert "real text" in rows.index


def test_a_saved_system_does_not_change_the_real_text_row(model, corpus, sweep):
    yours = evaluate(model, corpus, samples=40, seed=5)
    yours = replace(yours, real=replace(yours.real, read=40))

    def real_rows(evaluations):
        return tidy(evaluations, None).query("model == 'real text'").reset_index(drop=True)

    assert real_rows({"toy/Mine (yours)": yours, "toy/mle": sweep}).equals(
        real_rows({"toy/mle": sweep})
    )
