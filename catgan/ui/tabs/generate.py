"""The Generate tab: the categories side by side."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import gradio as gr
import pandas as pd

from catgan.errors import CatGANError, number, one_of, whole_number
from catgan.models.catalogue import Catalogue, corpus_of
from catgan.models.decoding.truncation import LABELS, NONE
from catgan.models.text_generator import MAX_PREFIX_CHARACTERS, Explained, Sampling
from catgan.seeds import MAX_SEED
from catgan.ui import controls, live, pretrained, truncation
from catgan.ui.views import markup, sentences

MAX_COUNT = 20
MAX_SENTENCES = 200
"""Over all categories."""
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
    return sentences.finish(_begin(catalogue, name, count, temperature, seed, prefix, rule))


def _begin(
    catalogue: Catalogue,
    name: str,
    count: int,
    temperature: float,
    seed: int,
    prefix: str | None,
    rule: str = "",
) -> str | sentences.Writing:
    name, prefix = one_of("model", catalogue.resolve(name), catalogue.names()), prefix or ""
    model = catalogue.generator(name)
    count = whole_number("The number of sentences", count, 1, MAX_COUNT)
    temperature = number("The temperature", temperature, *controls.TEMPERATURES)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    fitting = min(count, max(1, MAX_SENTENCES // len(model.categories)))
    cut = truncation.of_value(rule)
    query = {"model": name, "n": count, "t": temperature, "seed": seed, "prefix": prefix}

    def below(found: Sequence[Explained]) -> str:
        share = ""
        if found:
            frame = pd.DataFrame([one.sample for one in found])[["category", "text", "copied"]]
            frame = frame.assign(model=name, temperature=temperature, seed=seed, **cut.rules)
            share = str(sentences.HTML.share(frame, query | cut.rules))
        return (
            markup.note(f"The page shows at most {MAX_SENTENCES} sentences.") * (fitting < count)
            + share
            + markup.note(catalogue.defaults(name).description)
        )

    how = Sampling(temperature, seed, prefix, truncation=cut)
    return sentences.begin(model, fitting, how, below)


def linked_values(catalogue: Catalogue, query: Mapping[str, str]) -> dict[str, Any]:
    """The controls that a link sets. One with a bad value keeps its default."""
    values: dict[str, Any] = {"prefix": query.get("prefix", "")[:MAX_PREFIX_CHARACTERS]}
    with suppress(KeyError, ValueError):
        values["n"] = whole_number("n", int(query["n"]), 1, MAX_COUNT)
    with suppress(KeyError, ValueError):
        values["t"] = number("t", float(query["t"]), *controls.TEMPERATURES)
    with suppress(KeyError, ValueError):
        values["seed"] = whole_number("seed", int(query["seed"]), 0, MAX_SEED)
    with suppress(CatGANError):
        values["truncation"] = truncation.of_query(query)
    values["model"] = one_of("model", catalogue.resolve(query["model"]), catalogue.names())
    if "t" not in values:
        defaults = catalogue.defaults(values["model"])
        values["t"] = defaults.temperature
        if not LABELS.keys() & query.keys():
            values["truncation"] = defaults.truncation
    return values


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab | None = None) -> None:
    names = catalogue.names()
    about, defaults = catalogue.about[corpus_of(names[0])], catalogue.defaults(names[0])
    slow = names[0] in catalogue.bases()
    controls.html(
        markup.lead(
            "One small network wrote every sentence below, told only which category to write. "
            "Nothing is filtered or picked."
        )
    )
    with gr.Row():
        corpus, model = controls.corpus_picker(catalogue, names), controls.model_picker(names)
        temperature = controls.temperature_slider(defaults.temperature)
        rule = truncation.picker(defaults.truncation)
    first = (
        pretrained.LOADING
        if slow
        else view(catalogue, names[0], _COUNT, defaults.temperature, controls.FIRST_SEED, "")
    )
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
        return [_begin(catalogue, *values)]

    def open_model(name: str) -> tuple[Any, ...]:
        about = catalogue.about[corpus_of(name)]
        opening = gr.update(value="", placeholder=_suggestion(about.opening))
        picker, at = controls.offer_model(catalogue.names(), name), catalogue.defaults(name)
        return picker, at.temperature, pretrained.opening_rule(catalogue, name), opening

    def open_link(request: gr.Request) -> Any:
        catalogue.refresh()
        query = dict(request.query_params)
        if query.get("model") in catalogue.names("transfer"):  # The Transfer tab opens on it.
            query = {}
        if "model" not in query and catalogue.names() == names:
            return gr.skip()
        query.setdefault("model", catalogue.names()[0])
        try:
            values = linked_values(catalogue, query)
        except CatGANError as error:
            return {output: markup.notice(f"This link cannot be shown. {error}") + first}
        chosen = corpus_of(values["model"])
        choices = controls.corpus_choices(catalogue, catalogue.names())
        waits = values["model"] in catalogue.bases() and values["model"] != names[0]
        return {
            output: pretrained.LOADING if waits else gr.skip(),
            corpus: gr.update(choices=choices, value=chosen),
            model: controls.offer_model(catalogue.names(), values["model"]),
            count: values.get("n", _COUNT),
            temperature: values["t"],
            rule: truncation.offer(values.get("truncation", NONE)),
            seed: values.get("seed", controls.FIRST_SEED),
            prefix: gr.update(
                value=values["prefix"], placeholder=_suggestion(catalogue.about[chosen].opening)
            ),
        }

    inputs = [model, count, temperature, seed, prefix, rule]
    live.follow(redraw, inputs, [output], *[page.load] * slow)
    opened = [model, temperature, rule, prefix]
    pretrained.follow_model(catalogue, model, temperature, rule)
    pretrained.open_on_best(catalogue, page, inputs, open_model, opened, banner)
    controls.follow_corpus(catalogue, catalogue.names, corpus, open_model, opened, None, model)
    if tab:
        controls.offer_new_models(catalogue, corpus, model, tab)
    more.click(controls.new_seed, None, seed, **controls.EVENT)
    page.load(open_link, None, [corpus, output, *inputs], **controls.EVENT)


def _suggestion(opening: str) -> str:
    return f"Optional, such as “{opening}”" if opening else "Optional"
