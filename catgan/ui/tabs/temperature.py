"""The Temperature tab: one slider, fixed noise, and what changes."""

from functools import partial
from typing import Any

import gradio as gr

from catgan.errors import number, one_of
from catgan.models.catalogue import Catalogue, corpus_of
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.text_generator import MAX_PREFIX_CHARACTERS, Sampling, Shares
from catgan.seeds import MAX_SEED
from catgan.serving.service import Service
from catgan.ui import controls, live, pretrained, truncation
from catgan.ui.address import Address
from catgan.ui.link import Link
from catgan.ui.views import curves, markup, sentences
from catgan.ui.views.colours import category_colour

_SENTENCES = 8


def samples_view(
    catalogue: Catalogue, name: str, temperature: float, seed: int, cut: Truncation = NONE
) -> str:
    return _cards(catalogue, name, temperature, seed, cut).result()


def _cards(
    catalogue: Catalogue, name: str, temperature: float, seed: int, cut: Truncation
) -> sentences.Cards:
    model = catalogue.generator(name)
    temperature = number("The temperature", temperature, *controls.TEMPERATURES)
    count = min(4, max(1, _SENTENCES // len(model.categories)))
    options = Sampling(temperature, seed, truncation=cut)
    return sentences.Cards(Service(catalogue), model, count, options)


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
    model = catalogue.generator(name)
    shares = model.next_words(category, prefix or "", temperature, 8, cut)
    shares = _screened(catalogue, prefix or "", shares)
    return sentences.bars(shares, _colour(model.categories, category))


def tau_view(
    catalogue: Catalogue, name: str, tau: float, seed: int, category: str, prefix: str | None
) -> str:
    model = catalogue.generator(name)
    shares = model.soft_token(category, prefix or "", number("τ", tau, *controls.TAUS), seed, 4)
    shares = _screened(catalogue, prefix or "", shares)
    return sentences.bars(shares, _colour(model.categories, category)) + markup.note(
        f"With this noise the word after “{prefix or ''}…” is "
        f"“{sentences.token_label(shares[0][0])}” at every τ."
    )


def _colour(categories: list[str], category: str) -> str:
    return category_colour(categories.index(one_of("category", category, categories)))


def _settle(catalogue: Catalogue, link: Link) -> None:
    name = pretrained.linked(catalogue, link, truncated=False)  # Truncation would hide the effect.
    categories = catalogue.checkpoints[name].manifest.learned
    link.number("seed", 0, MAX_SEED, controls.FIRST_SEED)
    link.choice("category", controls.category_choices(categories), categories[-1])
    link.text("prefix", catalogue.about[corpus_of(name)].opening)
    link.number("tau", *controls.TAUS, 1)


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab) -> None:
    names = catalogue.names()
    about = catalogue.about[corpus_of(names[0])]
    categories = catalogue.checkpoints[names[0]].manifest.learned
    controls.html(
        markup.lead(
            "Drag the slider and watch the same sentences go from dull to wild: "
            "the random noise is held fixed, so every change is the temperature's doing."
        )
    )
    address = Address("temperature", tab, partial(_settle, catalogue))
    with gr.Row():
        corpus, model = controls.corpus_picker(catalogue, names), controls.model_picker(names)
        rule = truncation.picker()
    with gr.Row(elem_classes="in-sight"):
        temperature = controls.temperature_slider(about.temperature, step=0.01)
    banner, samples = controls.html(elem_id="tempered-base"), controls.html(elem_id="tempered")
    seed = gr.Number(controls.FIRST_SEED, precision=0, visible="hidden")
    more = gr.Button("Draw new noise")
    with gr.Row():
        with gr.Column(min_width=320):
            controls.html(
                markup.heading(
                    "The next word",
                    "Low temperatures pile the chances on a few words; high ones spread them out.",
                )
            )
            with gr.Row():
                choices = controls.category_choices(categories)
                category = controls.dropdown("Category", choices, categories[-1])
                prefix = gr.Textbox(
                    about.opening,
                    label="After the words",
                    max_length=MAX_PREFIX_CHARACTERS,
                    max_lines=1,
                    min_width=140,
                )
            bars = controls.html(elem_id="next-words")
        with gr.Column(min_width=320):
            controls.html(sentences.HTML.trade_off())
            curve = controls.plot("temperature-curve")
    controls.html(
        markup.heading(
            "The other temperature, τ",
            "In the paper, gradients pass through a blend of words, the soft token. A larger τ "
            "sharpens the blend towards the word drawn, and never changes which word that is.",
        )
    )
    with gr.Row():
        tau = gr.Slider(
            *controls.TAUS, 1, step=0.1, label="Training temperature τ", buttons=[], min_width=320
        )
        with gr.Column(min_width=320):
            soft = controls.html(elem_id="soft-token")

    def at_temperature(
        name: str, heat: float, rule: str, noise: int, *place: str
    ) -> tuple[Any, ...]:
        name = one_of("model", name, catalogue.names())
        heat = number("The temperature", heat, *controls.TEMPERATURES)
        cut = truncation.of_value(rule)
        return (
            _cards(catalogue, name, heat, noise, cut).now_or_live(),
            controls.or_notice(bars_view, catalogue, name, heat, *place, cut),
            curves.with_marker(catalogue, name, None if cut.rules else heat),
        )

    place = [seed, category, prefix]
    shown = [samples, bars, curve]
    inputs = [model, temperature, rule, *place]
    live.follow(at_temperature, inputs, shown, address.select, banner.change)
    soften = partial(tau_view, catalogue)
    controls.follow(soften, [model, tau, *place], [soft], address, **controls.SAMPLING)
    fields = {"corpus": corpus, "model": model, "t": temperature, "cut": rule, "seed": seed}
    resets = {"corpus": ["model", "t", "cut", "category", "prefix"], "model": []}
    address.keep(fields | {"category": category, "prefix": prefix, "tau": tau}, resets)
    pretrained.announce(catalogue, page, address, banner)
    more.click(controls.new_seed, None, seed, **controls.EVENT)
