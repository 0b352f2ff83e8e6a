"""What the owner gets, and what a stranger gets through a proxy, a tunnel or the network."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

from catgan.models.catalogue import Catalogue
from catgan.ui.access import REFUSAL, OwnerKey
from catgan.ui.page import build, start
from tests.ui.browsing import field, open_tab

PRIVATE = "diary"


@pytest.fixture(scope="module")
def catalogue(trained, tmp_path_factory):
    """The shipped `toy/mle`, the named `named/catgan`, and two private models."""
    folder = tmp_path_factory.mktemp("access")
    trained("mle").copy(folder / "shipped/toy/mle")
    for corpus, method in [("named", "catgan"), (PRIVATE, "catgan"), (PRIVATE, "edit")]:
        trained(method).copy(target := folder / "home/models" / corpus / method)
        replace(trained(method).manifest, corpus=corpus).save(target)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CATGAN_HOME", str(folder / "home"))
        yield Catalogue([Catalogue().checkpoints["named/catgan"]], folder / "shipped")


@contextmanager
def serving(catalogue, **options):
    page = build(catalogue)
    try:
        with httpx2.Client(base_url=start(page, "127.0.0.1", **options), timeout=60) as client:
            yield page, client
    finally:
        page.close()


@pytest.fixture(scope="module")
def local(catalogue):
    with serving(catalogue) as served:
        yield served


def owners_cookie(page):
    return {"Cookie": f"{page.owners_key.cookie_name}={page.owners_key.secret}"}


def call(client, headers, route, *data):
    url = f"/gradio_api/call/{route}"
    event = client.post(url, json={"data": data}, headers=headers).json()["event_id"]
    return client.get(f"{url}/{event}", headers=headers).text


def everything_offered(client, headers):
    """The configuration, and what each view answers when it is opened."""
    config = client.get("/config", headers=headers).json()
    replies = [json.dumps(config), client.get("/gradio_api/info", headers=headers).text]
    for component in config["components"]:
        if "resolve" in component["props"].get("server_fns", []):
            asked = {"component_id": component["id"], "fn_name": "resolve", "session_hash": "s"}
            reply = client.post(
                "/gradio_api/component_server", json=asked | {"data": {}}, headers=headers
            )
            replies.append(reply.raise_for_status().text)
    assert len(replies) > 5
    return "".join(replies)


def check_is_a_stranger(page, client, headers):
    offered = everything_offered(client, headers)
    assert "named/catgan" in offered
    assert PRIVATE not in offered
    for name in ("toy/mle", "named/catgan"):
        assert "event: complete" in call(client, headers, "sample", name, "", 1, 1, 0)
    for refusal in (
        call(client, headers, "sample", "diary/catgan", "", 1, 1, 0),
        call(client, headers, "transfer", "diary/edit", "bad", "positive"),
    ):
        assert "Unknown" in refusal
        assert refusal.count(PRIVATE) == 1
    name = f"{uuid.uuid4().hex}.csv"
    for route in ("upload", "process_recording", "component_server"):
        sent = client.post(f"/gradio_api/{route}", files={"files": (name, b"x")}, headers=headers)
        assert sent.status_code == 403
    assert not list(Path(page.blocks.GRADIO_CACHE).rglob(name))
    saved = client.get("/gradio_api/deep_link?session_hash=s", headers=headers)
    assert saved.status_code == 403


def test_the_owner_gets_their_models_and_their_files(local):
    page, client = local
    owner = owners_cookie(page)
    assert PRIVATE in everything_offered(client, owner)
    assert "event: complete" in call(client, owner, "sample", "diary/catgan", "", 1, 1, 0)
    assert "event: complete" in call(client, owner, "transfer", "diary/edit", "bad", "positive")
    upload = {"files": ("mine.csv", uuid.uuid4().bytes)}
    (path,) = client.post("/gradio_api/upload", files=upload, headers=owner).json()
    assert client.get(f"/gradio_api/file={path}", headers=owner).content == upload["files"][1]
    assert client.get(f"/gradio_api/file={path}").status_code == 403
    Path(path).unlink()


@pytest.mark.parametrize("proxy", [{"X-Forwarded-For": "192.0.2.1"}, {"Host": "cats.example"}])
def test_a_request_through_a_proxy_is_a_strangers_even_with_the_key(local, proxy):
    page, client = local
    check_is_a_stranger(page, client, owners_cookie(page) | proxy)
    reply = httpx2.get(f"http://127.0.0.1:{page.owners_key.port}/", headers=proxy)
    assert "set-cookie" not in reply.headers


@pytest.mark.parametrize("secret", ["", "0" * 32])
def test_a_request_that_only_looks_local_is_a_strangers(local, secret):
    """A proxy that adds no header and rewrites `Host` sends exactly this."""
    page, client = local
    check_is_a_stranger(page, client, {"Cookie": f"{page.owners_key.cookie_name}={secret}"})
    assert "set-cookie" not in client.get(f"/owner/{secret}").headers
    assert page.owners_key.secret not in client.get("/", headers={"Accept": "text/html"}).text


def test_a_shared_page_has_no_owners_side(catalogue, local, monkeypatch):
    monkeypatch.setattr("gradio.networking.setup_tunnel", lambda **_: "https://tunnel.example")
    with serving(catalogue, share=True) as (page, client):
        assert page.blocks.share_url == "https://tunnel.example"
        check_is_a_stranger(page, client, owners_cookie(local[0]))


def test_the_private_link_gives_the_key_which_outlasts_a_restart(local, tmp_path):
    page, client = local
    with httpx2.Client(base_url=client.base_url, follow_redirects=True) as tunnelled:
        assert tunnelled.get(f"/owner/{page.owners_key.secret}").url.path == "/"
        assert PRIVATE in tunnelled.get("/config").text
    keys = [OwnerKey(tmp_path / name) for name in ("a", "a", "b")]
    assert keys[0].secret == keys[1].secret != keys[2].secret
    assert os.name == "nt" or (tmp_path / "a").stat().st_mode & 0o077 == 0
    for key in keys:
        key.close()


def test_a_browser_on_this_computer_is_the_owners_without_asking(local, browser):
    with browser.new_context() as context:
        tab = context.new_page()
        tab.goto(f"{local[1].base_url}?model=diary/catgan")
        expect(field(tab, "Corpus")).to_have_value(PRIVATE)
        open_tab(tab, "Your text")
        expect(tab.get_by_role("button", name="Train", exact=True)).to_be_visible()


def test_a_browser_that_cannot_reach_the_second_port_is_a_visitors(local, browser):
    address = str(local[1].base_url)
    with browser.new_context() as context:
        context.route(lambda url: not url.startswith(address), lambda route: route.abort())
        tab = context.new_page()
        tab.goto(f"{address}?model=diary/catgan")
        expect(tab.locator(".address .notice")).to_contain_text("no such choice")
        expect(tab.locator("#samples .sentence").first).to_be_visible()
        open_tab(tab, "Your text")
        expect(tab.locator("#train-message")).to_have_text(REFUSAL)
        tab.wait_for_url("**tab=train*")


WATCHED = """
import sys, threading
contacted = set()
def watch(event, arguments):
    if event == "socket.getaddrinfo" or event == "socket.connect":
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        contacted.add(host)
        if host != "127.0.0.1":
            raise OSError("This test allows loopback alone.")
sys.addaudithook(watch)
import httpx2
from catgan.ui.page import build, start
page = build()
httpx2.get(start(page, "127.0.0.1") + "config")
page.close()
for thread in threading.enumerate():
    if thread is not threading.current_thread() and not thread.daemon:
        thread.join(30)
print(*contacted)
"""


def test_the_page_contacts_nobody_even_without_opting_out():
    opt_outs = ("GRADIO_ANALYTICS_ENABLED", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE")
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in opt_outs and not name.lower().endswith("_proxy")
    }
    printed = subprocess.check_output([sys.executable, "-c", WATCHED], env=variables, text=True)
    assert printed.splitlines()[-1] == "127.0.0.1"
