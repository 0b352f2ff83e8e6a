"""The Learn tab's two diagrams."""

from playwright.sync_api import expect

from catgan.data.text.detokenize import render
from catgan.models.traces.catgan import CatGANTrace
from catgan.storage.finding import find
from tests.ui.browsing import choose, field, open_lesson


def test_the_visitors_choice_flows_through_catgan(page):
    trace = CatGANTrace(find("yelp-lesson/catgan"))
    open_lesson(page, "One word")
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


def test_a_typed_sentence_flows_through_cross_alignment(page):
    open_lesson(page, "Cross-alignment")
    diagram = page.locator("#alignment-diagram")
    field(page, "A short sentence").fill("The soup was cold.")
    expect(diagram.locator(".tokens span")).to_have_text(["the", "soup", "was", "cold", "."])
    expect(diagram).to_contain_text("Transfer, as positive")
    expect(diagram.locator(".score")).to_have_count(4)
    expect(diagram.locator(".notice")).to_have_count(0)
    page.get_by_role("radio", name="Positive").check()
    expect(diagram).to_contain_text("Transfer, as negative")
    expect(diagram.locator(".notice")).to_contain_text("This sentence seems to be negative")
    field(page, "A short sentence").fill("One. Two.")
    expect(diagram).to_contain_text("Type one sentence")
