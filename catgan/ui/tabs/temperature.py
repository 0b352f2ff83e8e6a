"""The Temperature tab: one slider, fixed noise, and what changes."""

from dataclasses import replace
from functools import partial
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, one_of
from catgan.models.catalogue import Catalogue
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.text_generator import SamplingOptions, Shares
from catgan.serving.service import Service
from catgan.storage.finding import corpus_of
from catgan.ui import controls, streaming
from catgan.ui.address import Address
from catgan.ui.link import Link
from catgan.ui.tabs import common
from catgan.ui.tabs.common import PREFIX, SEED, TAU, TEMPERATURE
from catgan.ui.views import curves, sentences
from catgan.ui.views.colours import category_colour
from catgan.ui.views.markup import parts

_SENTENCES = 8
_NOISE = "The random noise is held fixed, so every change is the temperature's doing."


def _describe(catalogue: Catalogue, link: Link) -> None:
    name = common.read_model(catalogue, link, catalogue.names())
    about = catalogue.about[corpus_of(name)]
    TEMPERATURE.read(link, default=about.temperature, step=0.01)
    common.read_truncation(link, NONE)  # Truncation would hide the temperature's effect.
    SEED.read(link)
    common.read_category(catalogue, link, name)
    PREFIX.read(link, label="After the words", default=about.opening)
    TAU.read(link)


def samples_view(catalogue: Catalogue, name: str, temperature: float, seed: int) -> str:
    return _cards(catalogue, name, SamplingOptions(temperature, seed)).result()


def _cards(catalogue: Catalogue, name: str, options: SamplingOptions) -> sentences.Cards:
    """First drafts, since a choice among several would swap one sentence for another."""
    model = catalogue.generator(name)
    count = min(4, max(1, _SENTENCES // len(model.categories)))
    return sentences.Cards(Service(catalogue), model, count, replace(options, drafts=1))


def _screened(catalogue: Catalogue, prefix: str, shares: Shares) -> Shares:
    """The next words, without the name of any that would make the opening harmful."""
    service = Service(catalogue)
    service.check(prefix)
    withheld = service.withheld([f"{prefix} {sentences.token_label(token)}" for token, _ in shares])
    return [
        ("(withheld)" if is_withheld else token, share)
        for (token, share), is_withheld in zip(shares, withheld, strict=True)
    ]


def bars_view(
    catalogue: Catalogue,
    name: str,
    temperature: float,
    category: str,
    prefix: str | None,
    cut: Truncation = NONE,
) -> str:
    model, prefix = catalogue.generator(name), prefix or ""
    shares = _screened(catalogue, prefix, model.next_words(category, prefix, temperature, 8, cut))
    return sentences.bars(shares, category_colour(*model.category_indices(category)))


def tau_view(
    catalogue: Catalogue, name: str, tau: float, seed: int, category: str, prefix: str | None
) -> str:
    model, prefix = catalogue.generator(name), prefix or ""
    shares = model.soft_token(category, prefix, TAU.check(tau), seed, 4)
    shares = _screened(catalogue, prefix, shares)
    word = sentences.token_label(shares[0][0])
    note = parts.note(f"With this noise the word after “{prefix}…” is “{word}” at every τ.")
    return sentences.bars(shares, category_colour(*model.category_indices(category))) + note


def _at_temperature(
    catalogue: Catalogue,
    name: str,
    temperature: float,
    rule: str,
    seed: int,
    category: str,
    prefix: str | None,
) -> tuple[Any, ...]:
    """The sentences, the next word's bars, the curve, and its caption."""
    name = one_of("model", name, catalogue.names())
    temperature, cut = TEMPERATURE.check(temperature), common.truncation_of(rule)
    cards = _cards(
        catalogue, name, SamplingOptions(temperature, seed, truncation=cut)
    ).now_or_live()
    try:
        bars = bars_view(catalogue, name, temperature, category, prefix, cut)
    except CatGANError as error:
        bars = parts.notice(str(error))
    return cards, bars, *curves.with_marker(catalogue, name, temperature, cut)


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab) -> None:
    controls.lead("Drag the slider, and watch the same sentences go from dull to wild.")
    address = Address("temperature", tab, partial(_describe, catalogue), catalogue)
    with gr.Accordion("Corpus, model and options", open=False), gr.Row():
        address.show("corpus")
        address.show("model", min_width=250)
        address.show("cut", min_width=190)
    with gr.Row(elem_classes="in-sight"):
        address.show("t", min_width=260)
    with gr.Row():
        with gr.Column(scale=3, min_width=320):
            samples = controls.html(elem_id="tempered")
            banner = controls.html(elem_id="tempered-base")
        with gr.Column(scale=2, min_width=320):
            curve = controls.plot("temperature-curve")
            caption = controls.html(elem_id="curve-caption")
            controls.note(_NOISE)
            common.noise_button(address)
    with gr.Row():
        with gr.Column(min_width=320):
            controls.heading(
                "The next word",
                "Low temperatures pile the chances on a few words; high ones spread them out.",
            )
            with gr.Row():
                address.show("category")
                address.show("prefix", min_width=140)
            bars = controls.html(elem_id="next-words")
        with gr.Column(min_width=320):
            controls.heading(
                "The other temperature, τ",
                "In the paper, gradients pass through a blend of words, the soft token. A larger τ "
                "sharpens the blend towards the word drawn, and never changes which word that is.",
            )
            address.show("tau")
            soft = controls.html(elem_id="soft-token")

    keys = ["model", "t", "cut", "seed", "category", "prefix"]
    outputs = [samples, bars, curve, caption]
    streaming.follow(address, partial(_at_temperature, catalogue), keys, outputs, banner.change)
    keys = ["model", "tau", "seed", "category", "prefix"]
    address.follow(partial(tau_view, catalogue), keys, [soft], **controls.SAMPLING)
    address.keep(resets={"corpus": ["model", "t", "cut", "category", "prefix"], "model": []})
    common.announce(catalogue, page, address, banner)
