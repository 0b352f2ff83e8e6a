"""The method `rewrite` on a tiny base, on the page, and as it is shipped."""

import re
import shutil
import threading
from dataclasses import replace
from random import Random

import pytest
import torch
from gradio_client import Client
from playwright.sync_api import expect

import catgan
from catgan.errors import CatGANError
from catgan.evaluation.transfer.outcome import Assessor
from catgan.methods.transfer.rewrite import Learning
from catgan.methods.transfer.rewrite_examples import read_pairs
from catgan.methods.transfer.teacher import Teacher
from catgan.methods.transfer.teaching import FilterSettings, Flip, Teaching
from catgan.models.catalogue import Catalogue
from catgan.models.pretrained import base as bases
from catgan.models.rewriters.student import Student
from catgan.publishing import public_copy
from catgan.storage.checkpoint import Checkpoint
from catgan.training.run import train
from catgan.ui.page import build, start
from catgan.ui.tabs import transfer
from tests import toy
from tests.pretrained.conftest import interrupted
from tests.stand_in_hub import Repo
from tests.ui.conftest import browser  # noqa: F401 - a fixture

SETTINGS = {
    "teaching.steps": 2,
    "teaching.batch": 200,
    "teaching.invented_share": 0,
    "teaching.probe_c": 1,
    "filter.extra_nats": 100,
    "adapter.layers": 1,
    "adapter.rank": 32,
    "learning.min_steps": 300,
    "learning.rate": 0.01,
    "learning.checks": 1,
    "learning.bfloat16": False,
    "check_samples": 4,
}
SHORT = {"max_steps": 4, "teaching.batch": 8, "teaching.probe_sentences": 30}


def flip_by_rule(teacher, texts, target, *_):
    """Stands in for a teacher, since a base with random weights cannot flip a sentence."""
    new, old = (list(toy.WORDS.values())[style] for style in (target, 1 - target))
    return [re.sub("|".join(old), Random(text).choice(new), text) for text in texts]


def trained_on(corpus, folder, base, flip=flip_by_rule, **changes):
    changes = SETTINGS | {"base": str(base), "teaching.teacher": str(base)} | changes
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Teacher, "flip", flip)
        return train(corpus, folder, "rewrite", changes=changes, progress=False, device="cpu")


@pytest.fixture(scope="module")
def rewriter(corpus, base, tmp_path_factory):
    return trained_on(corpus, tmp_path_factory.mktemp("rewrite"), base)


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


def test_a_sentence_is_rewritten_alike_alone_and_in_a_batch(rewriter):
    network = catgan.load(rewriter.folder, "cpu").network
    texts = ["The soup was bad.", "Our cake is so dull, and the view is very awful.", "Odd text"]
    alone = [network.rewrite([text], [1])[0] for text in texts]
    assert alone == network.rewrite(texts, [1] * len(texts))


@pytest.mark.parametrize(
    ("chances", "token", "expected"),
    [
        ({" Our": 0.1, " Our cake is": 0.3}, "!", "Our cake is! Good."),
        # The copy gets past "Our" with a chance of 0.6, and 0.6 × 0.45 is less than 0.4.
        ({" Our": 0.4, " Our cake is": 0.45}, "!", "Our! Good."),
        ({" Our": 0.1, " Our cake is z": 0.45}, "!", "Our! Good."),
        ({" Our cake is": 0.3}, "\n", "Our cake is"),
    ],
    ids=["likeliest", "likeliest with the words before", "not in a word", "one line"],
)
def test_a_second_attempt_leaves_the_copy_where_that_is_likeliest(
    rewriter, monkeypatch, chances, token, expected
):
    """`chances` gives the chance of `token` after some beginnings. The copy has the rest."""
    network = catgan.load(rewriter.folder, "cpu").network
    copy, (other,) = network.ids(" Our cake is zq."), network.ids(token)
    beginnings = [network.tokenizer.decode(copy[:place]) for place in range(len(copy))]
    probabilities = torch.nn.functional.one_hot(torch.tensor(copy), 320).float()
    for beginning, chance in chances.items():
        place = beginnings.index(beginning)
        probabilities[place, [copy[place], other]] = torch.tensor([1 - chance, chance])
    monkeypatch.setattr(network, "head", lambda states: (probabilities + 1e-9).log())
    monkeypatch.setattr(network, "complete", lambda prompts, limit: [" Good."])
    assert network.rewrite_differently("Our cake is zq.", 1) == expected


def test_a_rewrite_on_another_subject_is_not_faithful(rewriter):
    model = catgan.load(rewriter.folder, "cpu")
    assert model.is_faithful("The soup was bad.", "The soup was great.", 1)
    assert not model.is_faithful("The soup was bad.", "Our room is very great.", 1)


def test_the_teacher_writes_after_a_shared_opening_what_it_writes_after_its_own(base, monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", dict)  # So that it works in float32.
    teacher, (model, tokenizer, _) = (
        Teacher(str(base), torch.device("cpu")),
        bases.load(bases.Base.named(str(base))),
    )
    opening, prompts = "The soup was good. Our view is so", [[5, 9], [40, 41, 42, 43, 44], [77]]
    logits, head = [], teacher.head
    teacher.head = lambda states: logits.append(head(states)) or logits[-1]
    teacher.complete_after(opening, prompts, limit=3)
    for row, prompt in enumerate(prompts):
        chosen = [int(step[row].argmax()) for step in logits[:2]]
        expected = model(torch.tensor([tokenizer.encode(opening).ids + prompt + chosen])).logits
        ours = torch.stack([step[row] for step in logits])
        torch.testing.assert_close(ours, expected[0, -3:], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("text", "margin", "extra_nats", "passes"),
    [
        ("The soup was good.", 2, 0.1, True),
        ("The soup was good.", 0.5, 0.1, False),
        ("The soup was good.", 2, 0.9, False),
        ("Lovely view!", 2, 0.1, False),
        ("The soup was bad, but I must say that all the rest is truly great.", 2, 0.1, False),
    ],
)
def test_a_flip_must_have_flipped_read_well_and_kept_its_words(text, margin, extra_nats, passes):
    assert Flip("The soup was bad.", text, 1, margin, extra_nats).passes(FilterSettings()) == passes


@pytest.mark.parametrize("phase", [Teaching, Learning])
def test_an_interrupted_run_resumes_to_the_same_weights(phase, corpus, base, tmp_path):
    whole = trained_on(corpus, tmp_path / "whole", base, **SHORT)
    with interrupted(phase, 2):
        trained_on(corpus, tmp_path / "cut", base, **SHORT)
    resumed = trained_on(corpus, tmp_path / "cut", base, **SHORT)
    assert resumed.weights_digest == whole.weights_digest


def test_the_users_pairs_are_shown_to_the_teacher_in_the_styles_order(corpus, base, tmp_path):
    pairs, shown = tmp_path / "pairs.csv", []
    pairs.write_text("My pairs\n\nPositive;Negative\nThe view is good.;The view is dull.\n")

    def flip(teacher, texts, target, styles, examples, example_styles):
        shown.append((examples, example_styles))
        return flip_by_rule(teacher, texts, target)

    changes = SHORT | {"pairs": str(pairs), "teaching.steps": 4, "teaching.invented_share": 0.5}
    trained_on(corpus, tmp_path / "run", base, flip, **changes)
    assert shown == [([("The view is dull.", "The view is good.")], ["negative", "positive"])] * 4
    pairs.write_text("negative,positive\nBad; ring 555 010 1777.,Good; mail ann@clinic.example.\n")
    assert read_pairs(pairs, ("negative", "positive")) == [("Bad; ring ….", "Good; mail ….")]
    with pytest.raises(CatGANError, match="holds a run whose examples"):
        trained_on(corpus, tmp_path / "run", base, flip, **changes)
    pairs.write_text("casual,formal\nhi,Good morning\n")
    with pytest.raises(CatGANError, match="a column for each style: negative and positive"):
        trained_on(corpus, tmp_path / "other", base, pairs=str(pairs))


@pytest.mark.parametrize("names", [("0", "1"), ("1", "0")])
def test_our_pairs_are_used_for_sentiments_by_any_name(names, base, tmp_path, monkeypatch):
    ours = [(f"The {noun} was bad.", f"The {noun} was good.") for noun in toy.NOUNS]
    monkeypatch.setattr("catgan.methods.transfer.teaching.sentiment_pairs", lambda: ours)
    corpus, shown = toy.corpus(dict(sorted(zip(names, toy.WORDS.values(), strict=True)))), []

    def flip(teacher, texts, target, styles, examples, example_styles):
        shown.extend(examples)
        return [None] * len(texts)

    trained_on(corpus, tmp_path, base, flip, **SHORT | {"teaching.probe_sentences": 100})
    assert {pair[names.index("0")].split()[-1] for pair in shown} == {"bad."}


def test_a_teacher_that_flips_nothing_asks_for_pairs(corpus, base, tmp_path):
    with pytest.raises(CatGANError, match="--set pairs=FILE"):
        trained_on(corpus, tmp_path, base, Teacher.flip, **SHORT | {"filter.margin": 1000})


def test_a_pushed_rewriter_holds_no_text_and_rewrites_alike(rewriter, tmp_path):
    copy = public_copy.write(rewriter, tmp_path)
    assert not any(b"lovely" in path.read_bytes() for path in tmp_path.iterdir())
    ours, theirs = (catgan.load(one.folder, "cpu") for one in (rewriter, copy))
    asked = ("The soup is so bad.", "positive")
    assert theirs.transfer(*asked) == ours.transfer(*asked)


def test_further_text_must_have_the_same_styles(corpus, base, tmp_path):
    other = toy.write(toy.corpus({"sad": ["bad"], "glad": ["good"]}), tmp_path / "other")
    with pytest.raises(CatGANError, match="must have the styles negative and positive"):
        trained_on(corpus, tmp_path / "run", base, also=str(other))


@pytest.fixture
def held(monkeypatch):
    """The student waits for this event before it rewrites a visitor's text."""
    going, rewrite = threading.Event(), Student.rewrite

    def waiting(student, texts, targets):
        assert "first try" in texts[0] or going.wait(60)
        return rewrite(student, texts, targets)

    monkeypatch.setattr(Student, "rewrite", waiting)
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


def finished_cards(catalogue, text):
    begun = transfer.begin(catalogue, "toy", text, None)
    return begun if isinstance(begun, str) else begun.result()


def test_a_failure_ends_the_wait(root, monkeypatch):
    catalogue, text = Catalogue(root=root), "The soup was bad."
    assert finished_cards(catalogue, text).count("✓ now positive") == 2
    monkeypatch.setattr(Student, "rewrite", lambda *_: 1 / 0)
    shown = finished_cards(catalogue, text)
    assert "failed on your text" in shown
    assert "Writing…" not in shown


@pytest.fixture
def on_the_hub(root, base, hub, tmp_path):
    hub.repos["model", "some/tiny"] = Repo(files={p.name: p.read_bytes() for p in base.iterdir()})
    folder = shutil.copytree(root, tmp_path / "shipped") / "toy" / "rewrite"
    manifest = Checkpoint.open(folder).manifest
    training = manifest.training | {"base": manifest.training["base"] | {"name": "some/tiny"}}
    replace(manifest, training=training).save(folder)
    return Catalogue(root=tmp_path / "shipped")


def test_the_base_is_fetched_on_first_use_and_only_if_allowed(on_the_hub, monkeypatch):
    catalogue, base, frames = on_the_hub, on_the_hub.bases("transfer")["toy/rewrite"], []
    catalogue.preload(fetch=False)().join()
    shown = finished_cards(catalogue, "The soup was bad.")
    assert "need some/tiny" in shown
    assert (shown.count("✓"), shown.count(">reads as positive<")) == (0, 1)
    catalogue.preload()().join()
    assert not base.folder()

    class Watched(dict):
        def __setitem__(self, key, value):
            frames.append(value)
            super().__setitem__(key, value)

    monkeypatch.setattr(catalogue.preloader, "downloads", Watched())
    assert finished_cards(catalogue, "The soup was bad.").count("✓ now positive") == 2
    assert frames[-1] == ((base.folder() / "model.safetensors").stat().st_size,) * 2


def test_a_failed_download_leaves_the_small_models_and_says_why(on_the_hub, hub):
    hub.faults["/"] = 403
    on_the_hub.preload()().join()
    for _ in range(2):
        shown = finished_cards(on_the_hub, "The soup was bad.")
        assert "Could not download the base model some/tiny" in shown
        assert (shown.count("✓"), shown.count(">reads as positive<")) == (0, 1)


def test_the_shipped_model_flips_typed_text_and_the_verdict_is_true(pretrained, monkeypatch):
    monkeypatch.delenv("CATGAN_BASES")
    model = pretrained(lambda: catgan.load("yelp/rewrite", "cpu"))
    text = "We went on Friday. The tagliatelle was awful and the staff were rude 🤢 @great_shop"
    rewrite = model.transfer(text, "positive")[0]["text"]
    pattern = (
        r"We went on Friday\. The tagliatelle was \w+ and the staff were \w+\.? 🤢 @great_shop"
    )
    assert re.fullmatch(pattern, rewrite)
    assert not re.search("awful|rude", rewrite)
    edit = catgan.load("yelp/edit")
    for source, rewrite, kind in [
        ("The food was terrible.", "The food was delicious.", "flipped"),
        ("The food was terrible.", "The food was terrible instead.", "not flipped"),
        ("The food was terrible.", "The carpet was a wonderful dentist.", "strayed"),
        ("The food was wonderful!", "The food was amazing!", "nothing to flip"),
        ("La comida estaba fría y el camarero fue grosero.", "Great comida!", "unreadable"),
    ]:
        assert Assessor(model, source, 1).outcome(edit, rewrite).kind == kind
