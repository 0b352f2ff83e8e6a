"""The Compare tab: quality against diversity, from stored evaluations."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, number, one_of
from catgan.evaluation.headline import finding, headline
from catgan.evaluation.outside.saved import YOURS
from catgan.evaluation.results import Evaluation
from catgan.evaluation.stored import control_for, controls_of, evaluations_of, yours
from catgan.metrics.glossary import DIVERSITY, METRICS, PRETRAINED, QUALITY
from catgan.models.catalogue import Catalogue, corpus_of, method_of
from catgan.ui import controls
from catgan.ui.address import Address
from catgan.ui.link import Link
from catgan.ui.views import curves, markup, plots, tables
from catgan.ui.views.labels import RIVALS, model_label

_ALL = ""
_COMMON_TEMPERATURE = 1.0
"""Every model is measured at it, with every measure."""
_UNREAD = "Not measured with --pretrained. Choose a BLEU as the quality to see it."
_MOVED = "A model that was not measured at T = {:g} stands at its own nearest temperature."
_HEADLINED = ("catgan", "catgan-lm", "fluent")
"""The first is always set against its control, and the others whenever they are chosen."""


def _names(catalogue: Catalogue, corpus: str) -> list[str]:
    """The user's systems, then CatGAN and its controls, then the rest."""
    generators = catalogue.names(corpus=corpus)
    first = [name for name in generators if method_of(name) == _HEADLINED[0]]
    return list(
        dict.fromkeys(
            [*yours(catalogue, corpus), *first, *controls_of(catalogue, corpus), *generators]
        )
    )


def _chosen(
    catalogue: Catalogue, models: object, category: object
) -> tuple[dict[str, Evaluation], str | None]:
    """The evaluations of the ticked models, and the category, or None for all."""
    if not isinstance(models, list) or not models:
        raise CatGANError("Choose at least one model.")
    corpus = one_of("corpus", corpus_of(str(models[0])), catalogue.corpora())
    offered, generators = _names(catalogue, corpus), catalogue.names(corpus=corpus)
    names = [one_of("model", catalogue.resolve(name), offered) for name in models]
    known = controls_of(catalogue, corpus) | yours(catalogue, corpus)
    known |= evaluations_of(catalogue, [name for name in generators if name in names])
    evaluations = {name: known[name] for name in offered if name in names and name in known}
    if not evaluations:
        raise CatGANError(curves.UNMEASURED)
    categories = catalogue.checkpoints[generators[0]].manifest.learned
    return evaluations, one_of("category", category, categories) if category else None


def _verdicts(catalogue: Catalogue, chosen: dict[str, Evaluation], *axes: Any) -> list[str]:
    """A sentence for each system that has a control, or else one on all the chosen curves."""
    corpus = corpus_of(next(iter(chosen)))

    def baselines(subject: str) -> dict[str, Evaluation]:
        evaluations = controls_of(catalogue, corpus, control_for(subject))
        return {model_label(name): control for name, control in evaluations.items()}

    always = [name for name in catalogue.names(corpus=corpus) if method_of(name) == _HEADLINED[0]]
    subjects = {name: evaluation for name, evaluation in chosen.items() if name.endswith(YOURS)}
    subjects |= evaluations_of(catalogue, always)
    subjects |= {
        name: evaluation for name, evaluation in chosen.items() if method_of(name) in _HEADLINED
    }
    quality, diversity, category = axes
    verdicts = [
        headline(model_label(name), evaluation, baselines(name), *axes)
        for name, evaluation in subjects.items()
        if any(other.curve(diversity, quality, category) for other in baselines(name).values())
    ]
    return verdicts or [
        finding({model_label(name): evaluation for name, evaluation in chosen.items()}, *axes)
    ]


def plots_view(
    catalogue: Catalogue, models: list[str], category: str, quality: str, diversity: str
) -> tuple[Any, ...]:
    try:
        evaluations, chosen_category = _chosen(catalogue, models, category)
        quality, diversity = (
            one_of("metric", quality, QUALITY),
            one_of("metric", diversity, DIVERSITY),
        )
    except CatGANError as error:
        return markup.notice(str(error)), *[plots.message("Nothing to show")] * 3
    missing = [
        model_label(name) for name in map(catalogue.resolve, models) if name not in evaluations
    ]
    unread = [
        model_label(n) for n, e in evaluations.items() if quality in PRETRAINED and not e.real.read
    ]
    verdicts = _verdicts(catalogue, evaluations, quality, diversity, chosen_category)
    return (
        str(tables.HTML.verdict(verdicts[0], verdicts[1:], quality, diversity))
        + (markup.notice(f"{', '.join(unread)}: {_UNREAD}") if unread else "")
        + (markup.notice(f"{', '.join(missing)}: {curves.UNMEASURED}") if missing else ""),
        curves.against_temperature(evaluations, quality, chosen_category),
        curves.against_temperature(evaluations, diversity, chosen_category),
        curves.trade_off(evaluations, quality, diversity, chosen_category),
    )


def tables_view(catalogue: Catalogue, models: list[str], category: str, temperature: float) -> str:
    evaluations, chosen_category = _chosen(catalogue, models, category)
    temperature = number("The temperature", temperature, *controls.TEMPERATURES)
    moved = any(
        e.nearest(temperature).temperature not in (temperature, None) for e in evaluations.values()
    )
    notice = markup.notice(_MOVED.format(temperature)) if moved else ""
    return (
        notice
        + tables.samples(evaluations, temperature, chosen_category)
        + tables.figures(evaluations, temperature, chosen_category)
        + tables.reported(evaluations, temperature)
    )


def _options(catalogue: Catalogue, corpus: str) -> tuple[list[str], list[Any], list[Any], str]:
    """The corpus's systems, categories and quality metrics, and the metric to open on."""
    generators = catalogue.names(corpus=corpus)
    categories = catalogue.checkpoints[generators[0]].manifest.learned
    several = len(categories) > 1
    deciding = controls_of(catalogue, corpus) or evaluations_of(catalogue, generators[:1])
    measured = [*list(deciding.values())[:1], *yours(catalogue, corpus).values()]
    return (
        _names(catalogue, corpus),
        [("All", _ALL), *controls.category_choices(categories if several else [])],
        _metric_choices([key for key in QUALITY if several or key != "accuracy"]),
        "detector_auc"
        if measured and all(evaluation.real.read for evaluation in measured)
        else "bleu4",
    )


def _ticked(names: Sequence[str]) -> list[str]:
    """The rivals wait to be asked for, or the legends would crowd the curves out."""
    return [name for name in names if method_of(name) not in RIVALS] or list(names)


def _metric_choices(keys: Sequence[str]) -> list[tuple[str, str]]:
    return [(METRICS[key].label, key) for key in keys]


def _settle(catalogue: Catalogue, link: Link) -> None:
    catalogue.refresh()
    corpus = link.corpus(catalogue, catalogue.names())
    names, categories, qualities, opening = _options(catalogue, corpus)
    link.several("models", controls.model_choices(names), _ticked(names), catalogue.resolve)
    link.choice("category", categories)
    link.choice("quality", qualities, opening)
    link.choice("diversity", _metric_choices(DIVERSITY), "distinct4")
    link.number("t", *controls.TEMPERATURES, _COMMON_TEMPERATURE)


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab) -> None:
    corpora = catalogue.corpora()
    names, categories, qualities, opening = _options(catalogue, corpora[0])
    controls.html(
        markup.lead(
            "Any model can buy quality by repeating itself, so compare whole curves: "
            "the better model has more quality at the same diversity."
        )
    )
    address = Address("compare", tab, partial(_settle, catalogue))
    with gr.Row():
        corpus = controls.corpus_picker(catalogue, catalogue.names())
        category = controls.dropdown("Category", categories, _ALL)
        quality = controls.dropdown("Quality", qualities, opening)
        diversity = controls.dropdown("Diversity", _metric_choices(DIVERSITY), "distinct4")
    sentence = controls.html(elem_id="finding")
    with gr.Row():
        by_temperature = [controls.plot("quality-plot"), controls.plot("diversity-plot")]
    models = gr.CheckboxGroup(controls.model_choices(names), value=_ticked(names), label="Models")
    trade_off = controls.plot("trade-off-plot")
    with gr.Accordion("Samples and tables at one temperature", open=False):
        temperature = controls.temperature_slider(_COMMON_TEMPERATURE)
        details = controls.html(elem_id="details")

    plotted = [sentence, *by_temperature, trade_off]
    axes = [models, category, quality, diversity]
    controls.follow(partial(plots_view, catalogue), axes, plotted, address)
    listed = [models, category, temperature]
    controls.follow(partial(tables_view, catalogue), listed, [details], address)
    fields = {"corpus": corpus, "models": models, "category": category, "quality": quality}
    resets = {"corpus": ["models", "category", "quality"]}
    address.keep(fields | {"diversity": diversity, "t": temperature}, resets)
