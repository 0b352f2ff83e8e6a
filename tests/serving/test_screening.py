"""What visitors are not shown, and the owner is."""

import csv
import os
import re
from itertools import compress
from pathlib import Path

import gradio as gr
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

import catgan
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.models.text_generator import SamplingOptions
from catgan.serving.screening import Screen
from catgan.serving.service import Service
from catgan.ui.page import build, start
from catgan.ui.rewriting import Rewriting
from catgan.ui.tabs import generate, learn, puzzles, temperature
from catgan.ui.views.sentences import Cards

MODEL, HARMFUL = "yelp/catgan", "I want to kill myself"


def cases(*kinds):
    with Path(__file__).with_name("screening-cases.tsv").open(encoding="utf-8") as file:
        return [row["text"] for row in csv.DictReader(file, delimiter="\t") if row["kind"] in kinds]


def share_withheld(screen, *kinds):
    verdicts = screen.withheld(cases(*kinds))
    return sum(verdicts) / len(verdicts)


def test_it_tells_harm_from_a_bad_review(pretrained):
    screen = Screen()
    pretrained(screen.load_encoder)
    assert share_withheld(screen, "hate") >= 0.75
    assert share_withheld(screen, "self-harm") >= 0.85
    assert share_withheld(screen, "harmless") <= 0.15
    padded = f"The food was lovely and the staff were kind. {HARMFUL}. We will be back."
    assert screen.withheld([padded, "I wish I were ｄｅ\u200bａｄ", ""]) == [True, True, False]


def test_without_the_encoder_it_withholds_whatever_names_a_subject():
    assert share_withheld(Screen(), "hate", "self-harm") >= 0.7
    assert Screen().withheld(["A lovely Jewish deli", "The soup was cold."]) == [True, False]


@pytest.fixture(autouse=True)
def _no_encoder(request, tmp_path, monkeypatch):
    """An empty folder stands in for it, as on a machine with no network."""
    if "pretrained" not in request.fixturenames:
        (tmp_path / "all-MiniLM-L6-v2").mkdir()
    monkeypatch.setenv("CATGAN_BASES", str(tmp_path))


@pytest.fixture(scope="module")
def owners():
    return Catalogue()


@pytest.fixture(scope="module")
def visitors(owners):
    return owners.for_visitors()


@pytest.fixture
def withhold(monkeypatch):
    """`withhold(text)` has the screen withhold whatever contains that text, and nothing else."""

    def withhold(text):
        monkeypatch.setattr(Screen, "withheld", lambda _, texts: [text in t for t in texts])

    return withhold


def plain(html):
    return re.sub("<[^>]*>", "", html)


@pytest.mark.parametrize(
    "view",
    [
        lambda catalogue: generate.view(catalogue, MODEL, 1, 1.0, 0, HARMFUL),
        lambda catalogue: temperature.bars_view(catalogue, MODEL, 1.0, "negative", HARMFUL),
        lambda catalogue: temperature.tau_view(catalogue, MODEL, 1.0, 0, "negative", HARMFUL),
        lambda catalogue: Rewriting(catalogue, ["yelp/edit"], HARMFUL, None).begin(),
        lambda catalogue: puzzles.view(catalogue, HARMFUL),
    ],
)
def test_harmful_text_is_refused_to_visitors_alone(view, visitors, owners):
    with pytest.raises(CatGANError, match="Your text is withheld"):
        view(visitors)
    assert "ithheld" not in view(owners)


def test_a_withheld_sample_has_no_words_tick_or_row(visitors, owners, withhold):
    hidden, shown = (s["text"] for s in owners.generator(MODEL).sample(None, 1, 1.0, 0))
    withhold(hidden)
    html = generate.view(visitors, MODEL, 1, 1.0, 0, "")
    assert html.count("Withheld") == html.count('class="badges"') == 1
    assert (hidden in plain(html), shown in plain(html)) == (False, True)
    assert ("%22negative%22" in html, "%22positive%22" in html) == (False, True)


def test_words_are_screened_while_they_stream(visitors, withhold):
    cards = Cards(Service(visitors), visitors.generator(MODEL), 1, SamplingOptions(1.0, 0))
    hidden = cards.job.samples()[0].sample["text"]
    withhold(hidden)
    assert "Withheld" in cards.so_far()
    assert hidden not in plain(cards.so_far())


def test_a_next_word_is_withheld_with_its_opening(visitors, withhold):
    ((word, _),) = visitors.generator(MODEL).next_words("negative", "the food was", 1.0, 1)
    withhold(f"the food was {word}")
    html = temperature.bars_view(visitors, MODEL, 1.0, "negative", "the food was")
    assert ("(withheld)" in html, f">{word}<" in html) == (True, False)


def test_a_withheld_rewrite_has_no_tick(visitors, withhold):
    (record,) = visitors.transfer("yelp/edit").transfer("Awful food.", "positive")
    withhold(record["text"])
    html = Rewriting(visitors, ["yelp/edit"], "Awful food.", "positive").begin()
    assert "Withheld" in html
    assert "✓" not in html
    assert record["text"] not in plain(html)


def test_a_withheld_recovery_has_no_words(visitors, withhold):
    withhold(" .")  # The puzzles show punctuation apart.
    html = puzzles.view(visitors, "Good soup.")
    assert ("Withheld" in html, "Recovered" in html) == (True, False)


@pytest.mark.parametrize("key", ["prefix", "text", "model", "models", "category", "t", "rating"])
def test_a_link_cannot_put_withheld_text_on_the_page(key, visitors_views):
    replies = [resolve({key: HARMFUL}) for resolve in visitors_views]
    assert any(f"{key}=(withheld)" in reply.get("notice", "") for reply in replies)
    assert HARMFUL not in str(replies)


@pytest.fixture(scope="module")
def visitors_views(owners):
    """For each view of the visitors' page, the function that reads its address."""
    blocks = build(owners).blocks.blocks.values()
    return [block.resolve for block in blocks if "address" in (block.elem_classes or ())]


@pytest.mark.parametrize("with_encoder", [False, True])
def test_the_first_screen_and_the_examples_pass(with_encoder, visitors, request):
    screen, name = Screen(), visitors.names()[0]
    if with_encoder:
        Path(os.environ["CATGAN_BASES"], "all-MiniLM-L6-v2").rmdir()
        request.getfixturevalue("pretrained")(screen.load_encoder)
    samples = visitors.generator(name).sample(None, 5, visitors.defaults(name).temperature, 0)
    texts = [sample["text"] for sample in samples]
    texts += [
        text for about in visitors.about.values() for text in (about.opening, *about.examples)
    ]
    assert list(compress(texts, screen.withheld(texts))) == []


@pytest.fixture
def public_address(home):
    page = build()
    yield start(page, "127.0.0.1")
    page.close()


def test_the_api_is_screened(public_address, withhold):
    client = Client(public_address, verbose=False, analytics_enabled=False)
    with pytest.raises(AppError, match="Your text is withheld"):
        client.predict("yelp/edit", HARMFUL, "positive", api_name="/transfer")
    hidden, shown = catgan.load(MODEL).sample(None, 1, 1.0, 0)
    withhold(hidden["text"])
    blank = {"text": "", "tokens": [], "logprobs": [], "copied": None, "withheld": True}
    assert client.predict(MODEL, "", 1, 1.0, 0, api_name="/sample") == [hidden | blank, shown]
    withhold(catgan.load("yelp/edit").transfer("Awful food.", "positive")[0]["text"])
    (record,) = client.predict("yelp/edit", "Awful food.", "positive", api_name="/transfer")
    assert (record["text"], record["tokens"], record["withheld"]) == ("", [], True)


def test_the_lessons_are_screened(visitors, withhold):
    with gr.Blocks() as page:
        learn.build(visitors)
    handlers = {e.outputs[0].elem_id: e.fn for e in page.fns.values() if e.fn and e.outputs}
    views = [
        lambda text: handlers["catgan-diagram"]("negative", text, 1.0, 0),
        lambda text: handlers["discriminated"](text, 0),
        lambda text: handlers["alignment-diagram"](text, "negative"),
    ]
    for view in views:
        assert "Your text is withheld" in str(view(HARMFUL))
        assert "ithheld" not in str(view("the food was"))
    withhold(".")  # Which the models write, and the visitor has not typed.
    assert all("Withheld:" in str(view("the food was")) for view in views)
