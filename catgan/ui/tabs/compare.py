"""The Compare tab: quality against diversity, from stored evaluations."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, number, one_of
from catgan.evaluation.comparison import evaluations_of, finding
from catgan.evaluation.results import Evaluation
from catgan.metrics.glossary import DIVERSITY, METRICS, QUALITY
from catgan.models.catalogue import Catalogue, corpus_of
from catgan.ui import controls
from catgan.ui.tabs import experiments
from catgan.ui.views import curves, markup, plots, tables
from catgan.ui.views.labels import model_label

_ALL = ""
_BOUGHT = {
    "fluent": "With our discriminator, which judges a few words at a time, adversarial training "
    "removes improbable phrases. It teaches no new language, and covers real text less well.",
    "compact": "With the paper's kind of discriminator, a CNN, our runs kept to their category "
    "more often, and gained little or no quality over a lower temperature.",
}


def _bought(catalogue: Catalogue, names: Sequence[str]) -> str:
    manifests = (catalogue.checkpoints[name].manifest for name in names)
    presets = {manifest.preset for manifest in manifests if manifest.method == "catgan"}
    text = " ".join(text for preset, text in _BOUGHT.items() if preset in presets)
    return markup.note(text) if text else ""


def _chosen(
    catalogue: Catalogue, models: object, category: object
) -> tuple[dict[str, Evaluation], str | None]:
    if not isinstance(models, list) or not models:
        raise CatGANError("Choose at least one model.")
    names = [one_of("model", name, catalogue.names()) for name in models]
    names = [name for name in catalogue.names(corpus=corpus_of(names[0])) if name in names]
    evaluations = evaluations_of(catalogue, names)
    if not evaluations:
        raise CatGANError(curves.UNMEASURED)
    categories = catalogue.checkpoints[names[0]].manifest.learned
    return evaluations, one_of("category", category, categories) if category else None


def plots_view(
    catalogue: Catalogue, models: list[str], category: str, quality: str, diversity: str
) -> tuple[Any, ...]:
    try:
        evaluations, one = _chosen(catalogue, models, category)
        quality, diversity = (
            one_of("metric", quality, QUALITY),
            one_of("metric", diversity, DIVERSITY),
        )
    except CatGANError as error:
        return markup.notice(str(error)), *[plots.message("Nothing to show")] * 3
    labelled = {model_label(name): found for name, found in evaluations.items()}
    missing = [model_label(name) for name in models if name not in evaluations]
    return (
        markup.finding(finding(labelled, quality, diversity, one))
        + str(tables.HTML.axes(quality, diversity))
        + _bought(catalogue, list(evaluations))
        + (markup.notice(f"{', '.join(missing)}: {curves.UNMEASURED}") if missing else ""),
        curves.against_temperature(evaluations, quality, one),
        curves.against_temperature(evaluations, diversity, one),
        curves.trade_off(evaluations, quality, diversity, one),
    )


def tables_view(catalogue: Catalogue, models: list[str], category: str, temperature: float) -> str:
    evaluations, one = _chosen(catalogue, models, category)
    temperature = number("The temperature", temperature, *controls.TEMPERATURES)
    return (
        tables.samples(evaluations, temperature, one)
        + tables.figures(evaluations, temperature, one)
        + tables.reported(evaluations, temperature)
    )


def _options(catalogue: Catalogue, corpus: str) -> tuple[list[str], list[Any], list[Any]]:
    """The corpus's models, categories and quality metrics."""
    names = catalogue.names(corpus=corpus)
    categories = catalogue.checkpoints[names[0]].manifest.learned
    several = len(categories) > 1
    return (
        names,
        [("All", _ALL), *controls.category_choices(categories if several else [])],
        _metric_choices([key for key in QUALITY if several or key != "accuracy"]),
    )


def _metric_choices(keys: Sequence[str]) -> list[tuple[str, str]]:
    return [(METRICS[key].label, key) for key in keys]


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab) -> None:
    corpora = catalogue.corpora()
    names, categories, qualities = _options(catalogue, corpora[0])
    controls.html(
        markup.lead(
            "Any model can buy quality by repeating itself, so compare whole curves: "
            "the better model has more quality at the same diversity."
        )
    )
    with gr.Row():
        corpus = controls.corpus_picker(catalogue, catalogue.names())
        category = controls.dropdown("Category", categories, _ALL)
        quality = controls.dropdown("Quality", qualities, "bleu4")
        diversity = controls.dropdown("Diversity", _metric_choices(DIVERSITY), "distinct4")
    models = gr.CheckboxGroup(controls.model_choices(names), value=list(names), label="Models")
    sentence = controls.html(elem_id="finding")
    with gr.Row():
        by_temperature = [controls.plot("quality-plot"), controls.plot("diversity-plot")]
    trade_off = controls.plot("trade-off-plot")
    controls.html(markup.heading("At one temperature"))
    temperature = controls.temperature_slider(catalogue.about[corpora[0]].temperature)
    details = controls.html(elem_id="details")
    experiments.build(tab)

    def open_model(name: str) -> tuple[Any, ...]:
        chosen = corpus_of(name)
        names, categories, qualities = _options(catalogue, chosen)
        return (
            gr.update(choices=controls.model_choices(names), value=names),
            gr.update(choices=categories, value=_ALL),
            gr.update(choices=qualities, value="bleu4"),
            catalogue.about[chosen].temperature,
        )

    controls.follow(
        lambda *values: plots_view(catalogue, *values),
        [models, category, quality, diversity],
        [sentence, *by_temperature, trade_off],
        tab,
    )
    controls.follow(
        lambda *values: tables_view(catalogue, *values),
        [models, category, temperature],
        [details],
        tab,
    )
    outputs = [models, category, quality, temperature]
    controls.follow_corpus(catalogue, catalogue.names, corpus, open_model, outputs, page)
