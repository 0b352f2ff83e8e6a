"""The Generate tab: the categories side by side."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

import gradio as gr
import pandas as pd

from catgan.errors import one_of
from catgan.models.catalogue import Catalogue
from catgan.models.text_generator import Sample, SamplingOptions
from catgan.serving.service import Service
from catgan.storage.finding import corpus_of
from catgan.ui import controls, streaming
from catgan.ui.address import Address
from catgan.ui.link import Link
from catgan.ui.tabs import common
from catgan.ui.tabs.common import PREFIX, SEED
from catgan.ui.views import sentences
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

TEMPERATURE = replace(common.TEMPERATURE, high=2.0)
"""This slider goes higher than the other tabs', since hot sampling with min-p can read best."""
COUNT = controls.Number("n", "Sentences (1–20)", 5, low=1, high=20, noun="The count")
DRAFTS = controls.Number(
    "drafts", "Drafts of each (1–8)", low=1, high=8, noun="The number of drafts"
)
MAX_SENTENCES = 200
"""The most that the page shows, over all categories."""
_LEAD = (
    "CatGAN is a contest of two networks: a generator writes sentences by category, like these, "
    "and a discriminator tells them from real ones."
)
_INPUTS = ("model", "n", "t", "seed", "prefix", "cut", "drafts")


def _describe(catalogue: Catalogue, link: Link) -> None:
    name = common.read_model(catalogue, link, catalogue.names())
    defaults, opening = catalogue.defaults(name), catalogue.about[corpus_of(name)].opening
    TEMPERATURE.read(link, default=defaults.temperature)
    COUNT.read(link)
    SEED.read(link)
    PREFIX.read(link, placeholder=f"Begin with “{opening}”" if opening else "Begin with…")
    common.read_truncation(link, defaults.truncation)
    drafts = min(catalogue.drafts(name), DRAFTS.high)
    DRAFTS.read(link, default=drafts)
    link.updates["drafts"]["visible"] = True if drafts > 1 else "hidden"


def view(catalogue: Catalogue, *values: Any) -> str:
    """The finished cards for the values of `_INPUTS`."""
    return _cards(Service(catalogue), *values).result()


def _cards(
    service: Service,
    name: str,
    count: int,
    temperature: float,
    seed: int,
    prefix: str | None,
    rule: str = "",
    drafts: int = 1,
) -> sentences.Cards:
    """Check the values of `_INPUTS`, and queue the sentences that they ask for."""
    catalogue = service.catalogue
    prefix, cut = PREFIX.check(prefix or ""), common.truncation_of(rule)
    name = one_of("model", name, catalogue.names())
    model = catalogue.generator(name)
    count, temperature, seed = COUNT.check(count), TEMPERATURE.check(temperature), SEED.check(seed)
    drafts = DRAFTS.check(drafts) if model.discriminator else 1
    fitting = min(count, max(1, MAX_SENTENCES // len(model.categories)))

    def footer(shown: Sequence[Sample]) -> str:
        html = parts.note(_credit(service, name, temperature, drafts))
        if fitting < count:
            html += parts.note(f"The page shows at most {MAX_SENTENCES} sentences.")
        if shown:
            frame = pd.DataFrame(shown)[["category", "text", "copied"]]
            frame = frame.assign(model=name, temperature=temperature, seed=seed, **cut.rules)
            frame = frame.assign(drafts=drafts) if drafts > 1 else frame
            html += parts.actions([parts.csv_link(frame, "samples.csv")])
        return html

    options = SamplingOptions(temperature, seed, prefix, truncation=cut, drafts=drafts)
    return sentences.Cards(service, model, fitting, options, footer)


def _credit(service: Service, name: str, temperature: float, drafts: int) -> str:
    """Which model wrote the sentences, and what was done to them."""
    credit = f"Written by {model_label(name)} at temperature {temperature:g}."
    if drafts > 1:
        credit += f" Its discriminator kept the best of {drafts} drafts of each sentence."
    credit += " No person picked or edited them."
    if service.screens:
        credit += " What may be hateful or harmful is withheld."
    return f"{credit} {service.catalogue.defaults(name).description}"


def _first_view(catalogue: Catalogue, name: str, *values: Any) -> str:
    """The cards that are part of the page itself, before any event has run."""
    if name in catalogue.bases():
        return parts.note(common.LOADING)
    service = Service(catalogue)
    if catalogue.root in catalogue.checkpoints[name].folder.parents:
        service.screens = False  # A test screens these fixed sentences, so that start-up need not.
    return _cards(service, name, *values).result()


class _OpeningCards:
    """Keeps each model's sentences at its defaults, so that only the first visitor waits."""

    def __init__(self, service: Service) -> None:
        self._service, self._latest = service, dict[str, sentences.Cards]()

    def cards(self, name: str, *values: Any) -> sentences.Cards:
        """The cards for the values of `_INPUTS`, which are written anew unless they were kept."""
        catalogue, link = self._service.catalogue, Link({"model": str(name)})
        model = catalogue.generator(name)
        _describe(catalogue, link)
        if [name, *values] != [link.updates[key]["value"] for key in _INPUTS]:
            return _cards(self._service, name, *values)
        cards = self._latest.get(name)
        if not (cards and cards.job.model is model and _succeeded(cards.job)):
            cards = self._latest[name] = _cards(self._service, name, *values)
        return cards


def _succeeded(job: Future[Any]) -> bool:
    return job.done() and not job.cancelled() and job.exception() is None


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab) -> None:
    opening = _OpeningCards(Service(catalogue))
    controls.lead(_LEAD)
    address = Address("generate", tab, partial(_describe, catalogue), catalogue)
    with gr.Row(equal_height=True):
        address.show("corpus", container=False, min_width=150)
        address.show("prefix", container=False, min_width=150, scale=2)
        button = gr.Button("Write new sentences", variant="primary", size="md", min_width=200)
    with gr.Accordion("Model and options", open=False):
        with gr.Row():
            address.show("model", min_width=250)
            address.show("t", scale=2, min_width=260)
        with gr.Row():
            address.show("cut", min_width=190)
            address.show("drafts", min_width=150)
            address.show("n", min_width=130)
            common.draw_seed_on(button, address.show("seed", min_width=100))
    first = _first_view(catalogue, *(address.components[key].value for key in _INPUTS))
    output, banner = controls.html(first, "samples"), controls.html(elem_id="base")

    def redraw(*values: Any) -> list[Any]:
        return [opening.cards(*values).now_or_live()]

    streaming.follow(address, redraw, _INPUTS, [output], banner.change)
    resets = {"corpus": ["model", "t", "cut", "prefix", "drafts"], "model": ["drafts"]}
    address.keep(resets=resets, redraws=False)
    common.announce(catalogue, page, address, banner)
