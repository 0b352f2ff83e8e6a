"""The shipped weights against their floors, their stored figures and their recorded commands."""

import shlex
from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pytest

import catgan
from catgan import paths
from catgan.data.corpus import TransferTest
from catgan.evaluation.measure import judge_terms, samples_of, surprise_terms
from catgan.evaluation.results import widest
from catgan.evaluation.transfer.results import fullest
from catgan.evaluation.transfer.scoring import evaluate
from catgan.methods.registry import METHODS
from catgan.metrics.figures import overall
from catgan.models.catalogue import Catalogue
from catgan.models.text_generator import SamplingOptions
from catgan.settings import flatten, override, parse
from catgan.storage.finding import find, scan
from catgan.ui.tabs import generate

CORPORA = ("yelp", "amazon", "clinc", "news", "mr")
NAMES = [f"{corpus}/{method}" for corpus in CORPORA for method in ("mle", "catgan")]
NAMES += [f"{corpus}/fluent" for corpus in ("yelp", "amazon", "news")] + ["yelp/catgan-cnn"]
RIVALS = [f"{c}/{method}" for c in ("yelp", "mr", "amazon") for method in ("sentigan", "csgan")]
RIVALS += [f"news/{method}" for method in ("seqgan", "rankgan", "leakgan", "relgan")]


@pytest.mark.parametrize("name", NAMES)
def test_fresh_samples_reach_the_floors_and_bear_out_the_stored_figures(name):
    model = catgan.load(name, "cpu")
    drawn = samples_of(model, 300 // len(model.categories), SamplingOptions(1.0, seed=1))
    terms = judge_terms(model.checkpoint.judge, drawn.sentences) | surprise_terms(drawn, 1)
    fresh, stored = overall(terms, drawn.sentences, 200, 0), widest(model.checkpoint).nearest(1.0)
    assert fresh["unique"].high >= 0.9
    assert fresh["copied"].low <= 0.15
    if "accuracy" in fresh:
        assert fresh["accuracy"].high >= (0.65 if name.startswith("mr") else 0.9)
    for key in {"nll_div", "copied", "accuracy"} & set(fresh):
        width = max(fresh[key].high - fresh[key].low, 0.02)
        assert stored.figures[key] == pytest.approx(fresh[key].value, abs=width), key


@pytest.mark.parametrize("method", ["edit", "cross-aligned", "controlled", "aligned", "vae"])
def test_fresh_rewrites_bear_out_the_stored_figures(method):
    """On a generator's samples, since the test's sentences are not in the repository."""
    writer, model = (catgan.load(f"yelp/{name}", "cpu") for name in ("mle", method))
    sources = {c: [s["tokens"] for s in writer.sample(c, 60, 1.0, 0)] for c in writer.categories}
    fresh = evaluate(model, TransferTest("samples", "test", sources, [], {})).figures
    stored = fullest(model.checkpoint).figures
    assert fresh["judge_accuracy"] == pytest.approx(stored["judge_accuracy"], abs=18)
    assert fresh["words_kept"] == pytest.approx(stored["words_kept"], abs=10)


@pytest.mark.parametrize("name", scan(paths.CHECKPOINTS))
def test_a_name_and_a_recorded_command_say_how_the_model_was_made(name):
    manifest = find(name).manifest
    pairs = list(pairwise(shlex.split(manifest.command)))
    flags, origin = dict(pairs), manifest.training["from"]
    plain = name.removesuffix("-lm").removesuffix("-cnn").replace("-lesson/", "/")
    assert plain == f"{manifest.corpus}/{flags['--method']}"
    assert (flags["--method"], flags["--seed"]) == (manifest.method, str(manifest.seed))
    preset = METHODS[manifest.method].presets[flags["--preset"]]
    changes = dict(value.split("=", 1) for flag, value in pairs if flag == "--set")
    asked, made = (
        flatten(asdict(s))
        for s in (override(preset, changes), parse(type(preset), manifest.settings))
    )
    inherited = ("vocabulary", "generator.", "autoencoder.", "adapter.", "base") if origin else ()
    assert {
        key for key in asked if asked[key] != made[key] and not key.startswith(inherited)
    } == set()
    assert flags.get("--from") == (origin and origin["model"])
    if origin and origin["model"].startswith("runs/"):
        assert f" --out {origin['model']} " in origin["command"]
    elif origin:
        assert find(origin["model"]).weights_digest == origin["weights"]


@pytest.mark.parametrize("name", NAMES + RIVALS)
def test_the_stored_examples_are_this_models_samples(name):
    examples = widest(find(name)).nearest(0.7).examples
    samples = catgan.load(name, "cpu").sample(n=4, temperature=0.7, seed=0)
    stored = [text for texts in examples.values() for text in texts]
    # Another processor's rounding may, rarely, tip one word.
    assert np.mean([s["text"] == text for s, text in zip(samples, stored, strict=True)]) >= 0.75


def test_generate_accepts_the_temperature_that_each_model_opens_on():
    catalogue = Catalogue(is_owners=False)
    for name in catalogue.names():
        temperature = catalogue.defaults(name).temperature
        assert generate.TEMPERATURE.check(temperature) == temperature


def test_the_checkpoints_stay_small():
    sizes = [path.stat().st_size for path in paths.CHECKPOINTS.rglob("*") if path.is_file()]
    assert max(sizes) < 10e6
    assert sum(sizes) < 175e6
