"""The How it works tab."""

from playwright.sync_api import expect

from catgan.data.text.detokenize import render
from catgan.evaluation.history import History
from catgan.models.traces.catgan import CatGANTrace
from catgan.storage.finding import find
from tests.ui.browsing import choose, field, open_lesson, slider, traces


def test_the_visitors_choice_flows_through_catgan(page):
    trace = CatGANTrace(find("yelp-lesson/catgan"))
    open_lesson(page, "CatGAN")
    choose(page, "Category", "Negative")
    field(page, "The words so far").fill("Our waiter")
    written = trace.step("negative", "Our waiter", 1, 0, 1).sentence
    expect(page.locator("#catgan-diagram .written")).to_have_text(
        render(written, trace.manifest.tokenizer)
    )
    expect(page.locator("#catgan-diagram .flow > li")).to_have_count(6)
    field(page, "Your sentence").fill("Lovely soup!")
    (scores,) = trace.scores([trace.read("Lovely soup!")])
    row = page.locator("#discriminated tr", has_text="Lovely soup!")
    expect(row.locator(".score")).to_have_text([f"{score:.0%}" for score in scores])
    field(page, "Your sentence").fill("<b>xylophonist</b>")
    expect(page.locator("#discriminated")).to_contain_text("<b>xylophonist</b>")
    expect(page.locator("#discriminated .notice")).to_contain_text("“xylophonist”")


def test_a_run_plays_pauses_and_steps_with_its_childrens_sentences(page):
    checkpoint = find("yelp-lesson/catgan")
    open_lesson(page, "Evolution")
    expect(page.locator("#children .won").first).to_be_visible()
    slider(page, "Iteration").fill("30")
    page.get_by_role("button", name="Step on").click()
    expect(slider(page, "Iteration")).to_have_value("31")
    tokens = History.of(checkpoint).iterations[30]["sentences"]["tokens"][0]
    expect(page.locator("#children .written").first).to_have_text(
        render(tokens, checkpoint.manifest.tokenizer)
    )
    expect(page.locator("#moments thead")).to_contain_text("Iteration 30")
    page.get_by_role("button", name="Play").click()
    expect(slider(page, "Iteration")).not_to_have_value("31")
    page.get_by_role("button", name="Pause").click()
    slider(page, "Iteration").fill("99")
    page.get_by_role("button", name="Play").click()
    expect(slider(page, "Iteration")).to_have_value("100")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_any_shipped_run_is_replayed_from_its_log(page):
    open_lesson(page, "Evolution")
    choose(page, "Corpus", "Yelp reviews")
    expect(page.locator("#children .written")).to_have_count(8)
    again = History.of(find("yelp/catgan")).second_judgements()
    expect(page.locator("#children")).to_contain_text(
        f"fresh noise {len(again)} times, and the same one won {sum(again)} of them"
    )
    choose(page, "Model", "CatGAN (CNN discriminator)")
    expect(slider(page, "Iteration")).to_have_attribute("max", "500")
    slider(page, "Iteration").fill("321")
    survivor = History.of(find("yelp/catgan-cnn")).survivors()[320]
    row = page.locator("#children tr", has_text="survives")
    expect(row).to_contain_text(f"{survivor['objective']}, τ {survivor['tau']:.2f}")
    expect(page.locator("#run-quality-plot")).to_contain_text("end of pre-training")
    assert traces(page, "tau-plot") == ["Chosen by evolution", "Plain schedule"]
    choose(page, "Corpus", "Assistant requests")
    expect(page.locator("#moments tbody tr")).to_have_count(10)
    choose(page, "Corpus", "News")
    expect(page.locator("#moments tbody tr")).to_have_count(1)
    choose(page, "Model", "LeakGAN")
    expect(page.locator("#children")).to_contain_text("LeakGAN trains without evolution")
    expect(page.locator("#tau-plot")).to_be_hidden()


def test_a_typed_sentence_flows_through_cross_alignment(page):
    open_lesson(page, "Cross-alignment")
    diagram = page.locator("#alignment-diagram")
    field(page, "A short sentence").fill("The soup was cold.")
    expect(diagram.locator(".tokens span")).to_have_text(["the", "soup", "was", "cold", "."])
    expect(diagram).to_contain_text("Transfer, as positive")
    expect(diagram.locator(".score")).to_have_count(4)
    page.get_by_role("radio", name="Positive").check()
    expect(diagram).to_contain_text("Transfer, as negative")
    field(page, "A short sentence").fill("One. Two.")
    expect(diagram).to_contain_text("Type one sentence")
