"""The Transfer tab: type a sentence, and see each model flip its style."""

from functools import partial
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, check_characters, one_of
from catgan.evaluation.history import alignment_maps
from catgan.evaluation.transfer.comparison import by_test, with_yours
from catgan.evaluation.transfer.results import fullest, stored
from catgan.models.catalogue import Catalogue, corpus_of, method_of
from catgan.ui import controls, live
from catgan.ui.address import IN_BROWSER, Address
from catgan.ui.link import Link
from catgan.ui.rewriting import MAX_WAITING, Rewriting
from catgan.ui.tabs import playgrounds
from catgan.ui.views import markup, rewrites, transfer_plots

MAX_CHARACTERS, MAX_LINES = 1000, 10
_OPPOSITE = ""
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
_MAP_CHOICES = [(title, key) for key, (title, _) in _MAPS.items()]
_WATCHING: dict[str, Any] = {"concurrency_id": "rewrites", "concurrency_limit": MAX_WAITING}

marked = rewrites.marked


def check_text(text: object) -> str:
    if not isinstance(text, str):
        raise CatGANError("The text to rewrite must be a string.")
    if len(text) > MAX_CHARACTERS or len(text.splitlines()) > MAX_LINES:
        raise CatGANError(
            f"The limit here is {MAX_CHARACTERS:,} characters on {MAX_LINES} lines. "
            "For more, use the command catgan transfer."
        )
    return check_characters(text)


def begin(
    catalogue: Catalogue, corpus: str, text: str | None, target: str | None, every: bool = True
) -> Rewriting | str:
    names = _leading(catalogue.names("transfer", one_of("corpus", corpus, catalogue.about)))
    later = [name for name in names if name not in catalogue.bases("transfer")][_LEADING:]
    text = check_text(text or "")
    if not text.strip() or not names:
        raise CatGANError("Type a sentence, or pick an example.")
    if target:
        one_of("style", target, _styles(catalogue, corpus))
    return Rewriting(catalogue, [n for n in names if every or n not in later], text, target).begin()


def view(
    catalogue: Catalogue, corpus: str, text: str | None, style: str | None, every: bool = True
) -> str:
    """The finished cards. `style` is the one that the text is to be taken for."""
    styles = _styles(
        catalogue,
        one_of("corpus", corpus, [corpus_of(name) for name in catalogue.names("transfer")]),
    )
    target = styles[1 - styles.index(one_of("style", style, styles))] if style else None
    begun = begin(catalogue, corpus, text, target, every)
    return begun if isinstance(begun, str) else begun.result()


def _leading(names: list[str]) -> list[str]:
    order = list(rewrites.ABOUT)
    return sorted(names, key=lambda n: order.index(method_of(n)) if method_of(n) in order else 99)


def _styles(catalogue: Catalogue, corpus: str) -> list[str]:
    return catalogue.checkpoints[catalogue.names("transfer", corpus)[0]].manifest.categories


def _mapped(catalogue: Catalogue, corpus: str) -> str | None:
    """A cross-aligned model of this corpus whose log has the map."""
    lessons = (n for n in catalogue.lessons() if catalogue.checkpoints[n].manifest.corpus == corpus)
    names = [*catalogue.names("transfer", corpus), *lessons]
    own = (n for n in names if catalogue.checkpoints[n].manifest.method == "cross-aligned")
    return next((name for name in own if catalogue.derived(name, alignment_maps)), None)


def offered(catalogue: Catalogue) -> list[str]:
    return [n for n in catalogue.names("transfer") if n not in playgrounds.offered(catalogue)]


def _options(catalogue: Catalogue, corpus: str) -> tuple[list[tuple[str, str]], list[str]]:
    choices = [("Opposite", _OPPOSITE), *controls.category_choices(_styles(catalogue, corpus))]
    return choices, list(catalogue.about[corpus].examples)


def _settle(catalogue: Catalogue, link: Link) -> None:
    catalogue.refresh()
    styles, examples = _options(catalogue, link.corpus(catalogue, offered(catalogue)))
    link.text("text", next(iter(examples), ""))
    link.choice("to", styles)
    link.choice("map", _MAP_CHOICES)
    link.flag("all")


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab) -> None:
    styles, examples = _options(catalogue, corpus_of(offered(catalogue)[0]))
    controls.html(
        markup.lead(
            "Type a sentence and see each model flip its sentiment: "
            "a good rewrite changes the verdict and keeps the rest."
        )
    )
    address = Address("transfer", tab, partial(_settle, catalogue))
    with gr.Row(equal_height=True):
        text = gr.Textbox(
            examples[0] if examples else "",
            label=f"Your text (up to {MAX_CHARACTERS:,} characters)",
            lines=1,
            max_lines=MAX_LINES,
            scale=3,
            min_width=300,
        )
        target = gr.Radio(styles, value=_OPPOSITE, label="Make it", scale=2, min_width=300)
        corpus = controls.corpus_picker(catalogue, offered(catalogue))
    example = controls.example_picker(examples, text, "Examples")
    output = controls.html(elem_id="rewrites")
    every = gr.Checkbox(label="Show the other models too", container=False)
    with gr.Row():
        with gr.Column(min_width=320):
            controls.html(
                markup.heading(
                    "Flipping against keeping",
                    "Each point is a system on the same test sentences. Higher flips the style "
                    "more often, and further right keeps more of the input. A good system does "
                    "both, so the top right corner is best.",
                )
            )
            scores = controls.plot("transfer-plot")
        with gr.Column(min_width=320):
            caption = controls.html()
            aligned = gr.Radio(_MAP_CHOICES, value="cross-aligned", label="Map", container=False)
            maps = controls.plot("content-plot")
    table = controls.html(elem_id="transfer-table")

    def measured(chosen: str) -> dict[str, Any]:
        names = _leading(catalogue.names("transfer", one_of("corpus", chosen, catalogue.about)))
        return {name: one for name in names if (one := catalogue.derived(name, fullest))}

    def show_results(chosen: str) -> tuple[Any, ...]:
        ours, examples = measured(chosen), list(catalogue.about[chosen].examples)
        found = with_yours(ours) if catalogue.is_owners else ours
        tests = by_test({name: catalogue.derived(name, stored) for name in ours})
        plotted = {one.conditions.corpus for one in found.values()}
        tables = {"The table, with the published systems": found} | {
            f"The same models on other text: {test.corpus}": own
            for test, own in tests.items()
            if test.corpus not in plotted
        }
        return (
            "".join(
                markup.folded(title, transfer_plots.table(own)) for title, own in tables.items()
            ),
            transfer_plots.accuracy_against_content(found),
            gr.update(choices=examples, value=None, visible=bool(examples)),
        )

    def show_map(chosen: str, kind: str) -> tuple[Any, ...]:
        about = _MAPS[one_of("map", kind, _MAPS)][1]
        if kind == "z":
            others = {n: e for n, e in measured(chosen).items() if method_of(n) != "cross-aligned"}
            return markup.heading(_ALIGNED, about), transfer_plots.content_maps(others)
        name = _mapped(catalogue, chosen)
        about += " This is an extra run with the same settings." * (name in catalogue.lessons())
        found = catalogue.derived(name, alignment_maps) if name else []
        figure = transfer_plots.before_and_after(found, _styles(catalogue, chosen))
        return markup.heading(_ALIGNED, about), figure

    def show(*values: Any) -> list[Rewriting | str]:
        return [begin(catalogue, *values)]

    queues = {"starting": controls.REWRITING, "watching": _WATCHING}
    live.follow(show, [corpus, text, target, every], [output], address.select, **queues)
    controls.follow(show_results, [corpus], [table, scores, example], address)
    controls.follow(show_map, [corpus, aligned], [caption, maps], address)
    example.input(None, example, [text, target], js="(chosen) => [chosen, '']", **IN_BROWSER)
    fields = {"corpus": corpus, "text": text, "to": target, "all": every, "map": aligned}
    address.keep(fields, {"corpus": ["text", "to"]})
