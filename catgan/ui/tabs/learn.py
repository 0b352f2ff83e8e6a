"""The Learn tab: CatGAN training live, one word through it, and cross-alignment."""

import gradio as gr

from catgan.models.catalogue import Catalogue
from catgan.models.traces.catgan import REFERENCE_SAMPLES, CatGANTrace
from catgan.models.traces.cross_alignment import CrossAlignmentTrace
from catgan.serving.service import Service
from catgan.storage.finding import corpus_of
from catgan.ui import controls
from catgan.ui.address import Address, switched_parts
from catgan.ui.link import Link
from catgan.ui.tabs import common, live_run
from catgan.ui.tabs.common import PREFIX, SEED, SENTENCE, TAU
from catgan.ui.views import lessons
from catgan.ui.views.markup import parts

_PARTS = {"evolution": "Live run", "catgan": "One word", "cross-alignment": "Cross-alignment"}


def _lesson(catalogue: Catalogue, method: str) -> str | None:
    """The name of a model of this method that was stored with its discriminator for a diagram."""
    for name in catalogue.lessons():
        checkpoint = catalogue.checkpoints[name]
        if checkpoint.manifest.method == method and checkpoint.has_discriminator:
            return name
    return None


def _reliability(catalogue: Catalogue, name: str) -> str:
    """How to read the discriminator's scores, and how often it is right."""
    kept = [entry for entry in catalogue.checkpoints[name].log() if entry.get("kept")]
    accuracy = kept[-1]["figures"]["discriminator"]
    return (
        f"Above 50% means more real than the average of {REFERENCE_SAMPLES} generated sentences. "
        f"Given one real and one generated sentence, this discriminator scores the real one "
        f"higher {accuracy:.0%} of the time, and guessing would manage 50%."
    )


def _build_one_word(catalogue: Catalogue, name: str) -> None:
    service, about = Service(catalogue), catalogue.about[corpus_of(name)]

    def describe(link: Link) -> None:
        common.read_category(catalogue, link, name)
        PREFIX.read(link, label="The words so far", default=about.opening)
        TAU.read(link, label="Sharpness τ")
        SEED.read(link)
        SENTENCE.read(link, default=next(iter(about.examples), ""))

    controls.lead(
        "CatGAN trains two networks against each other: a generator writes sentences of a "
        "category, and a discriminator learns to catch them. Follow one word through both."
    )
    address = Address("catgan", None, describe, catalogue)
    with gr.Row(equal_height=True):
        address.show("category")
        address.show("prefix")
        address.show("tau", min_width=220)
    common.noise_button(address)
    diagram = controls.html(elem_id="catgan-diagram")
    controls.heading("Try the discriminator", _reliability(catalogue, name))
    address.show("text")
    scores = controls.html(elem_id="discriminated")
    controls.note(about.description)

    def draw(category: str, prefix: str | None, tau: float, seed: int) -> str:
        trace = catalogue.derived(name, CatGANTrace)
        return lessons.catgan(service, trace, category, prefix or "", TAU.check(tau), seed)

    def score(text: str | None, seed: int) -> str:
        trace = catalogue.derived(name, CatGANTrace)
        return lessons.discriminated(service, trace, SENTENCE.check(text or ""), SEED.check(seed))

    address.follow(draw, ["category", "prefix", "tau", "seed"], [diagram])
    address.follow(score, ["text", "seed"], [scores])
    address.keep(redraws=False)


def _build_alignment(catalogue: Catalogue, name: str) -> None:
    service, about = Service(catalogue), catalogue.about[corpus_of(name)]
    styles = common.category_choices(catalogue.checkpoints[name].manifest.categories)

    def describe(link: Link) -> None:
        SENTENCE.read(link, label="A short sentence", default=next(iter(about.examples), ""))
        controls.Choice("style", "The style it has", choices=styles, radio=True).read(link)

    controls.lead(
        "Cross-alignment learns to change a sentence's style from two piles of unrelated "
        "sentences, one in each style. It never sees a sentence beside its rewrite."
    )
    address = Address("cross-alignment", None, describe, catalogue)
    with gr.Row(equal_height=True):
        address.show("text", scale=2)
        address.show("style", min_width=260)
    diagram = controls.html(elem_id="alignment-diagram")
    controls.note(about.description)

    def draw(text: str | None, style: str) -> str:
        trace = catalogue.derived(name, CrossAlignmentTrace)
        return lessons.cross_alignment(service, trace, SENTENCE.check(text or ""), style)

    address.follow(draw, ["text", "style"], [diagram])
    address.keep(redraws=False)


def build(catalogue: Catalogue) -> gr.Radio:
    """Returns the control that chooses the part. Its values are places in the address."""
    switch, (live, word, alignment) = switched_parts(_PARTS, "topic")
    with live:
        live_run.build()
    diagrams = ((word, "catgan", _build_one_word), (alignment, "cross-aligned", _build_alignment))
    for column, method, build_diagram in diagrams:
        with column:
            if name := _lesson(catalogue, method):
                build_diagram(catalogue, name)
            else:
                controls.html(parts.notice("No model here was stored with its discriminator."))
    return switch
