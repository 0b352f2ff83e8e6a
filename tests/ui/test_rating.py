from collections import defaultdict

import httpx2
import pytest
from playwright.sync_api import expect
from starlette.requests import Request

from catgan.study import ratings
from catgan.study.design import CHECK
from catgan.study.report import of_study
from catgan.ui import visitor
from catgan.ui.tabs.scores import bars
from tests import raters
from tests.ui.browsing import choose, open_tab


@pytest.fixture
def study(served, request):
    source = "The <i>original</i>." if "transfer" in request.node.name else ""
    made = raters.study(each=2, source=source, name=f"t{len(served.sessions.registry.ids())}")
    served.sessions.registry.add(made)
    return made


def press(page, key):
    expect(page.locator(".rate-status")).not_to_have_text("Saving…")
    page.keyboard.press(key)


def scores(served, study):
    return ratings.of_study(study, served.sessions.store)["score"].dropna().tolist()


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
    verified = raters.verify(served.sessions, page.locator(".rate-code").inner_text())
    assert (verified["participant"], verified["rated"]) == ("p1", 10)
    page.goto(f"{address}?tab=scores&rating={study.id}")
    expect(page.locator("#scores tr", has_text="weak-system").first).to_contain_text("3.00")
    expect(page.locator("#scores-plot")).to_contain_text("strong-system")
    expect(page.locator("#scores-state")).to_be_in_viewport()
    served.sessions.registry.set_state(study, hide_results=True)
    open_tab(page, "Generate")
    open_tab(page, "Rate")
    expect(page.locator("#scores-state")).to_contain_text("hidden until the study closes")
    assert "weak-system" not in page.locator("body").inner_text()


def test_double_click_back_skip_reload_and_an_outage_on_a_phone(page, address, served, study):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{address}/rate?study={study.id}")
    page.get_by_role("button", name="Start rating").click()
    first, progress = page.locator(".rate-text").inner_text(), page.locator(".rate-progress")
    page.wait_for_timeout(500)  # Or this would be the second half of a double tap.
    page.locator(".rate-score").nth(3).dblclick(delay=40)
    expect(progress).to_have_text("2 of 10")
    expect(page.locator(".rate-status")).to_contain_text("not counted")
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
    page.set_viewport_size({"width": 390, "height": 720})
    page.goto(f"{address}?tab=rate&rating={study.id}")
    expect(page.locator(".rate")).to_contain_text("a rewrite of it")
    page.get_by_role("button", name="Start rating").click()
    expect(page.locator(".rate-source")).to_have_text("The <i>original</i>.")
    for part in (".rate-item", ".rate-scores"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.keyboard.type("544", delay=50)
    expect(page.locator(".rate-progress")).to_have_text("2 of 10")
    assert scores(served, study) == [5, 4, 4]
    page.keyboard.type("b1")
    page.get_by_role("button", name="Keep it").click()
    expect(page.locator(".rate-progress")).to_have_text("2 of 10")
    assert scores(served, study) == [1, 4, 4]
    sent = page.content() + httpx2.get(f"{address}config").text
    sent += "".join(reply.text() for reply in received if "/rate/" in reply.url)
    assert not any(item.model in sent for item in study.items)


@pytest.fixture
def phone(browser):
    context = browser.new_context(viewport={"width": 390, "height": 720}, has_touch=True)
    problems = []
    context.on("weberror", problems.append)
    yield context
    context.close()
    assert not problems


def begun(phone, address, study):
    page = phone.new_page()
    page.goto(f"{address}rate?study={study.id}")
    page.get_by_role("button", name="Start rating").press("Enter")
    expect(page.locator(".rate-progress")).to_have_text("1 of 10")
    return page


def test_the_same_answer_three_times_running_is_saved_three_times(phone, address, served, study):
    page = begun(phone, address, study)
    for count in (1, 2, 3):
        page.locator(".rate-score").nth(4).hover()
        page.mouse.down(click_count=count)  # The browser counts clicks that follow within 500 ms.
        page.mouse.up(click_count=count)
        page.wait_for_timeout(400)
        expect(page.locator(".rate-progress")).to_have_text(f"{count + 1} of 10")
    assert scores(served, study) == [5, 5, 5]


def test_a_press_that_outlasts_its_item_is_visibly_not_taken(phone, address, served, study):
    page = begun(phone, address, study)
    page.locator(".rate-score").nth(4).hover()
    page.mouse.down()
    page.keyboard.press("3")
    expect(page.locator(".rate-progress")).to_have_text("2 of 10")
    page.mouse.up()
    expect(page.locator(".rate-status")).to_contain_text("not counted")
    assert scores(served, study) == [3]


@pytest.mark.parametrize("storage", [True, False])
def test_a_reload_keeps_the_first_answers_on_a_transfer(phone, address, served, study, storage):
    if not storage:
        phone.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 1 }})")
    page = begun(phone, address, study)
    page.keyboard.type("42")
    page.reload()
    expect(page.locator(".rate h2")).to_contain_text("3/3")
    page.keyboard.press("5")
    expect(page.locator(".rate h2")).to_contain_text("1/3")
    assert scores(served, study) == [4, 2, 5]


def test_a_passer_by_learns_of_no_study_of_the_owners(phone, address, study):
    phone.set_extra_http_headers({"X-Forwarded-For": "192.0.2.1"})
    page = phone.new_page()
    page.goto(f"{address}?tab=rate")
    page.get_by_label("Study").filter(visible=True).click()
    expect(page.get_by_role("option").first).to_contain_text("Yelp catgan", ignore_case=True)
    expect(page.get_by_role("option", name=f"{study.name} (")).to_have_count(0)
    assert study.id not in page.content() + httpx2.get(f"{address}config").text


def test_two_tabs_closing_and_a_code_that_stays(phone, address, served):
    made = raters.short_rounds(raters.study(name="tabs", instructions="One.\nTwo."))
    served.sessions.registry.add(made)
    first, second = phone.new_page(), phone.new_page()
    first.goto(f"{address}rate?study={made.id}&participant=p2")
    assert first.locator(".rate-prose").inner_text() == "One.\nTwo."
    first.get_by_role("button", name="Start rating").tap()
    expect(first.locator(".rate-progress")).to_have_text("1 of 3")
    second.goto(first.url)
    second.locator(".rate-score").nth(4).tap()
    expect(second.locator(".rate-progress")).to_have_text("2 of 3")
    press(first, "s")
    expect(first.locator(".rate-status")).to_contain_text("another window")
    expect(first.locator(".rate-progress")).to_have_text("2 of 3")
    assert scores(served, made) == [5]
    for key in "33":
        press(first, key)
    code = first.locator(".rate-code").inner_text()
    first.get_by_role("button", name="Rate another round").tap()
    expect(first.locator(".rate-progress")).to_have_text("1 of 3")
    served.sessions.registry.set_state(made, closed=True)
    first.reload()
    expect(first.locator(".rate-code")).to_have_text(code)
    for key in "333":
        press(first, key)
    expect(first.locator(".rate-code")).to_have_count(2)
    expect(first.get_by_role("button", name="Rate another round")).to_have_count(0)


def test_consent_pairs_and_the_way_back_to_a_platform(phone, address, served):
    made = raters.short_rounds(raters.study(name="sides", pairwise=True, consent="<b>Yes.</b>"))
    back = f"{address}rate?done"
    served.sessions.registry.set_state(made, completion_code="C1FIXED", completion_url=back)
    page = phone.new_page()
    page.goto(f"{address}rate?study={made.id}&PROLIFIC_PID=p3")
    expect(page.locator(".rate-consent")).to_contain_text("<b>Yes.</b>")
    expect(page.get_by_role("button", name="Start rating")).to_be_disabled()
    page.get_by_label("I agree").check()
    page.get_by_role("button", name="Start rating").press("Enter")
    for number in range(1, 4):
        expect(page.locator(".rate-progress")).to_have_text(f"{number} of 3")
        page.get_by_text("What you agreed to").press("Enter")
        expect(page.get_by_text("<b>Yes.</b>")).to_be_visible()
        shown = dict(
            zip(("text", "other_text"), page.locator(".rate-text").all_inner_texts(), strict=True)
        )
        press(page, "ab"[raters.choice(made, shown) - 1])
    expect(page.locator(".rate-code")).to_have_text("C1FIXED")
    expect(page.get_by_role("button", name="Rate another round")).to_have_count(0)
    page.wait_for_url(back)
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{address}?rating={made.id}")
    open_tab(page, "Rate")
    expect(page.locator("#scores tr", has_text="strong-system").first).to_contain_text("100%")
    expect(page.locator("#scores-state")).to_contain_text("too few ratings")


def test_the_chosen_study_outlasts_a_reload_and_the_scores_follow_it(page, address, served):
    page.goto(f"{address}?participant=p4")
    open_tab(page, "Rate")
    choose(page, "Study", "Yelp fluent (sentences)")
    page.wait_for_url("**rating=yelp-fluent-*")
    study = served.sessions.registry.get("yelp-fluent")
    raters.Rater(served.sessions.handle, study).round(defaultdict(lambda: 4, {CHECK: 1}))
    page.reload()
    open_tab(page, "Rate")
    alone = page.get_by_role("link", name="Open the form alone")
    expect(alone).to_have_attribute("href", f"{address}rate?study={study.id}&participant=p4")
    models = page.locator("#scores table").first.locator("tbody th")
    expect(models).to_have_text(["Fluent (ours)", "CatGAN (CNN discriminator)", "MLE (control)"])


@pytest.mark.parametrize(
    ("peer", "forwarded", "found"),
    [
        ("127.0.0.1", "", ""),
        ("10.1.1.1", "198.51.100.9, 192.0.2.1, 10.2.2.2", "192.0.2.1"),
        ("192.0.2.7", "198.51.100.9", "192.0.2.7"),
        ("::ffff:10.0.0.1", "2001:db8::5, junk", "2001:db8::/64"),
    ],
)
def test_a_visitor_cannot_choose_their_address(peer, forwarded, found):
    headers = [(b"x-forwarded-for", forwarded.encode())]
    assert (
        visitor.address(Request({"type": "http", "client": (peer, 1), "headers": headers})) == found
    )


def test_the_owner_can_choose_her_own_study_and_sees_that_it_is_unrated(page, study):
    open_tab(page, "Rate")
    expect(page.locator("#scores-state")).to_contain_text("Nobody has rated this study yet")
    choose(page, "Study", f"{study.name.capitalize()} (sentences)")
    page.wait_for_url(f"**rating={study.id}*")
    expect(page.locator("#scores-state")).to_contain_text("Nobody has rated this study yet")
    expect(page.locator("#rating .rate")).to_have_attribute("data-study", study.id)


@pytest.mark.parametrize(
    ("body", "status"), [(b"{", 400), (b"[]", 400), (b" " * 3000, 413)], ids=range(3)
)
def test_the_route_refuses_what_is_no_request(address, body, status):
    assert httpx2.post(f"{address}rate/answer", content=body).status_code == status


@pytest.mark.parametrize("path", ["/rate", "rate/"])
def test_a_link_with_an_extra_slash_reaches_the_form(address, path):
    reply = httpx2.get(f"{address}{path}?study=trial", follow_redirects=True)
    assert (reply.status_code, str(reply.url)) == (200, f"{address}rate?study=trial")


def test_a_model_with_the_lowest_score_still_has_a_bar(served, study):
    raters.Rater(served.sessions.handle, study).round(raters.SCORES | {"weak-system": 1})
    figure = bars(of_study(study, served.sessions.store))
    bar, bottom = figure.data[0], figure.layout.yaxis.range[0]
    assert bar.base <= bottom < bar.base + min(bar.y) == 1


def test_the_store_is_not_served(address, served):
    assert httpx2.get(f"{address}gradio_api/file={served.sessions.store.path}").status_code == 403
