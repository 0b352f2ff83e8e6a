import httpx2
import pytest
from playwright.sync_api import expect

from catgan.study import ratings
from tests import raters
from tests.ui.browsing import choose, open_tab


@pytest.fixture
def study(served, request):
    source = "The <i>original</i>." if "transfer" in request.node.name else ""
    made = raters.study(each=2, source=source, name=f"t{len(served.sessions.registry.ids())}")
    served.sessions.registry.add(made)
    return made


def press(page, key):
    page.wait_for_timeout(300)  # The form ignores the second half of a double tap.
    page.keyboard.press(key)


def scores(served, study):
    return ratings.of_study(study, served.sessions.store)["score"].tolist()


def test_a_link_takes_a_rater_by_keyboard_to_a_code_and_onto_the_scores(
    page, address, served, study
):
    page.goto(f"{address}?study={study.id}&PROLIFIC_PID=p1")
    expect(page.locator(".rate")).to_contain_text("No IP address is stored")
    press(page, "Tab")
    press(page, "Enter")
    for number in range(1, 11):
        expect(page.locator(".rate-progress")).to_have_text(f"{number} of 10")
        item = raters.author(study, {"text": page.locator(".rate-text").inner_text()})
        press(page, str(raters.SCORES[item.model]))
    verified = served.sessions.verify(page.locator(".rate-code").inner_text())
    assert (verified["participant"], verified["rated"]) == ("p1", 10)
    page.goto(address)
    open_tab(page, "Human scores")
    choose(page, "Study", f"{study.id} (samples)")
    expect(page.locator("#scores tr", has_text="weak-system").first).to_contain_text("3.00")
    expect(page.locator("#scores-plot")).to_contain_text("strong-system")
    served.sessions.registry.set_state(study, hide_results=True)
    open_tab(page, "Generate")
    open_tab(page, "Human scores")
    expect(page.locator("#scores-state")).to_contain_text("hidden until the study closes")
    assert "weak-system" not in page.locator("body").inner_text()


def test_double_click_back_skip_reload_and_an_outage_on_a_phone(page, address, served, study):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{address}rate?study={study.id}")
    page.get_by_role("button", name="Start rating").click()
    first, progress = page.locator(".rate-text").inner_text(), page.locator(".rate-progress")
    page.wait_for_timeout(300)
    page.locator(".rate-score").nth(3).dblclick(delay=40)
    expect(progress).to_have_text("2 of 10")
    press(page, "b")
    expect(page.locator(".rate-text")).to_have_text(first)
    assert scores(served, study) == [4]
    press(page, "2")
    expect(progress).to_have_text("2 of 10")
    press(page, "s")
    expect(progress).to_have_text("3 of 10")
    third = page.locator(".rate-text").inner_text()
    page.reload()
    expect(page.locator(".rate-text")).to_have_text(third)
    page.context.set_offline(True)
    press(page, "5")
    expect(page.locator(".rate-status")).to_contain_text("Not saved yet")
    page.context.set_offline(False)
    expect(page.locator(".rate-status")).to_have_text("Saved ✓")
    assert scores(served, study) == [2, 5]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_tab_rates_a_transfer_blind(page, address, served, study):
    received = []
    page.on("response", received.append)
    open_tab(page, "Rate")
    choose(page, "Study", f"{study.id} (rewrites)")
    expect(page.locator(".rate")).to_contain_text("a rewrite of it")
    page.get_by_role("button", name="Start rating").click()
    expect(page.locator(".rate-source")).to_have_text("The <i>original</i>.")
    for key in "453":
        press(page, key)
    expect(page.locator(".rate-progress")).to_have_text("2 of 10")
    assert scores(served, study) == [4, 5, 3]
    sent = page.content() + httpx2.get(f"{address}config").text
    sent += "".join(reply.text() for reply in received if "/rate/" in reply.url)
    assert not any(item.model in sent for item in study.items)


def test_an_unrated_study_invites_the_visitor(page):
    open_tab(page, "Human scores")
    expect(page.locator("#scores-state")).to_contain_text("Nobody has rated this study yet")
    expect(page.get_by_role("link", name="Rate some sentences")).to_be_visible()


@pytest.mark.parametrize(
    ("body", "status"), [(b"{", 400), (b"[]", 400), (b" " * 3000, 413)], ids=range(3)
)
def test_the_route_refuses_what_is_no_request(address, body, status):
    assert httpx2.post(f"{address}rate/answer", content=body).status_code == status


def test_the_store_is_not_served(address, served):
    assert httpx2.get(f"{address}gradio_api/file={served.sessions.store.path}").status_code == 403
