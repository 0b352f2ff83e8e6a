"""What a visitor does on the page."""

import pandas as pd


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def open_lesson(page, name):
    open_tab(page, "Learn")
    page.locator("#topic").get_by_text(name, exact=True).click()


def open_claims(page, name="Claims and puzzles"):
    open_tab(page, "Compare")
    page.locator("#compared").get_by_text(name, exact=True).click()


def field(page, label):
    return page.get_by_label(label).filter(visible=True)


def unfold(page, title):
    page.get_by_text(title, exact=True).filter(visible=True).click()


def unfold_options(page):
    unfold(page, "Model and options")


def as_shown(samples):
    """The samples' text as the page shows it."""
    return [sample["text"].replace("[number]", "N") for sample in samples]


def choose(page, label, option):
    page.get_by_label(label, exact=True).filter(visible=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def slider(page, label):
    return page.get_by_label(f"range slider for {label}", exact=True).filter(visible=True)


def traces(page, plot):
    drawn = page.locator(f"#{plot} .js-plotly-plot")
    return drawn.evaluate("plot => plot.data.filter(t => t.name).map(t => t.name)")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").filter(visible=True).click()
    return pd.read_csv(download.value.path())
