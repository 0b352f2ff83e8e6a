"""The page says nothing about categories for a `catgan-lm` that has only one."""

import re
from dataclasses import replace
from functools import partial

import pytest

import catgan
from catgan.models.catalogue import Catalogue
from catgan.training.run import train
from catgan.ui.tabs import compare, generate, temperature
from catgan.ui.views import verdict
from tests.pretrained.test_cooperative import evolving, run

OURS, CONTROL = "toy/catgan-lm", "toy/mle-lm"


@pytest.fixture(scope="module")
def corpus(corpus):
    splits = {name: getattr(corpus, name) for name in ("train", "valid", "test")}
    return replace(corpus, **{name: {"news": split["positive"]} for name, split in splits.items()})


@pytest.fixture(scope="module")
def root(corpus, changes, tmp_path_factory):
    root = tmp_path_factory.mktemp("one-category")
    options = {"changes": changes, "progress": False, "device": "cpu"}
    control = train(corpus, root / CONTROL, "mle", "pretrained", **options)
    run(corpus, root / OURS, control, evolving(iterations=1))
    measure = partial(catgan.evaluate, data=corpus, samples=10, save=True)
    measure(root / CONTROL, temperatures=[0.5, 1])
    measure(root / OURS, temperatures=[0.5, 1], drafts=1)
    measure(root / OURS)
    return root


def test_drafts_are_turned_down_only_for_how_real_they_look(root):
    html = generate.view(Catalogue(root=root), OURS, 5, 1.5, 0, "", "", 4)
    reasons = re.findall("<small>([^<:]*): [0-9]+% real</small>", html)
    assert len(reasons) == 15
    assert "Less like real text" in reasons
    assert not re.search("Less clearly|% news|[✓✗]|classifier", html)
    assert not re.search("[✓✗]", temperature.samples_view(Catalogue(root=root), OURS, 1.0, 0))


def test_compare_has_three_steps_even_if_a_classifier_was_measured(root, corpus):
    html = verdict.summary(Catalogue(root=root), "toy")
    assert re.findall('scope="row">([^<]*)', html) == [
        "MLE (control, pretrained), first draft",
        "CatGAN (pretrained), first draft",
        "CatGAN (pretrained), best of 4 by a discriminator",
        "Real text",
    ]
    assert "With one draft, it " in html
    curves, *_ = compare.plots_view(Catalogue(root=root), [OURS], "", "bleu4", "distinct4")
    assert not re.search("classifier|category|not measured alike", html + curves)
    catgan.evaluate(root / CONTROL, corpus, samples=10, save=True, classifier_of=root / OURS)
    assert verdict.summary(Catalogue(root=root), "toy") == html
