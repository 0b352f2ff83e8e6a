"""The Learn tab's live run, in a browser."""

import re

import httpx2
from playwright.sync_api import expect

from tests.methods.test_lesson import DEFAULTS, frames
from tests.ui.browsing import field, open_tab


def shown(page, name):
    return page.locator(f"#live [data-shows={name}]")


def press(page, name):
    page.locator("#live").get_by_role("button", name=name).click()


def expect_frame(page, frame):
    expect(shown(page, "iteration")).to_have_text(str(frame["iteration"]))
    rows = page.locator("[data-rows=generated]")
    expect(rows.locator(".words")).to_have_text([" ".join(s["words"]) for s in frame["generated"]])
    expect(rows.locator(".mark")).to_contain_text([s["mark"] for s in frame["generated"]])
    scores = [f"{sentence['score']:.0%}" for sentence in frame["generated"]]
    expect(rows.locator(".realness")).to_have_text(scores)


def test_a_run_steps_plays_scrubs_and_stays_as_a_faint_line(page):
    trained = frames(4)
    open_tab(page, "Learn")
    expect_frame(page, trained[0])
    press(page, "Step")
    expect_frame(page, trained[1])
    press(page, "Play")
    expect(shown(page, "iteration")).to_have_text(re.compile(r"\d\d"))
    press(page, "Pause")
    page.locator("#live").get_by_label("Iteration", exact=True).fill("3")
    expect_frame(page, trained[3])
    survivor = trained[3]["children"][trained[3]["survivors"][0]]
    finalist = page.locator("#live .family", has_text="survives").locator(".chips .wins div")
    expect(finalist.first).to_have_text(f"τ {survivor['tau']:g}")
    expect(shown(page, "contest")).to_contain_text(f"{survivor['objective']} survives")

    page.get_by_role("radio", name="One", exact=True).check()
    expect(shown(page, "previous")).to_contain_text("the last run")
    assert len(page.locator("#live .previous.valid").get_attribute("points").split()) > 10
    expect(shown(page, "status")).to_contain_text("Training now")
    expect(page.locator("#live .chips .chip")).to_have_count(1)
    expect(page).to_have_url(re.compile("children=one"))


def test_a_run_stops_when_its_visitor_leaves_the_tab(page, address):
    page.goto(f"{address}?tab=evolution&seed=11")
    press(page, "Play")
    expect(shown(page, "iteration")).not_to_have_text("0")
    open_tab(page, "Generate")
    expect(page.locator("#live .play")).to_have_text("Play")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.wait_for_timeout(1000)
    assert not [url for url in requests if "learn/frames" in url]


def test_a_link_to_the_recorded_playback_opens_the_live_run(page, address):
    page.goto(f"{address}?tab=evolution&model=yelp/catgan-cnn&iteration=321")
    expect(shown(page, "status")).to_contain_text("The weights are random")
    field(page, "Seed").fill("-1")
    expect(shown(page, "status")).to_contain_text("The seed must be")
    field(page, "Seed").fill("0")
    expect(shown(page, "status")).to_contain_text("The weights are random")


def test_the_route_names_a_choice_that_it_does_not_offer(address):
    reply = httpx2.get(f"{address}learn/frames", params=DEFAULTS | {"first": 0, "tau": "nan"})
    assert reply.status_code == 400
    assert "0.1" in reply.json()["error"]
