"""A pretrained model on the page, in a browser and through the API."""

import json
import shutil
import subprocess
import sys
import threading
import time
from html import unescape
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest
from gradio_client import Client
from playwright.sync_api import expect

from catgan.models.catalogue import Catalogue
from catgan.models.decoding.subword_batch import SubwordBatch
from catgan.models.decoding.truncation import Truncation
from catgan.models.text_generator import SamplingOptions
from catgan.serving.service import Service
from catgan.ui.page import build, start
from catgan.ui.tabs import generate
from tests.pretrained.test_cooperative import evolving, run
from tests.ui.browsing import choose, open_tab, slider, unfold_options
from tests.ui.conftest import browser, page  # noqa: F401 - fixtures


@pytest.fixture(scope="module")
def catalogue(adapter, trained, tmp_path_factory):
    root = tmp_path_factory.mktemp("shipped")
    for checkpoint in (adapter, trained("mle")):
        checkpoint.copy(root / "toy" / checkpoint.manifest.name)
    catalogue = Catalogue(root=root)
    catalogue.preload()().join()
    return catalogue


@pytest.fixture(scope="module")
def address(catalogue):
    served = build(catalogue)
    yield start(served, "127.0.0.1")
    served.close()


@pytest.fixture
def held(monkeypatch):
    """While `going` is clear, the writer stops before each batch's third subword."""
    held, step = SimpleNamespace(going=threading.Event(), batches=[]), SubwordBatch.step
    held.going.set()

    def waiting(batch):
        if batch._position == 2 and not held.going.is_set():
            held.batches.append(batch)
            assert held.going.wait(60)
        step(batch)

    monkeypatch.setattr(SubwordBatch, "step", waiting)
    yield held
    held.going.set()


def texts(model, n, temperature, min_p=0.05):
    return [one["text"] for one in model.sample(None, n, temperature, 0, min_p=min_p)]


def test_it_opens_on_the_pretrained_model_and_says_that_it_truncates(page, model):  # noqa: F811
    expect(page.locator("#samples .sentence")).to_have_text(texts(model, 5, 0.9))
    expect(page.locator("#samples")).to_contain_text("With min-p 0.05")
    page.locator("#samples .word").first.hover()
    expect(page.locator("#tip .chosen.name")).to_have_text(f"▸ {texts(model, 1, 0.9)[0][:3]}")
    open_tab(page, "Temperature")
    expect(page.locator("#tempered .sentence")).to_have_text(texts(model, 4, 0.7, min_p=0))
    expect(page.locator("#next-words .name").first).to_have_text(
        model.next_words("positive", "", 0.7, 1)[0][0]
    )
    open_tab(page, "Generate")
    unfold_options(page)
    choose(page, "Model", "MLE (control)")
    expect(slider(page, "Temperature")).to_have_value("0.7")
    expect(page.locator("#samples")).not_to_contain_text("With min-p")


@pytest.fixture(scope="module")
def with_catgan(catalogue, corpus, adapter, tmp_path_factory):
    """The catalogue's models, and a catgan-lm."""
    root = shutil.copytree(catalogue.root, tmp_path_factory.mktemp("drafting") / "shipped")
    run(corpus, root / "toy" / "catgan-lm", adapter, evolving(iterations=1))
    return Catalogue(root=root)


def test_it_opens_on_catgan_and_unfolds_the_drafts_that_lost(browser, with_catgan, held):  # noqa: F811
    with_catgan.preload()().join()
    served, tab = build(with_catgan), browser.new_page()
    model, cut = with_catgan.generator("toy/catgan-lm"), Truncation(min_p=0.05)
    try:
        address = start(served, "127.0.0.1")
        tab.goto(address)
        expect(tab.locator("#samples .drafts")).to_have_count(10)
        first = next(model.generate(None, 5, SamplingOptions(0.9, 0, truncation=cut)))
        expect(tab.locator("#samples .sentence").first).to_have_text(first.sample["text"])
        tab.get_by_text(f"{model.drafts - 1} turned down").first.click()
        lost = [draft for draft in first.drafts if not draft.chosen]
        expect(tab.locator(".drafts[open] .draft")).to_have_text([draft.text for draft in lost])
        expect(tab.locator(".drafts[open]")).to_contain_text(f"{lost[0].verdict.real:.0%} real")

        held.going.clear()  # Nothing can be written, and yet the opening view comes again.
        tab.reload()
        expect(tab.locator("#samples .drafts")).to_have_count(10)
        unfold_options(tab)
        expect(tab.get_by_label("Drafts")).to_have_value(str(model.drafts))
        tab.get_by_label("Drafts").fill("2")
        expect(tab.locator("#samples .badge", has_text="first draft")).to_have_count(10)
        held.going.set()
        expect(tab.get_by_text("1 turned down")).to_have_count(10)
        assert "drafts=2" in tab.url
        client = Client(address, verbose=False, analytics_enabled=False)
        records = client.predict(
            "toy/catgan-lm", "", 5, 0.9, 0, 0.05, 1, 0, 2, api_name="/sample_drafted"
        )
        expect(tab.locator("#samples .sentence")).to_have_text([r["text"] for r in records])
        choose(tab, "Model", "MLE (control)")
        expect(tab.locator("#samples")).to_contain_text("Written by MLE (control) at")
        expect(tab.get_by_label("Drafts")).to_be_hidden()
    finally:
        tab.close()
        served.close()


def test_a_draft_that_lost_is_screened(with_catgan, monkeypatch):
    model = with_catgan.generator("toy/catgan-lm")
    sentences = list(model.generate(None, 1, SamplingOptions(1.0, 0, drafts=2)))
    hidden, shown = (next(d.text for d in each.drafts if not d.chosen) for each in sentences)
    monkeypatch.setattr(Service, "withheld", lambda _, texts: [text == hidden for text in texts])
    html = unescape(generate.view(with_catgan, "toy/catgan-lm", 1, 1.0, 0, "", "", 2))
    assert (f'"draft">{hidden}<' in html, f'"draft">{shown}<' in html) == (False, True)
    assert "Withheld" in html


def test_words_appear_as_written_and_a_newer_value_cancels_them(page, model, held, address):  # noqa: F811
    shown = page.locator("#samples .sentence")
    expect(shown).to_have_text(texts(model, 5, 0.9))
    expected = texts(model, 5, 1.5)
    unfold_options(page)
    held.going.clear()
    slider(page, "Temperature").fill("0.3")
    expect(page.locator("#samples .writing .word:first-child")).to_have_count(10)
    client = Client(address, verbose=False, analytics_enabled=False)
    assert len(client.predict("toy/mle", "", 2, 1, 0, api_name="/sample")) == 4
    with (
        page.expect_response("**/queue/join*"),
        page.expect_request(
            lambda request: "queue/join" in request.url and '"data":[]' in request.post_data
        ),
    ):
        slider(page, "Temperature").fill("1.5")
    held.going.set()
    expect(shown).to_have_text(expected)
    expect(page.locator("#samples .writing")).to_have_count(0)
    assert held.batches[0]._position == 3


def test_the_api_gives_the_librarys_sentences(address, model):
    client = Client(address, verbose=False, analytics_enabled=False)
    records = client.predict("toy/mle-lm", "positive", 3, 0.8, 7, api_name="/sample")
    assert [one["text"] for one in records] == [
        s["text"] for s in model.sample("positive", 3, 0.8, 7)
    ]


@pytest.mark.parametrize("route", ["call", "run"])
def test_a_caller_who_disconnects_stops_the_work(route, address, catalogue, held):
    queue, cancelled = Service(catalogue).workers.pretrained, threading.Event()
    url, call = f"{address}gradio_api/{route}/sample", {"data": ["toy/mle-lm", "", 5, 1, 0]}

    def watch_job():
        while not held.batches:
            time.sleep(0.01)
        queue.waiting()[0].add_done_callback(lambda job: job.cancelled() and cancelled.set())

    held.going.clear()
    if route == "call":
        with httpx2.stream("GET", f"{url}/{httpx2.post(url, json=call).json()['event_id']}"):
            watch_job()
    else:
        connection = HTTPConnection(urlsplit(url).netloc)
        connection.request(
            "POST", urlsplit(url).path, json.dumps(call), {"Content-Type": "application/json"}
        )
        watch_job()
        connection.close()
    assert cancelled.wait(30)


def test_without_the_base_it_stays_on_a_small_model_and_says_why(browser, catalogue, tmp_path):  # noqa: F811
    root = shutil.copytree(catalogue.root, tmp_path / "shipped")
    manifest = root / "toy" / "mle-lm" / "model.json"
    base = catalogue.bases()["toy/mle-lm"].name
    manifest.write_text(manifest.read_text().replace(f'"name": "{base}"', '"name": "some/absent"'))
    served, tab = build(Catalogue(root=root)), browser.new_page()
    try:
        tab.goto(start(served, "127.0.0.1"))
        expect(tab.locator("#base")).to_contain_text("catgan fetch")
        expect(tab.locator("#samples .sentence")).to_have_count(10)
        unfold_options(tab)
        choose(tab, "Model", "MLE (control, pretrained)")
        expect(tab.locator("#samples")).to_contain_text("need some/absent")
    finally:
        tab.close()
        served.close()


def test_a_page_led_by_an_adapter_is_built_without_transformers(adapter):
    script = (
        "import sys; from catgan.models.catalogue import Catalogue;"
        "from catgan.storage.finding import find;"
        "from catgan.ui.page import build; catalogue = Catalogue([find(sys.argv[1])]);"
        "build(catalogue); catalogue.preload(); print(*{'transformers', 'peft'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, adapter.folder]).strip() == b""
