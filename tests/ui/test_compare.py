"""The Compare tab, truncation, and the user's own systems on the page."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import catgan
from catgan import paths
from catgan.evaluation.outside.outputs import Outputs, Rewrites
from catgan.evaluation.outside.saved import System
from catgan.evaluation.results import widest
from catgan.evaluation.stored import steps_of, yours
from catgan.evaluation.transfer.results import fullest
from catgan.models.catalogue import Catalogue
from catgan.models.decoding.truncation import NONE
from catgan.storage.finding import find
from catgan.ui.tabs import compare
from catgan.ui.views import curves, transfer_plots, verdict
from tests.evaluation.test_headline import evaluation
from tests.ui.browsing import (
    as_shown,
    choose,
    downloaded,
    open_tab,
    slider,
    traces,
    unfold,
    unfold_options,
)

CURVES = "Curves of any model, over temperature"


def test_compare_shows_the_stored_figures(page):
    open_tab(page, "Compare")
    expect(page.locator("#verdict .finding")).to_contain_text("its control")
    expect(page.locator("#verdict .rival", has_text="SentiGAN")).to_be_visible()
    expect(page.locator("#trade-off-plot")).to_be_hidden()
    unfold(page, CURVES)
    rule = widest(find("yelp/mle"), truncated=True).conditions.truncation
    expect(page.locator("#finding .finding")).to_contain_text(
        re.compile(rf"Distinct-4 of 0.80\), CatGAN \(small\) is .* MLE \(control\), {rule}: BLEU-4")
    )
    drawn = [name.replace("<br>", " ") for name in traces(page, "trade-off-plot")]
    assert drawn == ["CatGAN (small)", "MLE (control)", f"MLE (control), {rule}", "Real text"]
    page.get_by_role("checkbox", name="SentiGAN").check()
    expect(page.locator("#trade-off-plot")).to_contain_text("SentiGAN")
    choose(page, "Quality", "Detector AUC")
    expect(page.locator("#finding .finding")).to_contain_text(": Detector AUC")
    expect(page.locator("#finding .notice")).to_contain_text("SentiGAN: Detector AUC was measured")
    choose(page, "Quality", "BLEU-4")
    expect(page.locator("#quality-plot")).to_contain_text("BLEU-4")
    page.locator("#quality-plot .point").nth(5).hover(force=True)
    expect(page.locator("#quality-plot .hoverlayer")).to_contain_text("T = ")
    expect(page.locator("#details")).to_be_hidden()
    unfold(page, "Samples and tables at one temperature")
    choose(page, "Corpus", "Movie reviews")
    expect(page.locator("#details")).to_contain_text("SentiGAN reported")
    choose(page, "Category", "Positive")
    slider(page, "Temperature").fill("1")
    stored = widest(find("mr/catgan")).nearest(1.0)
    expect(page.locator("#details .sentence").first).to_have_text(stored.examples["positive"][0])
    bleu = stored.categories["positive"].figures["bleu4"]
    expect(page.locator("#details tr", has_text="BLEU-4 ↑").first).to_contain_text(f"{bleu:.3f}")
    assert bleu in downloaded(page).query("model == 'mr/catgan'")["value"].tolist()
    choose(page, "Corpus", "News")
    expect(page.locator("#details")).to_contain_text("Not comparable")
    for box in page.get_by_role("checkbox", name=re.compile("GAN|MLE|Fluent")).all():
        box.uncheck()
    expect(page.locator("#finding")).to_have_text("Choose at least one model.")


@pytest.mark.parametrize(
    ("with_classifier", "ending"),
    [
        (0.90, "beats a control whose drafts a plain classifier picks at keeping to the category."),
        (0.95, "picks. On these measures, the gain is from choosing, and needs no GAN."),
        (0.99, "It loses to a control whose"),
    ],
)
def test_the_verdict_says_where_the_gain_comes_from(monkeypatch, with_classifier, ending):
    accuracies = [0.8, with_classifier, 0.85, 0.95]
    steps = [
        (name, replace(evaluation(at=[1.0], accuracy=accuracy), conditions=stored.conditions))
        for (name, stored), accuracy in zip(steps_of(Catalogue(), "mr"), accuracies, strict=True)
    ]
    monkeypatch.setattr(verdict, "steps_of", lambda *_: steps)
    html = verdict.summary(Catalogue(), "mr")
    assert "CatGAN (pretrained) beats its control at keeping to the category. It " in html
    assert ending in html
    assert re.findall('scope="row">([^<]*)', html)[:5] == [
        "MLE (control, pretrained), first draft",
        "MLE (control, pretrained), best of 4 by a classifier",
        "CatGAN (pretrained), first draft",
        "CatGAN (pretrained), best of 4 by a discriminator",
        "Real text",
    ]
    assert re.search(r"CatGAN \(small\) [^.]*CSGAN [^.]*loses at passing as real text", html)


def test_the_ring_follows_the_curve_of_the_truncation_in_use():
    cut = (stored := widest(find("yelp/mle"), truncated=True)).conditions.truncation
    for rule, measured in [(cut, stored), (NONE, widest(find("yelp/mle")))]:
        plot, caption = curves.with_marker(Catalogue(), "yelp/mle", 0.7, rule)
        ring = json.loads(plot.plot)["data"][-1]
        assert ring["y"] == [pytest.approx(measured.nearest(0.7).figures["bleu4"])]
        assert "notice" not in caption
    assert "only from T = 0.5 to 1.5" in curves.with_marker(Catalogue(), "yelp/mle", 0.3, cut)[1]


def test_truncation_reaches_the_samples_and_the_link(page, address):
    model = catgan.load("yelp/catgan-cnn")
    page.goto(f"{address}?model=yelp/catgan-compact&t=1.5&cut=epsilon=0.02")
    expected = as_shown(model.sample(None, 5, 1.5, 0, epsilon=0.02))
    expect(page.locator("#samples .sentence")).to_have_text(expected)
    unfold_options(page)
    choose(page, "Unlikely words", "Cut by min-p 0.1")
    expected = as_shown(model.sample(None, 5, 1.5, 0, min_p=0.1))
    expect(page.locator("#samples .sentence")).to_have_text(expected)
    expect(page).to_have_url(re.compile("cut=min_p=0.1"))


@pytest.fixture
def saved():
    """Shipped evaluations stand in for scored ones, which would need the corpus."""
    samples, rewrites = widest(find("yelp/csgan")), fullest(find("yelp/vae"))
    point = replace(samples.nearest(0.8), temperature=None)
    outputs = Outputs(temperatures=[None], sentences=[{}])
    text = find("yelp/mle").manifest.corpus_digest
    System(
        name="A & B", text=text, outputs=outputs, evaluation=replace(samples, sweep=[point])
    ).save()
    judged = replace(rewrites, conditions=replace(rewrites.conditions, pretrained=False))
    text = rewrites.conditions.sources_digest
    System(name="Flip", text=text, outputs=Rewrites(by_style={}), evaluation=judged).save()
    yield
    shutil.rmtree(paths.home() / "scored")


def test_saved_systems_stand_beside_ours_without_a_restart(page, saved):
    page.reload()
    open_tab(page, "Compare")
    unfold(page, CURVES)
    expect(page.get_by_role("checkbox", name="A & B (yours)")).to_be_checked()
    expect(page.locator("#finding")).to_contain_text(
        re.compile(r"A & B \(yours\) is [^.]* MLE .*BLEU-4")
    )
    expect(page.locator("#trade-off-plot")).to_contain_text("A & B (yours)")
    unfold(page, "Samples and tables at one temperature")
    expect(page.locator("#details")).to_contain_text("A & B (yours), as given")
    open_tab(page, "Transfer")
    expect(page.locator("#transfer-plot")).to_contain_text("missing for Flip (yours)")
    accuracy = fullest(find("yelp/edit")).figures["accuracy"]
    edit = page.locator("#transfer-table tr", has_text="Edit").first
    expect(edit.locator("td").first).to_contain_text(f"{accuracy:.1f}")
    flip = page.locator("#transfer-table tr", has_text="Flip (yours)")
    expect(flip.locator("td").first).to_have_text("–")


def test_more_transfer_systems_change_no_row_and_no_point():
    shipped = {name: fullest(find(name)) for name in ("yelp/edit", "yelp/vae")}
    edit = shipped["yelp/edit"]
    by_judge = replace(
        edit,
        conditions=replace(edit.conditions, pretrained=False),
        systems={name: scores | {"words_kept": 1.0} for name, scores in edit.systems.items()},
    )
    other_test = replace(edit.conditions, sources_digest="", references=0)
    elsewhere = replace(edit, conditions=other_test, systems={})
    more = {f"yelp/mine-{n}": elsewhere for n in range(3)} | shipped | {"yelp/judged": by_judge}

    def rows(evaluations):
        return set(re.findall("<tr>.*?</tr>", transfer_plots.table(evaluations)))

    def points(evaluations):
        return [
            (t.name, t.x, t.y) for t in transfer_plots.accuracy_against_content(evaluations).data
        ]

    assert rows(shipped) < rows(more)
    assert len(rows(more) - rows(shipped)) == 4
    assert points(more) == points(shipped)


def test_visitors_see_no_saved_system(saved):
    assert list(yours(Catalogue(), "yelp")) == ["yelp/A & B (yours)"]
    assert yours(Catalogue().for_visitors(), "yelp") == {}


def test_one_more_generator_changes_no_other_column(saved):
    def last_two_columns(*models):
        html = compare.tables_view(Catalogue(), list(models), "", 0.72)
        rows = re.findall("<tr>.*?</tr>", html.partition("</table>")[0])
        return [re.findall("<t[dh].*?</t[dh]>", row)[-2:] for row in rows]

    alone = last_two_columns("yelp/catgan")
    assert len(alone) > 10
    assert last_two_columns("yelp/A & B (yours)", "yelp/catgan") == alone
