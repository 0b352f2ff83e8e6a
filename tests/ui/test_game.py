"""The game on the Rate tab, in Chromium."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from catgan.serving import deck
from tests import raters, real_reviews
from tests.real_reviews import MARK, side_of_person


@pytest.fixture
def phone(browser):
    context = browser.new_context(viewport={"width": 390, "height": 720}, has_touch=True)
    problems = []
    context.on("weberror", problems.append)
    yield context.new_page()
    context.close()
    assert not problems


def test_ten_rounds_against_the_discriminator_by_touch_and_keyboard(
    phone, address, served, monkeypatch
):
    def verdicts(texts, categories):
        return [SimpleNamespace(real=0.9 if MARK in text.lower() else 0.2) for text in texts]

    model = served.catalogue.generator("yelp/mle")
    monkeypatch.setattr(model, "discriminator", SimpleNamespace(verdicts=verdicts))
    monkeypatch.setattr(deck, "DISCRIMINATOR", "yelp/mle")
    real_reviews.install(served.game)
    phone.goto(f"{address}?tab=rate")
    phone.get_by_role("button", name="Start rating").press("Enter")
    expect(phone.locator(".rate-progress")).to_have_text("1 of 22")
    for number in range(1, 11):
        expect(phone.locator(".game h3")).to_contain_text(f"{number} of 10")
        person = side_of_person(phone.locator(".game-text").all_inner_texts())
        if number == 1:
            phone.locator(".game-side").nth(1 - person).tap()
        else:
            phone.keyboard.press("12"[person])
        expect(phone.locator(".game-outcome")).to_contain_text("Right" if number > 1 else "Fooled")
        expect(phone.locator(".game-truth").nth(person)).to_contain_text("A person")
        expect(phone.locator(".game-truth").nth(1 - person)).to_contain_text("20% real")
        expect(phone.locator(".game-next")).to_be_in_viewport(ratio=0.99)
        phone.keyboard.press("Enter")
    expect(phone.locator(".game-scores b")).to_have_text(["9 of 10", "10 of 10"])
    expect(phone.locator(".game-result")).to_have_text("The discriminator wins.")
    expect(phone.locator("#game-scores")).to_contain_text("self-selected")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    phone.get_by_role("button", name="rate for the study").click()
    expect(phone.locator(".rate-item")).to_be_in_viewport()
    expect(phone.locator(".rate-progress")).to_have_text("1 of 22")  # No key of the game's.
    phone.keyboard.press("s")
    expect(phone.locator(".rate-progress")).to_have_text("2 of 22")


def test_a_rater_with_a_link_meets_the_study_and_is_dealt_no_game(phone, address, served):
    served.sessions.registry.add(study := raters.study(name="linked"))
    asked = []
    phone.on("request", lambda request: asked.append(request.url))
    phone.goto(f"{address}?tab=rate&rating={study.id}")
    expect(phone.locator(".rate-prose").first).to_be_in_viewport()
    expect(phone.locator(".game")).to_be_hidden()
    assert not [url for url in asked if "/game/" in url]
