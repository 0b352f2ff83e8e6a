import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import catgan
from catgan.errors import CatGANError
from catgan.evaluation.papers.claims import findings
from catgan.evaluation.papers.results import shipped
from catgan.models.catalogue import Catalogue
from catgan.ui.tabs import puzzles, transfer
from tests.ui.browsing import (
    as_shown,
    choose,
    downloaded,
    open_claims,
    open_tab,
    slider,
    traces,
    unfold,
    unfold_options,
)


def texts(name, **options):
    return as_shown(catgan.load(name).sample(**options))


def test_it_opens_on_the_models_own_samples(page):
    expected = texts("yelp/catgan", n=5, temperature=0.7, seed=0)
    expect(page.locator("#samples .sentence")).to_have_text(expected)
    expect(page.locator("#samples .badge.agrees, #samples .badge.disagrees")).to_have_count(10)
    expect(page.locator("#samples")).to_contain_text("✓ and ✗ are the opinion of a separate")
    page.locator("#samples .word").nth(1).hover()
    expect(page.locator("#tip")).to_contain_text(re.compile(r"▸ .*%"))
    assert downloaded(page)["text"].tolist() == expected
    page.get_by_role("button", name="Write new sentences").click()
    expect(page.locator("#samples .sentence")).not_to_have_text(expected)


def test_a_link_reproduces_the_view_and_leaves_out_what_is_not_ours(page):
    page.evaluate("history.replaceState(null, '', '?__sign=secret')")
    choose(page, "Corpus", "Assistant requests")
    expect(page.locator("#samples .card")).to_have_count(10)
    unfold_options(page)
    expect(page.get_by_label("Drafts")).to_be_hidden()
    choose(page, "Model", "MLE (control)")
    page.get_by_label("Sentences").fill("2")
    page.get_by_label("Seed").fill("41")
    slider(page, "Temperature").fill("0.9")
    page.get_by_label("Opening words").fill("What’s")
    expected = texts("clinc/mle", n=2, temperature=0.9, seed=41, prefix="what's")
    expect(page.locator("#samples .sentence")).to_have_text(expected)
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Link copied")).to_be_visible()
    assert "secret" in page.url
    page.goto(page.evaluate("navigator.clipboard.readText()"))
    assert "secret" not in page.url
    expect(page.locator("#samples .sentence")).to_have_text(expected)


def test_bad_input_is_named_and_stays_text(page, address):
    page.get_by_label("Opening words").fill("The xylophonist <img src=x>")
    expect(page.locator("#samples .notice")).to_contain_text("does not know “xylophonist”, “<”")
    unfold_options(page)
    page.get_by_label("Sentences").fill("500")
    expect(page.locator("#samples .notice")).to_contain_text("from 1 to 20")
    page.goto(f"{address}?model=<b>bold</b>&t=nan")
    expect(page.locator(".address .notice")).to_contain_text("<b>bold</b>")
    expect(page.locator("#samples .sentence")).to_have_count(10)


def test_the_temperature_slider_moves_sentences_bars_and_marker(page):
    open_tab(page, "Temperature")
    shares = []
    for temperature in (0.3, 1.5):
        slider(page, "Temperature").fill(str(temperature))
        expected = texts("yelp/catgan", n=4, temperature=temperature, seed=0)
        expect(page.locator("#tempered .sentence")).to_have_text(expected)
        expect(page.locator("#temperature-curve")).to_contain_text(f"T = {temperature:.2f}")
        shares.append(page.locator("#next-words .value").first.inner_text())
    assert float(shares[0][:-1]) > float(shares[1][:-1])
    slider(page, "Temperature").press("ArrowLeft")
    expect(page.locator("#temperature-curve")).to_contain_text("T = 1.49")
    word, share = (page.locator(f"#soft-token .{part}").first for part in ("name", "value"))
    before = word.inner_text(), share.inner_text()
    slider(page, "Training temperature τ").fill("10")
    expect(share).not_to_have_text(before[1])
    expect(word).to_have_text(before[0])
    page.get_by_role("button", name="Draw new noise").click()
    slider(page, "Temperature").fill("1.5")
    expect(page.locator("#temperature-curve")).to_contain_text("T = 1.50")
    expect(page.locator("#tempered .sentence")).not_to_have_text(expected)
    unfold(page, "Corpus, model and options")
    choose(page, "Unlikely words", "Cut by min-p 0.1")
    expect(page.locator("#curve-caption")).to_contain_text("None was measured with min-p 0.1")
    expect(page.locator("#temperature-curve")).not_to_contain_text("T = 1.50")


def test_an_experiment_stands_beside_the_paper_with_its_claims_judged(page, address):
    page.goto(f"{address}?tab=experiments")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Compare")
    expect(page.locator("#experiment")).to_contain_text("Table 1")
    expect(page.locator("#tally")).to_contain_text("The paper's 24 claims, as tested here")
    choose(page, "Experiment", "News, EN (Table 7)")
    results = shipped()["news"]
    ours = results.measured("RankGAN", "")[0].figures["bleu4"]
    before = results.measured("RankGAN", "", "before")[0].figures["bleu4"]
    cell = page.locator("#experiment tr", has_text="BLEU-4").locator("td").nth(1)
    expect(cell).to_have_text(f"{ours:.3f}before {before:.3f}paper 0.209")
    verdicts = [finding.verdict.capitalize() for finding in findings(results)]
    expect(page.locator("#experiment .verdict")).to_contain_text(verdicts)
    expect(page.locator("#experiment")).to_contain_text("Seeds for each system: 1")
    expect(page.locator("#experiment-quality-plot")).to_contain_text("LeakGAN")


def test_transfer_opens_on_an_example_and_follows_typing(page):
    every = ["Rewrite (ours, pretrained)", "Edit (ours)", "Cross-aligned", "Controlled"]
    every += ["Aligned", "VAE"]
    open_tab(page, "Transfer")
    expect(page.locator("#rewrites .card h3")).to_have_text(every[:3])
    expect(page.locator("#rewrites .card").first).to_contain_text(
        "HuggingFaceTB/SmolLM2-360M (720 MB)"
    )
    page.get_by_label("Show the other models too").check()
    expect(page.locator("#rewrites .card h3")).to_have_text(every)
    expect(page.locator("#rewrites")).to_contain_text("reads as negative")
    expect(page.locator("#rewrites")).to_contain_text("Reconstruction, not a transfer")
    expect(page.locator("#content-plot")).to_contain_text("After the adversarial phase")
    assert traces(page, "content-plot")[1:3] == ["Real positive", "Made negative"]
    page.get_by_text("The others' vector z").click()
    expect(page.locator("#content-plot")).to_contain_text("Aligned")
    assert "Published systems" in traces(page, "transfer-plot")
    page.get_by_text("I love this place").click()
    expect(page.locator("#rewrites")).to_contain_text("reads as positive")
    page.get_by_label("Your text").fill("<b>Zoë</b> was rude")
    edit = page.locator("#rewrites .rewrite").first
    expect(edit).to_contain_text("<b>Zoë</b> was")
    expect(edit.locator("ins")).to_have_count(1)
    page.get_by_role("radio", name="Negative").check()
    expect(page.locator("#rewrites")).to_contain_text("You asked for negative")
    page.get_by_label("Your text").fill("bad " * 300)
    expect(page.locator("#rewrites")).to_contain_text("The limit here is 1,000 characters")


def test_a_rewrite_dims_while_that_of_a_newer_text_is_awaited(page):
    open_tab(page, "Transfer")
    expect(page.locator("#rewrites .rewrite").first).to_be_visible()
    page.locator("#content-plot .js-plotly-plot").wait_for()
    held, shown = [], page.locator("#rewrites .html-container")
    page.route("**/queue/join*", lambda route: held.append(route), times=1)
    page.get_by_label("Your text").fill("The soup was bad.")
    expect(shown).to_have_css("filter", "opacity(0.4)")
    expect(page.locator("#rewrites .progress-text")).to_be_hidden()
    held[0].continue_()
    expect(shown).to_contain_text("The soup was")
    expect(shown).to_have_css("filter", "none")


def test_a_small_classifier_says_how_a_rewrite_reads_and_gives_no_tick(page):
    open_tab(page, "Transfer")
    edit = page.locator("#rewrites .card").nth(1)
    expect(edit).to_contain_text("reads as positive")
    expect(edit).not_to_contain_text("✓")
    page.get_by_label("Your text").fill("这家餐厅很难吃")
    expect(edit).to_contain_text("? cannot read it")
    page.get_by_label("Your text").fill("The food was bad.\nThe tagliatelle was unpalatable.")
    expect(edit).to_contain_text(re.compile("Line 2: .*unpalatable"))
    page.get_by_label("Your text").fill("The tagliatelle was unpalatable.")
    page.get_by_role("radio", name="Positive").check()
    expect(page.locator("#rewrites")).to_contain_text("You asked for positive")
    expect(edit).to_contain_text("unpalatable")


def test_the_puzzles_scramble_a_sentence_and_mark_what_comes_back(page):
    open_claims(page)
    cards = page.locator("#playgrounds .card")
    expect(cards.locator("h3")).to_have_text(["Break a cipher", "Restore the word order"])
    page.get_by_text("We waited an hour").click()
    plain = "we waited an hour for our table .".split()
    key = catgan.load("yelp-cipher-60/cross-aligned").puzzle.key
    expect(cards.first.locator(".sentence").first).to_have_text(
        " ".join(key.get(word, word) for word in plain)
    )
    for card, corpus in zip(cards.all(), ("yelp-cipher-60", "yelp-shuffled"), strict=True):
        given, shown = (row.split() for row in card.locator(".sentence").all_inner_texts())
        assert [shown] == catgan.load(f"{corpus}/cross-aligned").solve([given])
        right, wrong = (card.locator(kind).all_inner_texts() for kind in (".right", ".wrong"))
        assert right == [word for word in plain if word in right]
        assert sorted(right + wrong) == sorted(shown)
        expect(card).to_contain_text(f"{len(right)} of 8 right")
    assert given != plain
    assert sorted(given) == sorted(plain)
    for text, message in [
        ("<img src=x> xylophonist", "does not know “<”"),
        ("good " * 16, "reads 1 to 15 words"),
        ("good " * 50, "The limit here is 200 characters"),
        ("We waited 20 minutes.", "[number]"),
        (" ", "Type a short sentence"),
    ]:
        page.get_by_label("A sentence to scramble").fill(text)
        expect(page.locator("#playgrounds")).to_contain_text(message)


def test_a_cipher_model_without_its_key_is_not_offered(solver, tmp_path):
    for name in ("keyed", "published"):
        solver.copy(tmp_path / name / "parallel")
    training = solver.manifest.training
    puzzle = {name: value for name, value in training["puzzle"].items() if name != "key"}
    manifest = replace(solver.manifest, training=training | {"puzzle": puzzle})
    manifest.save(tmp_path / "published/parallel")
    catalogue = Catalogue(root=tmp_path, is_owners=False)
    assert puzzles.offered(catalogue) == ["keyed/parallel"]
    assert transfer.offered(catalogue) == []


def test_the_puzzles_scores_stand_beside_the_papers(page):
    open_claims(page)
    results = shipped()["decipherment"]
    seeds = [run.figures["recovered"] for run in results.measured("Cross-aligned", "60%").values()]
    ours = sum(seeds) / len(seeds)
    row = page.locator("#puzzle-table tr", has=page.get_by_text("Cross-aligned", exact=True))
    expect(row.locator("td").nth(1)).to_have_text(re.compile(rf"^{ours:.1f}.*paper 74\.7$"))
    expect(page.locator("#rate-plot")).to_contain_text("Unigram matching")
    plotted = page.locator("#rate-plot .js-plotly-plot").evaluate(
        "plot => plot.data.find(trace => trace.name == 'Cross-aligned')"
    )
    assert (plotted["x"], plotted["y"][1]) == ([20, 60, 100], pytest.approx(ours))
    page.locator("#puzzle-table summary").last.click()
    for width in (1280, 1200, 820, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("#puzzle-table .scrolls").evaluate(
            "table => table.scrollWidth <= table.clientWidth"
        ), width
    expect(page.locator("#puzzle-table .verdict").first).to_be_visible()
    expect(page.locator("#puzzle-table .verdict")).to_have_count(8)


def test_a_corpus_without_transfer_models_is_refused():
    with pytest.raises(CatGANError, match="corpus"):
        transfer.begin(Catalogue(), "news", "Bad news.", None)
