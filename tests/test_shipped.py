"""The shipped models against their floors, and their stored figures against fresh samples."""

import json

import numpy as np
import pytest

import catgan
from catgan import paths
from catgan.evaluation.papers.claims import UNTESTED, findings
from catgan.evaluation.papers.results import SHIPPED, shipped
from catgan.evaluation.results import widest
from catgan.evaluation.transfer.results import fullest
from catgan.experiments.papers import named
from catgan.metrics.curves import quality_at
from catgan.models.catalogue import find

FLOORS = {"yelp": 0.62, "amazon": 0.53, "clinc": 0.41, "news": 0, "mr": 0}
NAMES = [f"{corpus}/{method}" for corpus in FLOORS for method in ("mle", "catgan")]
NAMES += [f"{corpus}/fluent" for corpus in ("yelp", "amazon", "news")]
RIVALS = [f"{c}/{method}" for c in ("yelp", "mr", "amazon") for method in ("sentigan", "csgan")]
RIVALS += [f"news/{method}" for method in ("seqgan", "rankgan", "leakgan", "relgan")]


@pytest.mark.parametrize("corpus", FLOORS)
def test_quality_at_equal_diversity(corpus):
    mle, gan = (
        quality_at(widest(find(f"{corpus}/{method}")).curve("distinct4", "bleu4"), 0.8).value
        for method in ("mle", "catgan")
    )
    assert min(mle, gan) >= FLOORS[corpus]
    assert gan >= mle - 0.02


@pytest.mark.parametrize("name", NAMES)
def test_floors_at_temperature_one(name):
    figures = widest(find(name)).nearest(1.0).figures
    assert 0.85 <= figures["length_ratio"] <= 1.15
    assert figures["unique"] >= 0.9
    assert figures["copied"] <= 0.15
    if not name.startswith("news"):
        assert figures["accuracy"] >= (0.65 if name.startswith("mr") else 0.9)


@pytest.mark.parametrize("name", NAMES + RIVALS)
def test_the_stored_examples_are_this_models_samples(name):
    examples = widest(find(name)).nearest(0.7).examples
    samples = catgan.load(name, "cpu").sample(n=4, temperature=0.7, seed=0)
    stored = [text for texts in examples.values() for text in texts]
    # Another processor's rounding may, rarely, tip one word.
    assert np.mean([s["text"] == text for s, text in zip(samples, stored, strict=True)]) >= 0.75


def test_movie_reviews_reach_the_papers_figures():
    goals = {"bleu2": 0.589, "bleu3": 0.335, "bleu4": 0.194, "nll_div_paper": 0.535}
    assert any(
        result.figures["copied"] <= 0.1 and all(result.figures[k] >= v for k, v in goals.items())
        for result in widest(find("mr/catgan")).sweep
    )


def test_yelp_was_evolved():
    assert find("yelp/catgan").manifest.training["phases"]["evolution"]["kept_step"] >= 500


def test_the_checkpoints_stay_small():
    sizes = [path.stat().st_size for path in paths.CHECKPOINTS.rglob("*") if path.is_file()]
    assert max(sizes) < 10e6
    assert sum(sizes) < 160e6


@pytest.mark.parametrize(
    ("name", "accuracy", "bleu", "perplexity"),
    [
        ("yelp/edit", 90, 55, 310),
        ("yelp/cross-aligned", 70, 17, np.inf),
        ("yelp/controlled", 75, 17, np.inf),
    ],
)
def test_transfer_floors(name, accuracy, bleu, perplexity):
    figures = fullest(find(name)).figures
    assert figures["accuracy"] >= accuracy
    assert figures["bleu"] >= bleu
    assert figures["perplexity"] <= perplexity


@pytest.mark.parametrize("corpus", ["yelp", "amazon", "news"])
def test_a_stored_comparison_is_of_the_shipped_weights(corpus):
    stored = json.loads((paths.ASSETS / "results" / f"duel-{corpus}.json").read_text())
    for name in (f"{corpus}/catgan", f"{corpus}/mle"):
        assert stored["models"][name]["weights"] == find(name).weights_digest


def test_yelps_catgan_beats_its_control_at_equal_diversity():
    ours, theirs = (
        widest(find(f"yelp/{m}")).curve("distinct4", "bleu4") for m in ("catgan", "mle")
    )
    for level in (0.8, 0.7):
        assert quality_at(ours, level).value > quality_at(theirs, level).value + 0.02


@pytest.mark.parametrize("name", [name for name in RIVALS if not name.startswith("yelp")])
def test_a_shipped_rival_is_its_experiments_run_and_about_catgans_size(name):
    corpus, method = name.split("/")
    runs = {trial.method: trial.after for trial in shipped()[corpus].trials if trial.seed == 0}
    assert runs[method].weights == find(name).weights_digest
    assert runs[method].parameters == pytest.approx(runs["catgan"].parameters, rel=0.2)


@pytest.mark.parametrize(
    ("name", "case", "rivals"),
    [
        ("decipherment", "20%", ["No transfer", "Unigram matching"]),
        ("decipherment", "60%", ["No transfer", "Unigram matching"]),
        ("word-order", "word order", ["No transfer"]),
    ],
)
def test_cross_alignment_beats_the_papers_rules_on_the_puzzles(name, case, rivals):
    ours, *theirs = (
        np.mean([run.figures["recovered"] for run in shipped()[name].measured(s, case).values()])
        for s in ("Cross-aligned", *rivals)
    )
    assert ours > max(theirs)


@pytest.mark.parametrize(
    ("corpus", "name", "case"),
    [("yelp-cipher-60", "decipherment", "60%"), ("yelp-shuffled", "word-order", "word order")],
)
def test_a_playgrounds_model_is_its_experiments_first_run(corpus, name, case):
    run = shipped()[name].measured("Cross-aligned", case)[0]
    assert run.weights == find(f"{corpus}/cross-aligned").weights_digest


@pytest.mark.parametrize("name", shipped())
def test_shipped_results_fill_their_grid_and_have_their_logs(name):
    results, (grid,) = shipped()[name], named([name])
    for arm in grid.arms:
        assert list(results.measured(arm.system, arm.case)) == list(range(arm.shipped_seeds))
    for trial in results.trials:
        for run in filter(None, (trial.before, trial.after)):
            assert not run.weights or (SHIPPED / "logs" / f"{run.folder}.jsonl").stat().st_size
    assert UNTESTED not in [finding.verdict for finding in findings(results)]
