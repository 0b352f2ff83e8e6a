"""The Compare tab: a verdict, curves of quality against diversity, and the papers' claims."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, one_of
from catgan.evaluation.headline import finding, headline
from catgan.evaluation.outside.saved import YOURS
from catgan.evaluation.papers.results import shipped
from catgan.evaluation.results import Evaluation
from catgan.evaluation.stored import control_for, controls_of, evaluations_of, yours
from catgan.metrics.glossary import DIVERSITY, METRICS, QUALITY
from catgan.models.catalogue import Catalogue
from catgan.storage.finding import corpus_of, method_of
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER, Address, switched_parts
from catgan.ui.controls import Choice, Choices, Several
from catgan.ui.link import Link
from catgan.ui.tabs import common, experiments, puzzles
from catgan.ui.views import curves, plots, tables, verdict
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

_UNLIKE = "These were measured with different numbers of samples, and diversity depends on that."
_FIRST_DRAFTS = "{}: these are its first drafts, before its discriminator has chosen."
_MOVED = "A model that was not measured at T = {:g} stands at its own nearest temperature."
_UNFOLD_FOR_A_LINK = """() => ({
    __type__: "update", ...(new URLSearchParams(location.search).has("models") && { open: true })
})"""
_HEADLINED = ("catgan", "catgan-lm", "fluent")
"""These are set against their controls whenever they are chosen."""


def _metric_choices(keys: Sequence[str]) -> Choices:
    return [(METRICS[key].label, key) for key in keys]


_QUALITY = Choice("quality", "Quality", "bleu4", _metric_choices(QUALITY))
_DIVERSITY = Choice("diversity", "Diversity", "distinct4", _metric_choices(DIVERSITY))


def _names(catalogue: Catalogue, corpus: str) -> list[str]:
    """The user's systems, then CatGAN and its controls, then the rest."""
    return list(dict.fromkeys([*_leading(catalogue, corpus), *catalogue.names(corpus=corpus)]))


def _leading(catalogue: Catalogue, corpus: str) -> list[str]:
    """The curves that are drawn at first. More would crowd the plots."""
    catgan = [name for name in catalogue.names(corpus=corpus) if method_of(name) == "catgan"]
    return [*yours(catalogue, corpus), *catgan, *controls_of(catalogue, corpus)]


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

    subjects = [name for name in chosen if name.endswith(YOURS) or method_of(name) in _HEADLINED]
    quality, diversity, category = axes
    verdicts = [
        headline(model_label(name), chosen[name], baselines(name), *axes)
        for name in subjects
        if any(other.curve(diversity, quality, category) for other in baselines(name).values())
    ]
    return verdicts or [finding({model_label(name): chosen[name] for name in chosen}, *axes)]


def _why_no_curve(evaluation: Evaluation | None, quality: str, diversity: str) -> str:
    """Why a model has no curve of these measures, or nothing if it has one."""
    if evaluation is None:
        return curves.UNMEASURED
    points, label = len(evaluation.curve(diversity, quality)), METRICS[quality].label
    if points == 0:
        return f"{label} was not measured against {METRICS[diversity].label}."
    return f"{label} was measured at one point only, so there is no curve." if points == 1 else ""


def plots_view(
    catalogue: Catalogue, models: list[str], category: str, quality: str, diversity: str
) -> tuple[Any, ...]:
    """The verdicts, the plot of quality against diversity, and each against the temperature."""
    try:
        evaluations, chosen_category = _chosen(catalogue, models, category)
        quality, diversity = _QUALITY.check(quality), _DIVERSITY.check(diversity)
    except CatGANError as error:
        return parts.notice(str(error)), *[plots.message("Nothing to show")] * 3
    verdicts = _verdicts(catalogue, evaluations, quality, diversity, chosen_category)
    html = tables.HTML.curve_verdicts(verdicts, quality, diversity)
    reasons = {
        name: _why_no_curve(evaluations.get(name), quality, diversity)
        for name in map(catalogue.resolve, models)
    }
    for reason in filter(None, dict.fromkeys(reasons.values())):
        labels = (model_label(name) for name in reasons if reasons[name] == reason)
        html += parts.notice(f"{', '.join(labels)}: {reason}")
    for name, evaluation in evaluations.items():
        if name in catalogue.checkpoints and evaluation.conditions.drafts < catalogue.drafts(name):
            html += parts.note(_FIRST_DRAFTS.format(model_label(name)))
    if len({evaluation.conditions.samples for evaluation in evaluations.values()}) > 1:
        html += parts.notice(_UNLIKE)
    return (
        html,
        curves.trade_off(evaluations, quality, diversity, chosen_category),
        curves.against_temperature(evaluations, quality, chosen_category),
        curves.against_temperature(evaluations, diversity, chosen_category),
    )


def tables_view(catalogue: Catalogue, models: list[str], category: str, temperature: float) -> str:
    evaluations, chosen_category = _chosen(catalogue, models, category)
    temperature = common.TEMPERATURE.check(temperature)
    moved = any(
        e.nearest(temperature).temperature not in (temperature, None) for e in evaluations.values()
    )
    notice = parts.notice(_MOVED.format(temperature)) if moved else ""
    return (
        notice
        + tables.samples(evaluations, temperature, chosen_category)
        + tables.figures(evaluations, temperature, chosen_category)
        + tables.reported(evaluations, temperature)
    )


def _describe(catalogue: Catalogue, link: Link) -> None:
    corpus = common.read_corpus(catalogue, link, catalogue.names())
    names, first_generator = _names(catalogue, corpus), catalogue.names(corpus=corpus)[0]
    ticked = _leading(catalogue, corpus) or names
    choices = common.model_choices(names)
    Several("models", "Models", ticked, choices, resolve=catalogue.resolve).read(link)

    categories = catalogue.checkpoints[first_generator].manifest.learned
    several = len(categories) > 1
    choices = [("All", ""), *common.category_choices(categories if several else [])]
    Choice("category", "Category", choices=choices).read(link)

    choices = _metric_choices([key for key in QUALITY if several or key != "accuracy"])
    _QUALITY.read(link, choices=choices)
    _DIVERSITY.read(link)
    common.TEMPERATURE.read(link)


def _build_results(catalogue: Catalogue) -> None:
    controls.lead(
        "Here is CatGAN beside real text and its control, the same generator with no discriminator."
    )
    address = Address("compare", None, partial(_describe, catalogue), catalogue)
    address.show("corpus", container=False, elem_classes="narrow")
    summary = controls.html(elem_id="verdict")
    with gr.Accordion("Curves of any model, over temperature", open=False) as fold:
        address.show("models")
        with gr.Row():
            for key in ("category", "quality", "diversity"):
                address.show(key)
        sentence = controls.html(elem_id="finding")
        figures = [controls.plot("trade-off-plot")]
        with gr.Row():
            figures += [controls.plot("quality-plot"), controls.plot("diversity-plot")]
        with gr.Accordion("Samples and tables at one temperature", open=False):
            address.show("t")
            details = controls.html(elem_id="details")

    def summarise(corpus: object) -> str:
        return verdict.summary(catalogue, one_of("corpus", corpus, catalogue.corpora()))

    keys = ["models", "category", "quality", "diversity"]
    address.follow(summarise, ["corpus"], [summary])
    address.follow(partial(plots_view, catalogue), keys, [sentence, *figures])
    address.follow(partial(tables_view, catalogue), ["models", "category", "t"], [details])
    address.select(None, None, fold, js=_UNFOLD_FOR_A_LINK, **IN_BROWSER)
    address.keep(resets={"corpus": ["models", "category", "quality"]})


def build(catalogue: Catalogue) -> gr.Radio:
    """Returns the switch between the tab's two parts."""
    titles = {"compare": "Results", "experiments": "Claims and puzzles"}
    switch, (results, claims) = switched_parts(titles, "compared")
    with results:
        _build_results(catalogue)
    with claims:
        papers = shipped()
        experiments.build(catalogue, papers)
        puzzles.build(catalogue, papers)
    return switch
