"""The method `rewrite` on a tiny T5, on the page, and as it is shipped."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from gradio_client import Client
from playwright.sync_api import expect

import catgan
from catgan.errors import CatGANError
from catgan.evaluation.transfer import results
from catgan.methods.transfer.rewrite import Restoring
from catgan.models.catalogue import Catalogue, find
from catgan.models.pretrained.seq2seq import Seq2Seq
from catgan.storage.checkpoint import Checkpoint
from catgan.training.run import train
from catgan.ui import rewriting
from catgan.ui.page import build, start
from catgan.ui.tabs import transfer
from tests import tiny_base, toy
from tests.pretrained.conftest import interrupted
from tests.stand_in_hub import Repo
from tests.ui.conftest import browser  # noqa: F401 - a fixture

SETTINGS = {
    "adapter.layers": 1,
    "max_steps": 120,
    "restoring.epochs": 9,
    "restoring.rate": 0.02,
    "restoring.checks": 1,
    "restoring.bfloat16": False,
    "check_samples": 4,
    "check_pairs": 8,
}


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return tiny_base.write_t5(tmp_path_factory.mktemp("bases") / "tiny-t5")


def trained_on(corpus, folder, t5, **changes):
    changes = SETTINGS | {"base": str(t5)} | changes
    return train(corpus, folder, "rewrite", changes=changes, progress=False, device="cpu")


@pytest.fixture(scope="module")
def rewriter(corpus, t5, tmp_path_factory):
    return trained_on(corpus, tmp_path_factory.mktemp("rewrite"), t5)


@pytest.fixture(scope="module")
def root(rewriter, trained, tmp_path_factory):
    root = tmp_path_factory.mktemp("shipped")
    for checkpoint in (rewriter, trained("mle"), trained("edit")):
        checkpoint.copy(root / "toy" / checkpoint.manifest.name)
    return root


def test_it_learns_to_flip_from_unpaired_text(rewriter, corpus):
    figures = catgan.evaluate(rewriter.folder, corpus).figures
    assert figures["accuracy"] >= 90
    assert figures["words_kept"] >= 65


def test_styles_that_the_base_cannot_name_get_a_fitted_verdict(corpus, t5, tmp_path):
    def crossed(split):
        return dict(zip(split, reversed(split.values()), strict=True))

    renamed = replace(corpus, train=crossed(corpus.train), valid=crossed(corpus.valid))
    model = catgan.load(trained_on(renamed, tmp_path, t5, max_steps=1).folder, "cpu")
    assert [model.detect(f"The soup was {word}.") for word in ("good", "bad")] == [0, 1]


def test_an_interrupted_run_resumes_to_the_same_weights(corpus, t5, tmp_path):
    short = {"max_steps": 6, "restoring.checks": 2, "check_samples": 2}
    whole = trained_on(corpus, tmp_path / "whole", t5, **short)
    with interrupted(Restoring, 5):
        trained_on(corpus, tmp_path / "cut", t5, **short)
    assert trained_on(corpus, tmp_path / "cut", t5, **short).weights_digest == whole.weights_digest


def test_further_text_must_have_the_same_styles(corpus, t5, tmp_path):
    other = toy.write(toy.corpus({"sad": ["bad"], "glad": ["good"]}), tmp_path / "other")
    with pytest.raises(CatGANError, match="must have the styles negative and positive"):
        trained_on(corpus, tmp_path / "run", t5, also=str(other))


def test_a_base_of_another_kind_is_refused(corpus, base, tmp_path):
    with pytest.raises(CatGANError, match="as a T5 model"):
        trained_on(corpus, tmp_path, base)


@pytest.fixture
def held(monkeypatch):
    """The adapter waits for `going` before it writes. `asked` has what it was given, in order."""
    going, write = threading.Event(), Seq2Seq.write
    going.asked, going.begun = [], threading.Semaphore(0)

    def waiting(network, prompts, beams):
        if "first try" not in prompts[0] and not going.is_set():
            going.begun.release()
            assert going.wait(60)
        going.asked += prompts
        return write(network, prompts, beams)

    monkeypatch.setattr(Seq2Seq, "write", waiting)
    yield going
    going.set()


def test_the_small_models_do_not_wait_and_the_newest_text_wins(browser, root, held):  # noqa: F811
    served, tab = build(Catalogue(root=root)), browser.new_page()
    try:
        address = start(served, "127.0.0.1")
        tab.goto(f"{address}?tab=transfer&text=The+soup+was+bad.")
        ours, edit = (tab.locator("#rewrites .card").nth(place) for place in (0, 1))
        expect(ours).to_contain_text("Writing…")
        expect(edit).to_contain_text("✓ now positive")
        tab.get_by_label("Your text").fill("Our cake is so great.")
        expect(edit).to_contain_text("✓ now negative")
        held.set()
        expect(ours).to_contain_text("✓ now negative")
        expect(ours).to_contain_text("Our cake is so")
        expect(tab.locator(".direction")).to_contain_text("reads as positive")
        tab.get_by_label("Your text").fill("Bad soup. " * 6)
        expect(ours).to_contain_text("at most 5 sentences")
        expect(edit.locator("ins")).to_have_count(6)
        client = Client(address, verbose=False, analytics_enabled=False)
        found = client.predict("toy/rewrite", "The view is dull.", "positive", api_name="/transfer")
        assert found == catgan.load(root / "toy/rewrite").transfer("The view is dull.", "positive")
    finally:
        tab.close()
        served.close()


def test_a_long_text_takes_turns_with_a_short_one(rewriter, held, monkeypatch):
    model, queued = rewriting.in_turns(catgan.load(rewriter.folder, "cpu")), threading.Semaphore(0)
    submit = rewriting._TURNS.submit
    monkeypatch.setattr(rewriting._TURNS, "submit", lambda w: (submit(w), queued.release())[0])
    with ThreadPoolExecutor(2) as pool:
        for text in ("The soup was bad.\nThe room was bad.", "The cake was bad."):
            pool.submit(model.transfer, text, "positive", "negative")
            assert queued.acquire(timeout=60)
        held.set()
    typed = [f"The {noun} was bad." for noun in ("soup", "cake", "room")]
    assert (
        list(dict.fromkeys(one for asked in held.asked for one in typed if one in asked)) == typed
    )


def test_a_failure_ends_the_wait_and_a_full_queue_is_refused(root, monkeypatch):
    catalogue, text = Catalogue(root=root), "The soup was bad."
    assert rewriting.rewritten(catalogue, "toy/rewrite", text, "positive")[0]["text"] != text
    view = partial(rewriting.Rewriting, catalogue, ["toy/rewrite"], text, "positive")
    assert "now positive" in view().begin().result()
    monkeypatch.setattr(Seq2Seq, "write", lambda *_: 1 / 0)
    shown = view().begin().result()
    assert "failed on your text" in shown
    assert "Writing…" not in shown
    monkeypatch.setattr(rewriting, "_PLACES", threading.Semaphore(0))
    with pytest.raises(CatGANError, match="Too many people"):
        rewriting.rewritten(catalogue, "toy/rewrite", text, "positive")


@pytest.fixture
def on_the_hub(root, t5, hub, tmp_path):
    hub.repos["model", "some/t5"] = Repo(files={p.name: p.read_bytes() for p in t5.iterdir()})
    folder = shutil.copytree(root, tmp_path / "shipped") / "toy" / "rewrite"
    manifest = Checkpoint.open(folder).manifest
    training = manifest.training | {"base": manifest.training["base"] | {"name": "some/t5"}}
    replace(manifest, training=training).save(folder)
    return Catalogue(root=tmp_path / "shipped")


def test_the_base_is_fetched_on_first_use_and_only_if_allowed(on_the_hub, monkeypatch):
    catalogue, base, frames = on_the_hub, on_the_hub.bases("transfer")["toy/rewrite"], []
    catalogue.preload(fetch=False)().join()
    shown = transfer.view(catalogue, "toy", "The soup was bad.", None)
    assert "need some/t5" in shown
    assert shown.count("✓ now positive") == 1
    catalogue.preload()().join()
    assert not base.folder()

    class Watched(dict):
        def __setitem__(self, key, value):
            frames.append(value)
            super().__setitem__(key, value)

    monkeypatch.setattr(catalogue.preloader, "downloads", Watched())
    assert transfer.view(catalogue, "toy", "The soup was bad.", None).count("✓ now positive") == 2
    assert frames[-1] == ((base.folder() / "model.safetensors").stat().st_size,) * 2


def test_a_failed_download_leaves_the_small_models_and_says_why(on_the_hub, hub):
    hub.faults["/"] = 403
    on_the_hub.preload()().join()
    for _ in range(2):
        shown = transfer.view(on_the_hub, "toy", "The soup was bad.", None)
        assert "Could not download the base model some/t5" in shown
        assert shown.count("✓ now positive") == 1


def test_the_shipped_model_beats_edit_outside_its_domain():
    ours, edit = (
        next(e for e in results.stored(find(name)) if e.conditions.corpus.startswith("film"))
        for name in ("yelp/rewrite", "yelp/edit")
    )
    assert ours.conditions == edit.conditions
    assert ours.intervals["accuracy"][0] > edit.intervals["accuracy"][1]


def test_the_shipped_model_flips_typed_sentences(pretrained, monkeypatch):
    monkeypatch.delenv("CATGAN_BASES")
    model = pretrained(lambda: catgan.load("yelp/rewrite", "cpu"))
    lines = Path(__file__).with_name("typed-sentences.tsv").read_text(encoding="utf-8").splitlines()
    styles, texts = zip(*(line.split("\t")[1:] for line in lines[1:13:2]), strict=True)
    assert [model.categories[model.detect(text)] for text in texts] == list(styles)
    found = model.transfer("There were cockroaches in the bathroom 🤢", "positive")
    assert found[0]["text"] == "There were no cockroaches in the bathroom 🤢"
