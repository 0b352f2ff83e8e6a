"""A pretrained model on the page, in a browser and through the API."""

import json
import shutil
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest
from gradio_client import Client
from playwright.sync_api import expect

from catgan.models.catalogue import Catalogue
from catgan.models.decoding.subword_batch import SubwordBatch
from catgan.serving.service import Service
from catgan.ui.page import build, start
from tests.ui.browsing import choose, open_tab, slider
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
    choose(page, "Model", "MLE (control)")
    expect(slider(page, "Temperature")).to_have_value("0.7")
    expect(page.locator("#samples")).not_to_contain_text("With min-p")


@pytest.mark.parametrize(("outdone", "best"), [([], "catgan-lm"), (["catgan-lm"], "mle-lm")])
def test_it_never_opens_on_a_model_that_its_control_outdoes(adapter, tmp_path, outdone, best):
    for name in ("mle-lm", "catgan-lm"):
        adapter.copy(tmp_path / "toy" / name)
    (tmp_path / "toy" / "about.json").write_text(json.dumps({"title": "Toy", "outdone": outdone}))
    assert Catalogue(root=tmp_path).best_first() == f"toy/{best}"


def test_words_appear_as_written_and_a_newer_value_cancels_them(page, model, held, address):  # noqa: F811
    shown = page.locator("#samples .sentence")
    expect(shown).to_have_text(texts(model, 5, 0.9))
    expected = texts(model, 5, 1.5)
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
