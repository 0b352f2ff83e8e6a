"""The Generate tab: the categories side by side."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import urlencode

import gradio as gr
import pandas as pd

from catgan.errors import number, one_of, whole_number
from catgan.models.catalogue import Catalogue, corpus_of
from catgan.models.text_generator import MAX_PREFIX_CHARACTERS, Sample, Sampling
from catgan.seeds import MAX_SEED
from catgan.serving.service import Service
from catgan.ui import controls, live, pretrained, truncation
from catgan.ui.address import Address
from catgan.ui.link import Link
from catgan.ui.views import markup, sentences

MAX_COUNT = 20
MAX_SENTENCES = 200
"""The most that the page shows, over all categories."""
_COUNT = 5


def view(
    catalogue: Catalogue,
    name: str,
    count: int,
    temperature: float,
    seed: int,
    prefix: str | None,
    rule: str = "",
) -> str:
    """The finished cards."""
    service = Service(catalogue)
    return _cards(catalogue, service, name, count, temperature, seed, prefix, rule).result()


def _cards(
    catalogue: Catalogue,
    service: Service,
    name: str,
    count: int,
    temperature: float,
    seed: int,
    prefix: str | None,
    rule: str = "",
) -> sentences.Cards:
    name, prefix = one_of("model", catalogue.resolve(name), catalogue.names()), prefix or ""
    model = catalogue.generator(name)
    count = whole_number("The number of sentences", count, 1, MAX_COUNT)
    temperature = number("The temperature", temperature, *controls.TEMPERATURES)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    fitting = min(count, max(1, MAX_SENTENCES // len(model.categories)))
    cut = truncation.of_value(rule)
    query = {"model": name, "n": count, "t": temperature, "seed": seed, "prefix": prefix}
    query["cut"] = urlencode(cut.rules)

    def footer(shown: Sequence[Sample]) -> str:
        html = ""
        if fitting < count:
            html += markup.note(f"The page shows at most {MAX_SENTENCES} sentences.")
        if shown:
            frame = pd.DataFrame(shown)[["category", "text", "copied"]]
            frame = frame.assign(model=name, temperature=temperature, seed=seed, **cut.rules)
            none_withheld = len(shown) == fitting * len(model.categories)
            html += str(sentences.HTML.share(frame, query if none_withheld else None))
        return html + markup.note(catalogue.defaults(name).description)

    options = Sampling(temperature, seed, prefix, truncation=cut)
    return sentences.Cards(service, model, fitting, options, footer)


def _first_view(catalogue: Catalogue, name: str) -> str:
    """The cards that are part of the page itself, before any event has run."""
    if name in catalogue.bases():
        return pretrained.LOADING
    service, temperature = Service(catalogue), catalogue.defaults(name).temperature
    if catalogue.root in catalogue.checkpoints[name].folder.parents:
        service.screens = False  # A test screens these fixed sentences, so that start-up need not.
    return _cards(catalogue, service, name, _COUNT, temperature, controls.FIRST_SEED, "").result()


def _settle(catalogue: Catalogue, link: Link) -> None:
    about = catalogue.about[corpus_of(pretrained.linked(catalogue, link))]
    link.number("n", 1, MAX_COUNT, _COUNT)
    link.number("seed", 0, MAX_SEED, controls.FIRST_SEED)
    link.text("prefix", placeholder=_suggestion(about.opening))


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab | None = None) -> None:
    names = catalogue.names()
    about, defaults = catalogue.about[corpus_of(names[0])], catalogue.defaults(names[0])
    service = Service(catalogue)
    filtering = "Nothing is filtered or picked."
    if service.screens:
        filtering = "Nothing is picked, and what may be hateful or harmful shows as withheld."
    controls.html(
        markup.lead(
            "The chosen model wrote every sentence below, told only which category to write. "
            + filtering
        )
    )
    address = Address("generate", tab, partial(_settle, catalogue))
    with gr.Row():
        corpus, model = controls.corpus_picker(catalogue, names), controls.model_picker(names)
        temperature = controls.temperature_slider(defaults.temperature)
        rule = truncation.picker(defaults.truncation)
    first = _first_view(catalogue, names[0])
    more = gr.Button("Write new sentences", variant="primary", render=False)
    with gr.Row(equal_height=True):
        prefix = gr.Textbox(
            label="Opening words",
            placeholder=_suggestion(about.opening),
            max_length=MAX_PREFIX_CHARACTERS,
            max_lines=1,
            scale=2,
            min_width=200,
        )
        count = gr.Number(_COUNT, label=f"Sentences (1–{MAX_COUNT})", precision=0, min_width=150)
        seed = gr.Number(controls.FIRST_SEED, label="Seed", precision=0, min_width=100)
    more.render()
    banner, output = controls.html(elem_id="base"), controls.html(first, "samples")

    def redraw(*values: Any) -> list[Any]:
        return [_cards(catalogue, service, *values).now_or_live()]

    fields = {"model": model, "n": count, "t": temperature, "seed": seed, "prefix": prefix}
    fields["cut"] = rule
    live.follow(redraw, list(fields.values()), [output], address.select, banner.change)
    resets = {"corpus": ["model", "t", "cut", "prefix"], "model": []}
    address.keep({"corpus": corpus, **fields}, resets, redraws=False)
    pretrained.announce(catalogue, page, address, banner)
    more.click(controls.new_seed, None, seed, **controls.EVENT)


def _suggestion(opening: str) -> str:
    return f"Optional, such as “{opening}”" if opening else "Optional"
