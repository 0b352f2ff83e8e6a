"""The How it works tab: a diagram for each paper, and a run of evolution to play."""

import json
from collections.abc import Sequence

import gradio as gr

from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, number, whole_number
from catgan.evaluation.history import History
from catgan.models.catalogue import Catalogue, corpus_of
from catgan.models.text_generator import MAX_PREFIX_CHARACTERS
from catgan.models.traces.catgan import REFERENCE_SAMPLES, CatGANTrace
from catgan.models.traces.cross_alignment import CrossAlignmentTrace
from catgan.seeds import MAX_SEED
from catgan.serving.service import WITHHELD, Service
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER, Address
from catgan.ui.link import Link
from catgan.ui.tabs import evolution
from catgan.ui.views import lessons, markup

_PARTS = {"catgan": "CatGAN", "evolution": "Evolution", "cross-alignment": "Cross-alignment"}
_SCREENED = 2
"""The most samples of a category that the discriminator's table shows."""
_ABSENT = markup.notice("No model here was stored with its discriminator.")


def _lesson(catalogue: Catalogue, method: str) -> str | None:
    for name in catalogue.lessons():
        checkpoint = catalogue.checkpoints[name]
        if checkpoint.manifest.method == method and checkpoint.has_discriminator:
            return name
    return None


def _reliability(catalogue: Catalogue, name: str) -> str:
    kept = [check for check in catalogue.derived(name, History.of).checks if check["kept"]]
    accuracy = kept[-1]["figures"]["discriminator"]
    return (
        f"Above 50% means more real than the average of {REFERENCE_SAMPLES} generated sentences. "
        f"Given one real and one generated sentence, this discriminator scores the real one "
        f"higher {accuracy:.0%} of the time, and guessing would manage 50%."
    )


def _screen(
    service: Service, typed: str, written: Sequence[list[str]], tokenizer: Tokenizer
) -> None:
    """Refuse a whole diagram if the visitor's text or one of the model's sentences is withheld."""
    service.check(typed)
    if any(service.withheld([render(tokens, tokenizer) for tokens in written])):
        raise CatGANError(f"{WITHHELD} Try other words, or new noise.")


def _catgan(catalogue: Catalogue, name: str) -> None:
    service = Service(catalogue)
    about = catalogue.about[corpus_of(name)]
    categories = catalogue.checkpoints[name].manifest.learned
    choices, typed = controls.category_choices(categories), next(iter(about.examples), "")

    def settle(link: Link) -> None:
        link.choice("category", choices, categories[-1])
        link.text("prefix", about.opening)
        link.number("tau", *controls.TAUS, 1)
        link.number("seed", 0, MAX_SEED, controls.FIRST_SEED)
        link.text("text", typed)

    controls.html(
        markup.lead(
            "CatGAN trains two networks against each other: a generator writes sentences of a "
            "category, and a discriminator learns to catch them. Follow one word through both."
        )
    )
    address = Address("catgan", None, settle)
    with gr.Row(equal_height=True):
        category = controls.dropdown("Category", choices, categories[-1])
        prefix = gr.Textbox(
            about.opening, label="The words so far", max_length=MAX_PREFIX_CHARACTERS, max_lines=1
        )
        tau = gr.Slider(*controls.TAUS, 1, step=0.1, label="Sharpness τ", buttons=[], min_width=220)
    seed = gr.Number(controls.FIRST_SEED, precision=0, visible="hidden")
    more = gr.Button("Draw new noise")
    diagram = controls.html(elem_id="catgan-diagram")
    controls.html(markup.heading("Try the discriminator", _reliability(catalogue, name)))
    text = gr.Textbox(typed, label="Your sentence", max_length=controls.SHORT_TEXT, max_lines=1)
    scores = controls.html(elem_id="discriminated")
    controls.html(markup.note(about.description))

    def draw(chosen: str, words: str | None, sharpness: float, noise: int) -> str:
        trace = catalogue.derived(name, CatGANTrace)
        words, sharpness = words or "", number("τ", sharpness, *controls.TAUS)
        if service.screens:
            step = trace.step(chosen, words, sharpness, noise, 1)
            _screen(service, words, [step.sentence], trace.manifest.tokenizer)
        return lessons.catgan(trace, chosen, words, sharpness, noise)

    def score(sentence: object, noise: object) -> str:
        trace, sentence = catalogue.derived(name, CatGANTrace), controls.short_text(sentence)
        noise = whole_number("The seed", noise, 0, MAX_SEED)
        if service.screens:
            indices = range(len(trace.categories))
            samples = [row for index in indices for row in trace.samples(index, _SCREENED, noise)]
            _screen(service, sentence, samples, trace.manifest.tokenizer)
        return lessons.discriminated(trace, sentence, noise)

    controls.follow(draw, [category, prefix, tau, seed], [diagram], address)
    controls.follow(score, [text, seed], [scores], address)
    more.click(controls.new_seed, None, seed, **controls.EVENT)
    fields = {"category": category, "prefix": prefix, "tau": tau, "seed": seed, "text": text}
    address.keep(fields, redraws=False)


def _cross_alignment(catalogue: Catalogue, name: str) -> None:
    about = catalogue.about[corpus_of(name)]
    choices = controls.category_choices(catalogue.checkpoints[name].manifest.categories)
    typed = next(iter(about.examples), "")

    def settle(link: Link) -> None:
        link.text("text", typed)
        link.choice("style", choices)

    controls.html(
        markup.lead(
            "Cross-alignment learns to change a sentence's style from two piles of unrelated "
            "sentences, one in each style. It never sees a sentence beside its rewrite."
        )
    )
    address = Address("cross-alignment", None, settle)
    with gr.Row(equal_height=True):
        text = gr.Textbox(
            typed, label="A short sentence", max_length=controls.SHORT_TEXT, max_lines=1, scale=2
        )
        style = gr.Radio(choices, value=choices[0][1], label="The style it has", min_width=260)
    diagram = controls.html(elem_id="alignment-diagram")
    controls.html(markup.note(about.description))

    def draw(sentence: object, chosen: str) -> str:
        trace = catalogue.derived(name, CrossAlignmentTrace)
        service, sentence = Service(catalogue), controls.short_text(sentence)
        if service.screens:
            decodings = trace.passage(sentence, chosen).decodings
            _screen(service, sentence, decodings, trace.manifest.tokenizer)
        return lessons.cross_alignment(trace, sentence, chosen)

    controls.follow(draw, [text, style], [diagram], address)
    address.keep({"text": text, "style": style}, redraws=False)


def build(catalogue: Catalogue, page: gr.Blocks) -> gr.Radio:
    """Returns the control that chooses the part. Its values are places in the address."""
    choices = [(title, place) for place, title in _PARTS.items()]
    part = gr.Radio(choices, value="catgan", label="Topic", container=False, elem_id="topic")
    builders = {
        "catgan": ("catgan", _catgan),
        "cross-alignment": ("cross-aligned", _cross_alignment),
    }
    columns = []
    for place in _PARTS:
        with gr.Column(visible=place == part.value) as column:
            if place == "evolution":
                evolution.build(catalogue, page)
            elif name := _lesson(catalogue, builders[place][0]):
                builders[place][1](catalogue, name)
            else:
                controls.html(_ABSENT)
        columns.append(column)
    update = "({ __type__: 'update', visible: place === chosen })"
    script = f"(chosen) => {json.dumps(list(_PARTS))}.map((place) => {update})"
    part.change(None, part, columns, js=script, **IN_BROWSER)
    return part
