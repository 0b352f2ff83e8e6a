"""Every place on the page: at phone width, under axe-core, and by keyboard."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.ui.browsing import slider

READY = {
    "generate": "#samples .card",
    "temperature": "#tempered .card",
    "catgan": "#discriminated table",
    "evolution": "#live [data-mark]",
    "cross-alignment": "#alignment-diagram table",
    "compare&quality=bleu4": "#trade-off-plot .js-plotly-plot",
    "transfer": "#rewrites .card",
    "experiments": "#playgrounds .card",
    "rate": "#rating button",
    "scores": "#scores-state p",
    "train": "button:has-text('Upload')",
}
OURS = {"include": [[".html-container"]]}


@pytest.mark.parametrize("place", READY)
def test_a_place_fits_a_phone_and_has_no_serious_fault_in_either_theme(page, address, place):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{address}?tab={place}")
    expect(page.locator(READY[place]).filter(visible=True).first).to_be_visible()
    expect(page.locator(".pending")).to_have_count(0)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.wait_for_function("document.documentElement.scrollWidth <= 390")
    page.add_style_tag(content="* { transition: none !important }")
    for _ in ("light", "dark"):
        found = Axe().run(page, OURS).response["violations"]
        assert not [
            (one["id"], node["html"][:200], node["failureSummary"])
            for one in found
            for node in one["nodes"][:2]
            if one["impact"] in ("serious", "critical")
        ]
        page.evaluate("document.body.classList.add('dark')")


def test_a_phone_opens_on_seven_tabs_and_sentences(page):
    page.set_viewport_size({"width": 390, "height": 660})
    tabs = ["Generate", "Temperature", "Learn", "Compare", "Transfer", "Rate", "Your text"]
    expect(page.get_by_role("tab")).to_have_text(tabs)
    expect(page.get_by_role("tab").last).to_be_in_viewport()
    expect(page.locator("#samples .sentence").nth(1)).to_be_in_viewport(ratio=1)


def test_arrow_keys_go_round_one_group_of_radio_buttons(page, address):
    page.goto(f"{address}?tab=transfer&to=negative")
    expect(page.get_by_role("radio", name="Negative")).to_be_checked()
    page.get_by_role("radio", name="Negative").focus()
    for key, name in [("Right", "Positive"), ("Down", "Opposite"), ("Left", "Positive")]:
        page.keyboard.press(f"Arrow{key}")
        expect(page.get_by_role("radio", name=name)).to_be_checked()
        expect(page.get_by_role("radio", name=name)).to_be_focused()
    expect(page.locator("#rewrites")).to_contain_text("You asked for positive")


def test_a_words_alternatives_are_reached_by_keyboard(page):
    page.get_by_role("button", name="Model and options").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    second = page.locator("#samples .word").nth(1)
    expect(second).to_be_focused()
    expect(page.locator("#tip .chosen.name")).to_contain_text(second.inner_text(), ignore_case=True)


def test_the_slider_stays_in_sight_of_the_curve_and_never_hides_the_focus(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{address}?tab=temperature&model=clinc/mle")
    expect(page.locator("#tempered .card")).to_have_count(10)
    page.locator("#temperature-curve .js-plotly-plot").scroll_into_view_if_needed()
    expect(slider(page, "Temperature")).to_be_in_viewport()
    page.locator("#tempered .word[tabindex='0']").nth(5).evaluate(
        "word => { word.focus(); scrollBy(0, word.getBoundingClientRect().top - 130); }"
    )
    for _ in range(4):
        page.keyboard.press("Shift+Tab")
        bar, focused = (page.locator(part).bounding_box() for part in (".in-sight", ":focus"))
        assert focused["y"] >= bar["y"] + bar["height"]
