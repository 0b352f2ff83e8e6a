"""The Transfer tab: type a sentence, and see each model flip its style."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from typing import Any

import gradio as gr

from catgan.data.text.tokens import Tokenizer
from catgan.data.text.user_text import as_ordinary_text
from catgan.errors import CatGANError, check_characters, one_of
from catgan.evaluation.transfer.comparison import with_yours
from catgan.evaluation.transfer.results import fullest
from catgan.metrics.transfer import words_kept
from catgan.models.catalogue import Catalogue, corpus_of, method_of
from catgan.models.transfer_model import Transfer, TransferModel
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER, Address
from catgan.ui.link import Link
from catgan.ui.tabs import playgrounds
from catgan.ui.views import markup, transfer_plots
from catgan.ui.views.colours import model_look
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

MAX_CHARACTERS, MAX_LINES = 1000, 10
_DETECT = ""
_ABOUT = {
    "edit": "Changes only the words that carry the style.",
    "cross-aligned": "After the paper. Squeezes the sentence into one vector and writes it anew.",
    "controlled": "After Hu et al. A VAE whose decoder must convince a classifier of the style.",
    "aligned": "The paper's simpler model, which only hides the style in that vector.",
    "vae": "The paper's baseline. Both styles' vectors are pulled towards one prior.",
}
_HTML = markup.macros("transfer")
_LEADING = 2
"""Models that are shown until the visitor asks for the rest."""


def check_text(text: object) -> str:
    if not isinstance(text, str):
        raise CatGANError("The text to rewrite must be a string.")
    if len(text) > MAX_CHARACTERS or len(text.splitlines()) > MAX_LINES:
        raise CatGANError(
            f"The limit here is {MAX_CHARACTERS:,} characters on {MAX_LINES} lines. "
            "For more, use the command catgan transfer."
        )
    return check_characters(text)


def marked(source: str, rewrite: str, tokenizer: Tokenizer) -> str:
    """The rewrite, with new words highlighted and those it merely dropped struck out."""
    return str(_HTML.marked(_changes(source, rewrite, tokenizer)))


def _changes(source: str, rewrite: str, tokenizer: Tokenizer) -> Iterator[tuple[str, str]]:
    source = as_ordinary_text(source)
    old, new = tokenizer.spans(source), tokenizer.spans(rewrite)
    matcher = SequenceMatcher(None, [s.token for s in old], [s.token for s in new], autojunk=False)
    done = 0
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        if kind == "delete":
            yield kind, source[old[old_start].start : old[old_end - 1].end]
            continue
        yield "equal", rewrite[done : new[start].start]
        yield kind, rewrite[new[start].start : new[end - 1].end]
        done = new[end - 1].end
    yield "equal", rewrite[done:]


def _verdict(model: TransferModel, before: list[str], after: list[str], source: int) -> str:
    """A tick needs the judge to read the rewrite in the new style, and the source in the old."""
    target = model.categories[1 - source]
    was, now = (model.chances(tokens)[1 - source] for tokens in (before, after))
    if after == before:
        label, tip = "✗ unchanged", "The model changed nothing."
    else:
        tip = (
            f"The judge, a separate classifier, gave your text a {was:.0%} chance of being "
            f"{target}, and gives the rewrite {now:.0%}."
        )
        if now <= 0.5:
            label = f"✗ still {model.categories[source]}"
        else:
            label = f"✓ now {target}" if was <= 0.5 else "? the judge cannot tell"
    kind = {"✓": "agrees", "✗": "disagrees"}.get(label[0], "")
    return parts.badge(parts.term(label, tip), kind)


def _notes(records: list[Transfer]) -> Iterator[str]:
    for line, record in enumerate(records, 1):
        place = f"Line {line}: " * (len(records) > 1)
        yield from (place + note for note in record["notes"] if record["source"].strip())


def _card(name: str, model: TransferModel, text: str, source: int) -> str:
    tokenizer, styles = model.manifest.tokenizer, model.categories
    lines = model.transfer(text, styles[1 - source], styles[source])
    records = [record for record in lines if record["source"].strip()]
    before, after = tokenizer.tokenize(text), [t for record in records for t in record["tokens"]]
    kept = parts.term(f"{words_kept(before, after):.0%} kept", "The share of your words kept.")
    rows = [
        _HTML.rewrite(_changes(r["source"], r["text"], tokenizer) for r in records),
        _verdict(model, before, after, source) + parts.badge(kept),
        *map(parts.note, _notes(lines)),
    ]
    if method_of(name) == "cross-aligned":
        again = " ".join(r["text"] for r in model.transfer(text, styles[source], styles[source]))
        rows.append(_HTML.reconstruction(again))
    colour = model_look(method_of(name)).colour
    return parts.card(model_label(name), colour, rows, _ABOUT.get(method_of(name), ""))


def view(
    catalogue: Catalogue, corpus: str, text: str | None, style: str | None, every: bool = True
) -> str:
    names = _leading(catalogue.names("transfer", one_of("corpus", corpus, catalogue.about)))
    names = names if every else names[:_LEADING]
    text = check_text(text or "")
    if not text.strip() or not names:
        raise CatGANError("Type a sentence, or pick an example.")
    first = catalogue.transfer(names[0])
    source = first.style(style) if style else first.detect(text)
    styles = first.categories
    cards = (_card(name, catalogue.transfer(name), text, source) for name in names)
    return str(_HTML.rewrites(bool(style), styles[source], styles[1 - source], cards))


def _leading(names: list[str]) -> list[str]:
    order = list(_ABOUT)
    return sorted(names, key=lambda n: order.index(method_of(n)) if method_of(n) in order else 99)


def offered(catalogue: Catalogue) -> list[str]:
    return [n for n in catalogue.names("transfer") if n not in playgrounds.offered(catalogue)]


def _options(catalogue: Catalogue, corpus: str) -> tuple[list[tuple[str, str]], list[str]]:
    styles = catalogue.checkpoints[catalogue.names("transfer", corpus)[0]].manifest.categories
    choices = [("Detect", _DETECT), *controls.category_choices(styles)]
    return choices, list(catalogue.about[corpus].examples)


def _settle(catalogue: Catalogue, link: Link) -> None:
    catalogue.refresh()
    styles, examples = _options(catalogue, link.corpus(catalogue, offered(catalogue)))
    link.text("text", next(iter(examples), ""))
    link.choice("style", styles)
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
        style = gr.Radio(styles, value=_DETECT, label="Its style", scale=2, min_width=300)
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
            controls.html(
                markup.heading(
                    "What alignment means",
                    "Each dot is a sentence's content vector z. If z held no style, the colours "
                    "would mix, and a probe guessing the style would be right half of the time. "
                    "Aligned is trained to mix them; cross-aligned is judged on what it writes.",
                )
            )
            maps = controls.plot("content-plot")
    table = controls.html(elem_id="transfer-table")

    def show_results(chosen: str) -> tuple[Any, ...]:
        names = _leading(catalogue.names("transfer", one_of("corpus", chosen, catalogue.about)))
        found = with_yours(
            {name: one for name in names if (one := catalogue.derived(name, fullest))}
        )
        examples = list(catalogue.about[chosen].examples)
        return (
            markup.folded("The table, with the published systems", transfer_plots.table(found)),
            transfer_plots.accuracy_against_content(found),
            transfer_plots.content_maps(found),
            gr.update(choices=examples, value=None, visible=bool(examples)),
        )

    inputs = [corpus, text, style, every]
    controls.follow(partial(view, catalogue), inputs, [output], address, **controls.REWRITING)
    controls.follow(show_results, [corpus], [table, scores, maps, example], address)
    example.input(None, example, [text, style], js="(chosen) => [chosen, '']", **IN_BROWSER)
    fields = {"corpus": corpus, "text": text, "style": style, "all": every}
    address.keep(fields, {"corpus": ["text", "style"]})
