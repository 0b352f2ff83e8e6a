"""The files that `deploy` writes, served as ZeroGPU would serve them, against a stand-in Hub."""

import json
import re
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from gradio_client import Client
from playwright.sync_api import expect

from catgan.study.mirror import HubMirror
from catgan.study.registry import Registry
from catgan.study.store import Store
from tests import raters
from tests.ui.browsing import open_tab
from tests.ui.page_process import served

DATASET = "me/cats-ratings"
SPACE = {"SPACE_ID": "me/cats", "SYSTEM": "spaces", "SPACES_ZERO_GPU": "true"}
# The mirror's pauses are shortened, and nothing else is changed.
APP = """
import runpy, catgan.paths, catgan.study.mirror as mirror
assert catgan.paths.PACKAGE.parent.name == "dry"
mirror.HubMirror.__init__.__defaults__ = (None, 0.3)
runpy.run_path("app.py", run_name="__main__")
"""
NO_STORAGE = """
for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, {
  get() { throw new DOMException("Access is denied for this document.", "SecurityError"); },
});
"""


@contextmanager
def framing(address):
    """A page of another origin, with `address` in a frame."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe src="{address}" width=1200 height=700></iframe>'.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


@pytest.fixture
def context(browser):
    context = browser.new_context()
    context.add_init_script(NO_STORAGE)
    context.route(re.compile(r"^https?://(?!127\.0\.0\.1:|localhost:)"), lambda r: r.abort())
    yield context
    context.close()


def rate(form, key, then):
    form.locator(".rate-score").nth(key - 1).press("Enter")
    expect(form.locator(".rate")).to_contain_text(then)


def test_a_space_in_a_frame_outlasts_a_bad_hub_and_a_wiped_disk(run, hub, home, tmp_path, context):
    run("deploy", "me/cats", "--hardware", "zerogpu", "--dry-run", tmp_path / "dry")
    study, store = raters.short_rounds(raters.study()), Store(home)
    Registry(store).add(study)
    HubMirror(store, DATASET).publish(study.id)
    hub.delays["/"] = 0.15

    def space(disk):
        variables = SPACE | {"CATGAN_MIRROR": DATASET, "CATGAN_HOME": str(tmp_path / disk)}
        return served([sys.executable, "-c", APP], tmp_path / "dry", **variables)

    with (
        space("first") as (process, client),
        framing(f"{client.base_url}?rating={study.id}") as outer,
    ):
        api = Client(str(client.base_url), verbose=False, analytics_enabled=False)
        assert len(api.predict("yelp/catgan", "positive", 2, 1, 0, api_name="/sample")) == 2
        assert client.post("/gradio_api/upload", files={"files": b"x"}).status_code == 403
        page, refused = context.new_page(), []
        page.on("response", lambda reply: reply.status == 503 and refused.append(reply.url))
        page.goto(outer)
        frame = page.frames[1]
        expect(frame.locator("#samples .sentence").first).to_be_visible()
        expect(frame.get_by_role("tab", name="Your text")).to_have_count(0)
        open_tab(frame, "Compare")
        expect(frame.locator("#verdict table").first).to_be_visible()
        open_tab(frame, "Rate")
        frame.get_by_role("button", name="Start rating").click()
        assert not refused
        rate(frame, 4, "2 of 3")
        hub.faults["commit"], hub.retry_after = 429, 1
        rate(frame, 4, "3 of 3")
        rate(frame, 4, "the code will appear here")
        expect(frame.locator(".rate-warning")).to_contain_text("cannot be reached")
        hub.faults.clear()
        code = frame.locator(".rate-code").inner_text()
        link = frame.get_by_role("link", name="Open the form alone").get_attribute("href")
        page.set_viewport_size({"width": 390, "height": 720})
        page.goto(link)
        hub.faults["tree"] = 503  # From now on, only the last flush can reach the mirror.
        page.get_by_role("button", name="Rate another round").click()
        rate(page, 2, "2 of 3")
        sentence = page.locator(".rate-text").inner_text()
        for _ in range(3):  # As when `make` passes on a signal that its whole group was sent.
            process.terminate()
            time.sleep(0.02)
        assert process.wait() == 0
    dataset = hub.repos["dataset", DATASET].files
    files = [content for name, content in dataset.items() if name != "README.md"]
    stored = {r["id"]: r["body"] for file in files for r in json.loads(file)["records"]}
    assert [body["scores"] for body in stored.values() if "scores" in body] == [[4], [4], [4], [2]]

    with space("second") as (_, client):
        page.goto(re.sub(r":\d+", f":{client.base_url.port}", link, count=1))
        expect(page.locator(".rate-status")).to_contain_text("Please wait")
        hub.faults.clear()
        expect(page.locator(".rate-text")).to_have_text(sentence)
        expect(page.locator(".rate-code")).to_have_text(code)
