"""The Compare tab: quality against diversity, from stored evaluations."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, one_of
from catgan.evaluation.headline import finding, headline
from catgan.evaluation.outside.saved import YOURS
from catgan.evaluation.results import Evaluation
from catgan.evaluation.stored import control_for, controls_of, evaluations_of, yours
from catgan.metrics.glossary import DIVERSITY, METRICS, PRETRAINED, QUALITY
from catgan.models.catalogue import Catalogue
from catgan.storage.finding import corpus_of, method_of
from catgan.ui import controls
from catgan.ui.address import Address
from catgan.ui.controls import Choice, Choices, Several
from catgan.ui.link import Link
from catgan.ui.tabs import common
from catgan.ui.views import curves, markup, plots, tables
from catgan.ui.views.labels import RIVALS, model_label

_UNREAD = "Not measured with --pretrained. Choose a BLEU as the quality to see it."
_MOVED = "A model that was not measured at T = {:g} stands at its own nearest temperature."
_HEADLINED = ("catgan", "catgan-lm", "fluent")
"""The first is always set against its control, and the others whenever they are chosen."""


def _metric_choices(keys: Sequence[str]) -> Choices:
    return [(METRICS[key].label, key) for key in keys]


_QUALITY = Choice("quality", "Quality", "bleu4", _metric_choices(QUALITY))
_DIVERSITY = Choice("diversity", "Diversity", "distinct4", _metric_choices(DIVERSITY))


def _names(catalogue: Catalogue, corpus: str) -> list[str]:
    """The user's systems, then CatGAN and its controls, then the rest."""
    generators = catalogue.names(corpus=corpus)
    first = [name for name in generators if method_of(name) == _HEADLINED[0]]
    names = [*yours(catalogue, corpus), *first, *controls_of(catalogue, corpus), *generators]
    return list(dict.fromkeys(names))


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
    subjects = {name: chosen[name] for name in chosen if name.endswith(YOURS)}
    subjects |= evaluations_of(catalogue, always)
    subjects |= {name: chosen[name] for name in chosen if method_of(name) in _HEADLINED}
    quality, diversity, category = axes
    verdicts = [
        headline(model_label(name), evaluation, baselines(name), *axes)
        for name, evaluation in subjects.items()
        if any(other.curve(diversity, quality, category) for other in baselines(name).values())
    ]
    return verdicts or [finding({model_label(name): chosen[name] for name in chosen}, *axes)]


def plots_view(
    catalogue: Catalogue, models: list[str], category: str, quality: str, diversity: str
) -> tuple[Any, ...]:
    try:
        evaluations, chosen_category = _chosen(catalogue, models, category)
        quality, diversity = _QUALITY.check(quality), _DIVERSITY.check(diversity)
    except CatGANError as error:
        return markup.notice(str(error)), *[plots.message("Nothing to show")] * 3
    verdicts = _verdicts(catalogue, evaluations, quality, diversity, chosen_category)
    html = str(tables.HTML.verdict(verdicts[0], verdicts[1:], quality, diversity))
    unread = [n for n, e in evaluations.items() if quality in PRETRAINED and not e.real.read]
    missing = [name for name in map(catalogue.resolve, models) if name not in evaluations]
    for names, why in ((unread, _UNREAD), (missing, curves.UNMEASURED)):
        if names:
            html += markup.notice(f"{', '.join(map(model_label, names))}: {why}")
    return (
        html,
        curves.against_temperature(evaluations, quality, chosen_category),
        curves.against_temperature(evaluations, diversity, chosen_category),
        curves.trade_off(evaluations, quality, diversity, chosen_category),
    )


def tables_view(catalogue: Catalogue, models: list[str], category: str, temperature: float) -> str:
    evaluations, chosen_category = _chosen(catalogue, models, category)
    temperature = common.TEMPERATURE.check(temperature)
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


def _describe(catalogue: Catalogue, link: Link) -> None:
    corpus = common.read_corpus(catalogue, link, catalogue.names())
    names, first_generator = _names(catalogue, corpus), catalogue.names(corpus=corpus)[0]
    # The rivals wait to be asked for, or the legends would crowd the curves out.
    ticked = [name for name in names if method_of(name) not in RIVALS] or names
    choices = common.model_choices(names)
    Several("models", "Models", ticked, choices, resolve=catalogue.resolve).read(link)

    categories = catalogue.checkpoints[first_generator].manifest.learned
    several = len(categories) > 1
    choices = [("All", ""), *common.category_choices(categories if several else [])]
    Choice("category", "Category", choices=choices).read(link)

    deciding = controls_of(catalogue, corpus) or evaluations_of(catalogue, [first_generator])
    measured = [*list(deciding.values())[:1], *yours(catalogue, corpus).values()]
    has_detector = measured and all(evaluation.real.read for evaluation in measured)
    choices = _metric_choices([key for key in QUALITY if several or key != "accuracy"])
    _QUALITY.read(link, choices=choices, default="detector_auc" if has_detector else "bleu4")
    _DIVERSITY.read(link)
    common.TEMPERATURE.read(link)  # At its default of 1, every model has every measure.


def build(catalogue: Catalogue, tab: gr.Tab) -> None:
    controls.lead(
        "Any model can buy quality by repeating itself, so compare whole curves: "
        "the better model has more quality at the same diversity."
    )
    address = Address("compare", tab, partial(_describe, catalogue), catalogue)
    with gr.Row():
        for key in ("corpus", "category", "quality", "diversity"):
            address.show(key)
    sentence = controls.html(elem_id="finding")
    with gr.Row():
        by_temperature = [controls.plot("quality-plot"), controls.plot("diversity-plot")]
    address.show("models")
    trade_off = controls.plot("trade-off-plot")
    with gr.Accordion("Samples and tables at one temperature", open=False):
        address.show("t")
        details = controls.html(elem_id="details")

    keys = ["models", "category", "quality", "diversity"]
    address.follow(partial(plots_view, catalogue), keys, [sentence, *by_temperature, trade_off])
    address.follow(partial(tables_view, catalogue), ["models", "category", "t"], [details])
    address.keep(resets={"corpus": ["models", "category", "quality"]})
