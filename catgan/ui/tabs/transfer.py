"""The Transfer tab: type a sentence, and see each model flip its style."""

from functools import partial
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, one_of
from catgan.evaluation.transfer.comparison import by_test, with_yours
from catgan.evaluation.transfer.results import TransferEvaluation, alignment_maps, fullest, stored
from catgan.models.catalogue import Catalogue
from catgan.serving.service import MAX_REWRITING_JOBS
from catgan.storage.finding import corpus_of, method_of
from catgan.ui import controls, streaming
from catgan.ui.address import IN_BROWSER, Address
from catgan.ui.controls import Choice, Flag, Text
from catgan.ui.link import Link
from catgan.ui.rewriting import Rewriting
from catgan.ui.tabs import common
from catgan.ui.views import rewrites, transfer_plots
from catgan.ui.views.markup import parts

TEXT = Text(
    "text",
    "Your text (up to 1,000 characters)",
    limit=1000,
    lines=10,
    advice="For more, use the command catgan transfer.",
)
_LEADING = 2
"""Small models that are shown until the visitor asks for the rest."""
_ALIGNED = "What is aligned"
_MAPS = {
    "cross-aligned": (
        "Cross-alignment",
        "Each mark is a sentence, as the discriminators are shown it. Training should move the "
        "transferred ones (hollow) in among the real ones of their colour, until a probe tells "
        "them apart only half of the time.",
    ),
    "z": (
        "The others' vector z",
        "Each mark is a sentence's content vector z. If z held no style, the colours would mix, "
        "and a probe guessing the style would be right half of the time.",
    ),
}
_MAP = Choice("map", "Map", choices=[(title, key) for key, (title, _) in _MAPS.items()], radio=True)
_STARTING = controls.REWRITING | {"show_progress": "minimal"}
"""The former text's rewrites and ticks dim while the new text is read."""
_WATCHING: dict[str, Any] = {"concurrency_id": "rewrites", "concurrency_limit": MAX_REWRITING_JOBS}


def begin(
    catalogue: Catalogue, corpus: str, text: str | None, target: str | None, every: bool = True
) -> Rewriting | str:
    """The cards of the corpus's models, or of the leading ones only, as finished or under way."""
    names, text = _names(catalogue, corpus), TEXT.check(text or "")
    if not text.strip():
        raise CatGANError("Type a sentence, or pick an example.")
    if target:
        one_of("style", target, _styles(catalogue, corpus))
    folded = [name for name in names if name not in catalogue.bases("transfer")][_LEADING:]
    shown = [name for name in names if every or name not in folded]
    return Rewriting(catalogue, shown, text, target).begin()


def _names(catalogue: Catalogue, corpus: str) -> list[str]:
    """The corpus's transfer models, best first."""
    corpus = one_of("corpus", corpus, dict.fromkeys(map(corpus_of, catalogue.names("transfer"))))
    ranks = {method: rank for rank, method in enumerate(rewrites.ABOUT)}
    names = catalogue.names("transfer", corpus)
    return sorted(names, key=lambda name: ranks.get(method_of(name), len(ranks)))


def _styles(catalogue: Catalogue, corpus: str) -> list[str]:
    return catalogue.checkpoints[catalogue.names("transfer", corpus)[0]].manifest.categories


def _mapped(catalogue: Catalogue, corpus: str) -> str | None:
    """A cross-aligned model of this corpus whose log has the map."""
    lessons = (n for n in catalogue.lessons() if catalogue.checkpoints[n].manifest.corpus == corpus)
    names = [*catalogue.names("transfer", corpus), *lessons]
    aligned = (n for n in names if catalogue.checkpoints[n].manifest.method == "cross-aligned")
    return next((name for name in aligned if catalogue.derived(name, alignment_maps)), None)


def offered(catalogue: Catalogue) -> list[str]:
    """The transfer models that flip a style. The others solve puzzles."""
    names = catalogue.names("transfer")
    return [name for name in names if not catalogue.checkpoints[name].manifest.solves_puzzle]


def _describe(catalogue: Catalogue, link: Link) -> None:
    corpus = common.read_corpus(catalogue, link, offered(catalogue))
    TEXT.read(link, default=next(iter(catalogue.about[corpus].examples), ""))
    styles = [("Opposite", ""), *common.category_choices(_styles(catalogue, corpus))]
    Choice("to", "Make it", choices=styles, radio=True).read(link)
    Flag("all", "Show the other models too").read(link)
    _MAP.read(link)


def _measured(catalogue: Catalogue, corpus: str) -> dict[str, TransferEvaluation]:
    names = _names(catalogue, corpus)
    return {name: evaluation for name in names if (evaluation := catalogue.derived(name, fullest))}


def _results(catalogue: Catalogue, corpus: str) -> tuple[Any, ...]:
    """The tables, the plot of accuracy against content, and the corpus's examples."""
    ours, examples = _measured(catalogue, corpus), list(catalogue.about[corpus].examples)
    systems = with_yours(ours) if catalogue.is_owners else ours
    plotted = {evaluation.conditions.corpus for evaluation in systems.values()}
    html = parts.folded("The table, with the published systems", transfer_plots.table(systems))
    for test, evaluations in by_test({n: catalogue.derived(n, stored) for n in ours}).items():
        if test.corpus not in plotted:
            title = f"The same models on other text: {test.corpus}"
            html += parts.folded(title, transfer_plots.table(evaluations))
    picker = gr.update(choices=examples, value=None, visible=bool(examples))
    return html, transfer_plots.accuracy_against_content(systems), picker


def _map(catalogue: Catalogue, corpus: str, kind: str) -> tuple[Any, ...]:
    """The caption and the plot."""
    about, measured = _MAPS[_MAP.check(kind)][1], _measured(catalogue, corpus)
    if kind == "z":
        others = {n: e for n, e in measured.items() if method_of(n) != "cross-aligned"}
        return parts.heading(_ALIGNED, about), transfer_plots.content_maps(others)
    name = _mapped(catalogue, corpus)
    if name in catalogue.lessons():
        about += " This is an extra run with the same settings."
    maps = catalogue.derived(name, alignment_maps) if name else []
    figure = transfer_plots.before_and_after(maps, _styles(catalogue, corpus))
    return parts.heading(_ALIGNED, about), figure


def build(catalogue: Catalogue, tab: gr.Tab) -> None:
    controls.lead(
        "Type a sentence and see each model flip its sentiment: "
        "a good rewrite changes the verdict and keeps the rest."
    )
    address = Address("transfer", tab, partial(_describe, catalogue), catalogue)
    with gr.Row(equal_height=True):
        text = address.show("text", scale=3, min_width=300)
        target = address.show("to", scale=2, min_width=300)
    output = controls.html(elem_id="rewrites")
    first_corpus = corpus_of(offered(catalogue)[0])
    example = common.example_picker(catalogue.about[first_corpus].examples, text, "Examples")
    with gr.Row(equal_height=True):
        address.show("corpus")
        address.show("all", min_width=240)
    with gr.Row():
        with gr.Column(min_width=320):
            controls.heading(
                "Flipping against keeping",
                "Each point is a system on the same test sentences. Higher flips the style "
                "more often, and further right keeps more of the input. A good system does "
                "both, so the top right corner is best.",
            )
            scores = controls.plot("transfer-plot")
        with gr.Column(min_width=320):
            caption = controls.html()
            address.show("map", container=False)
            maps = controls.plot("content-plot")
    table = controls.html(elem_id="transfer-table")

    def show(*values: Any) -> list[Rewriting | str]:
        return [begin(catalogue, *values)]

    queues = {"starting": _STARTING, "watching": _WATCHING}
    streaming.follow(address, show, ["corpus", "text", "to", "all"], [output], **queues)
    address.follow(partial(_results, catalogue), ["corpus"], [table, scores, example])
    address.follow(partial(_map, catalogue), ["corpus", "map"], [caption, maps])
    example.input(None, example, [text, target], js="(chosen) => [chosen, '']", **IN_BROWSER)
    address.keep(resets={"corpus": ["text", "to"]})
