import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from catgan.ui.page import build, start

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def served():
    page = build()
    yield page
    page.close()


@pytest.fixture(scope="session")
def address(served):
    return start(served, "127.0.0.1")


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _BROWSERS)), None)
    if path is None:
        reason = "Browser tests need chromium on PATH, or its path in CHROMIUM."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser, address):
    """The owner's page. A script error, an error message or a request to another host fails."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, problems = context.new_page(), []

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    context.route(lambda url: not url.startswith("http://127.0.0.1:"), refuse)
    page.on("pageerror", problems.append)
    page.goto(address)
    page.locator("#samples .sentence").first.wait_for()
    yield page
    problems += page.locator(".toast-body.error").all_inner_texts()
    context.close()
    assert not problems
