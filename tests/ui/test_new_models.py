from playwright.sync_api import expect

from tests.ui.browsing import choose, open_tab


def test_a_new_model_is_offered_without_a_reload(page, home, trained):
    open_tab(page, "Train")
    trained("mle").copy(home / "models/toy/mle")
    with page.expect_response("**/queue/join*"):
        open_tab(page, "Generate")
    choose(page, "Corpus", "toy")
    expect(page.get_by_label("Model", exact=True).filter(visible=True)).to_have_value(
        "MLE (control)"
    )
    (home / "models/toy/mle/model.json").unlink()


def test_a_transfer_models_link_opens_the_transfer_tab(page, address):
    page.goto(f"{address}?model=yelp/edit")
    expect(page.locator("#rewrites .card").first).to_be_visible()
