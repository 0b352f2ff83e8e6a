from playwright.sync_api import expect

from tests.ui.browsing import choose, field, open_tab, unfold_options


def test_a_new_model_is_offered_without_a_reload(page, home, trained):
    open_tab(page, "Your text")
    trained("mle").copy(home / "models/toy/mle")
    with page.expect_response(lambda response: "component_server" in response.url):
        open_tab(page, "Generate")
    choose(page, "Corpus", "toy")
    unfold_options(page)
    expect(page.get_by_label("Model", exact=True).filter(visible=True)).to_have_value(
        "MLE (control)"
    )
    (home / "models/toy/mle/model.json").unlink()


def test_a_transfer_models_link_opens_the_transfer_tab(page, address):
    page.goto(f"{address}?model=yelp/edit")
    expect(page.locator("#rewrites .card").first).to_be_visible()


def test_a_model_that_is_damaged_while_serving_is_skipped(page, address, home, trained):
    trained("mle").copy(folder := home / "models/toy/mle")
    page.goto(f"{address}?model=toy/mle")
    expect(field(page, "Corpus")).to_have_value("toy")
    (folder / "model.json").write_text("{")
    page.reload()
    expect(page.locator(".address .notice")).to_contain_text("model=toy/mle")
    expect(page.locator("#samples .sentence")).to_have_count(10)
    (folder / "model.json").unlink()
