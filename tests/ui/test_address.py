"""The address is the view, and only a real change resets anything."""

import re

import pytest
from playwright.sync_api import expect

import catgan
from tests.ui.browsing import (
    as_shown,
    choose,
    field,
    open_claims,
    open_lesson,
    open_tab,
    slider,
    unfold,
    unfold_options,
)

RELEASED = "?model=amazon/sentigan&n=3&t=1.15&seed=4242&prefix=I+really"
SETTLED_MS = 900
"""Changes closer together are one step of Back."""


def texts(name, *arguments, **options):
    return as_shown(catgan.load(name).sample(None, *arguments, **options))


def shows(page, *arguments, **options):
    expect(page.locator("#samples .sentence")).to_have_text(texts(*arguments, **options))


def test_a_released_link_opens_and_passing_a_list_resets_nothing(page, address):
    page.goto(address + RELEASED)
    shows(page, "amazon/sentigan", 3, 1.15, 4242, prefix="I really")
    unfold_options(page)
    field(page, "Corpus").focus()
    for _ in range(5):
        page.keyboard.press("Tab")
    choose(page, "Corpus", "Amazon reviews")
    field(page, "Seed").fill("1")
    shows(page, "amazon/sentigan", 3, 1.15, 1, prefix="I really")


def test_a_selection_that_gradio_reports_while_loading_loses_nothing(page, address):
    page.goto(f"{address}?tab=temperature&t=1.5")
    expect(slider(page, "Temperature")).to_have_value("1.5")
    page.evaluate("catganAddress.go('generate')")  # It does so in Firefox.
    expect(page).to_have_url(re.compile("tab=temperature.*t=1.5"))


def test_a_selection_that_comes_before_the_address_is_read_loses_nothing(page, address):
    page.add_init_script("""Object.defineProperty(window, "catganAddress", {
        configurable: true,
        set(value) {
            Object.defineProperty(window, "catganAddress", { value });
            value.go("generate");
        },
    })""")
    page.goto(f"{address}?tab=temperature&t=1.5")
    expect(slider(page, "Temperature")).to_have_value("1.5")


def test_back_and_forward_retrace_changes_and_tabs(page):
    unfold_options(page)
    field(page, "Seed").fill("7")
    shows(page, "yelp/catgan", 5, 0.7, 7)
    page.wait_for_timeout(SETTLED_MS)
    choose(page, "Corpus", "Movie reviews")
    expect(page).to_have_url(re.compile("model=mr/catgan.*seed=7"))
    open_tab(page, "Compare")
    expect(field(page, "Corpus")).to_have_value("Movie reviews")
    page.go_back()
    expect(field(page, "Seed")).to_have_value("7")
    page.go_back()
    shows(page, "yelp/catgan", 5, 0.7, 7)
    page.go_back()
    shows(page, "yelp/catgan", 5, 0.7, 0)
    page.go_forward()
    shows(page, "yelp/catgan", 5, 0.7, 7)


@pytest.mark.parametrize(
    ("opener", "name", "label", "value"),
    [
        (open_tab, "Temperature", "After the words", "We ate"),
        (open_lesson, "One word", "Your sentence", "Tea & 100% cake?"),
        (open_lesson, "Live run", "Seed", "12"),
        (open_lesson, "Cross-alignment", "A short sentence", "Bad soup."),
        (open_tab, "Transfer", "Your text", "One.\nTwo #2."),
        (open_claims, "Claims and puzzles", "A sentence to scramble", "Good soup."),
    ],
)
def test_a_reload_keeps_the_tab_and_what_was_typed(page, opener, name, label, value):
    opener(page, name)
    before = page.url
    field(page, label).fill(value)
    page.wait_for_function("before => location.href != before", arg=before)
    page.reload()
    expect(field(page, label)).to_have_value(value)


def test_a_copied_address_keeps_compares_choices(page):
    open_tab(page, "Compare")
    choose(page, "Corpus", "Movie reviews")
    unfold(page, "Curves of any model, over temperature")
    expect(page.get_by_role("checkbox", name="Fluent")).to_have_count(0)
    choose(page, "Category", "Positive")
    page.get_by_role("checkbox", name="SentiGAN").check()
    expect(page).to_have_url(re.compile("mr/sentigan.*category=positive"))
    page.goto(page.url)
    expect(field(page, "Category")).to_have_value("Positive")
    expect(page.locator("#trade-off-plot")).to_contain_text("SentiGAN")


def test_values_that_cannot_be_used_are_named_and_the_rest_are_used(page, address):
    page.goto(f"{address}?model=mr/catgan&t=9&n=50&seed=5")
    expect(page.locator(".address .notice")).to_contain_text(re.compile("t=9.*n=50"))
    unfold_options(page)
    expect(field(page, "Seed")).to_have_value("5")
    page.goto(f"{address}?seed=5&t=1.2&__theme=dark")
    shows(page, "yelp/catgan", 5, 1.2, 5)
    expect(page).to_have_url(re.compile("__theme=dark"))


def test_a_notice_outlasts_a_refresh_that_overtakes_it(page, address):
    page.route("**/component_server**", lambda route: None, times=1)
    with page.expect_request("**/component_server**"):
        page.goto(f"{address}?t=9")
    page.evaluate("catganAddress.refresh('generate')")
    expect(page.locator(".address .notice")).to_contain_text("t=9")


def test_a_late_reply_never_overwrites_a_newer_one(page):
    unfold_options(page)
    held = []
    page.route("**/component_server**", lambda route: held.append(route), times=1)
    choose(page, "Corpus", "News")
    choose(page, "Corpus", "Movie reviews")
    expect(page).to_have_url(re.compile("model=mr/catgan"))
    with page.expect_response(lambda response: "component_server" in response.url):
        held[0].continue_()
    slider(page, "Temperature").fill("1")
    shows(page, "mr/catgan", 5, 1.0, 0)


def test_what_is_typed_during_a_slow_reply_stays(page):
    unfold_options(page)
    held = []
    page.route("**/component_server**", lambda route: held.append(route), times=1)
    choose(page, "Corpus", "Movie reviews")
    field(page, "Opening words").fill("The film")
    slider(page, "Temperature").fill("1")
    held[0].continue_()
    shows(page, "mr/catgan", 5, 1.0, 0, prefix="The film")


def test_the_view_catches_up_after_a_loss_of_network(page):
    unfold_options(page)
    choose(page, "Model", "MLE (control)")
    shows(page, "yelp/mle", 5, 0.7, 0)
    page.context.set_offline(True)
    with page.expect_event("requestfailed"):
        field(page, "Seed").fill("9")
    page.context.set_offline(False)
    shows(page, "yelp/mle", 5, 0.7, 9)
    for button in page.locator(".toast-close").all()[::-1]:
        button.click()
    expect(page.locator(".toast-body")).to_have_count(0)
