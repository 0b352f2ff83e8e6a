"""The Experiments tab's second part: Shen et al.'s puzzles, how each method scores, and a try."""

from functools import cache, partial
from random import Random
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from catgan.data.text.detokenize import word
from catgan.data.text.user_text import is_word
from catgan.errors import CatGANError, one_of
from catgan.evaluation.papers import claims
from catgan.evaluation.papers.report import puzzle_table
from catgan.evaluation.papers.results import Results, shipped
from catgan.metrics.recovery import right_words
from catgan.models.catalogue import Catalogue, corpus_of, method_of
from catgan.models.puzzle_model import PuzzleModel
from catgan.seeds import derive
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER, Address
from catgan.ui.tabs import experiments
from catgan.ui.views import colours, markup, plots, tables
from catgan.ui.views.markup import parts

MAX_CHARACTERS = controls.SHORT_TEXT
_HTML = markup.macros("transfer")
_TITLES = {"cipher": "Break a cipher", "shuffle": "Restore the word order"}


def offered(catalogue: Catalogue) -> list[str]:
    names = catalogue.names("transfer")
    return [name for name in names if catalogue.checkpoints[name].manifest.solves_puzzle]


def _model(catalogue: Catalogue, name: str) -> PuzzleModel:
    model = catalogue.transfer(one_of("model", name, offered(catalogue)))
    assert isinstance(model, PuzzleModel)
    return model


def _check(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise CatGANError("Type a short sentence, or pick an example.")
    return controls.short_text(text)


def _attempt(model: PuzzleModel, text: str) -> list[str]:
    """Scramble the text, let the model recover it, and return the rows of its card."""
    plain, puzzle, limit = model.tokens(text), model.puzzle, model.manifest.max_length
    if not 0 < len(plain) <= limit:
        return [parts.notice(f"This model reads 1 to {limit} words, counting punctuation.")]
    if is_word(plain[-1]) and len(plain) < limit and "." in model.vocabulary:
        plain.append(".")
    rng = Random(derive(*plain))
    scrambled = puzzle.scramble(plain, rng)
    while puzzle.task == "shuffle" and scrambled == plain and len(set(plain)) > 1:
        scrambled = puzzle.scramble(plain, rng)
    (recovered,) = model.solve([scrambled])
    right = right_words(recovered, plain)
    kind, mark = ("agrees", "✓ ") if recovered == plain else ("", "")
    score = parts.term(
        f"{mark}{sum(right)} of {max(len(plain), len(recovered))} right",
        "Your words and punctuation that came back, in your order. The rest are "
        "underlined, and a word too many counts against it.",
    )
    rows = [
        _HTML.words(
            "Given",
            map(word, scrambled),
            ["coded" if token in puzzle.key else "" for token in plain],
        ),
        _HTML.words("Recovered", map(word, recovered), ["right" if ok else "wrong" for ok in right])
        + parts.badge(score, kind),
    ]
    if unknown := [
        f"“{word(token)}”" for token in dict.fromkeys(plain) if token not in model.vocabulary
    ]:
        rows.append(parts.note(f"The model does not know {', '.join(unknown)}."))
    return rows


def view(catalogue: Catalogue, name: str, text: object) -> str:
    return str(_card(catalogue, name, text))


def _card(catalogue: Catalogue, name: str, text: object) -> str:
    model = _model(catalogue, name)
    about = catalogue.about[corpus_of(name)].description or f"The model is {name}."
    colour = colours.model_look(method_of(name)).colour
    return parts.card(_TITLES[model.puzzle.task], colour, _attempt(model, _check(text)), about)


def views(catalogue: Catalogue, text: object) -> str:
    return str(_HTML.puzzles(_card(catalogue, name, text) for name in offered(catalogue)))


@cache
def _results() -> list[Results]:
    return [results for results in shipped().values() if results.of_puzzles]


def against_rate(results: Results) -> go.Figure:
    figure = plots.figure(
        "Share of the vocabulary enciphered (%)", plots.axis_title("recovered"), 480
    )
    means = results.summary().query("stage == 'after' and metric == 'recovered'")
    for system, rows in means.groupby("system", sort=False):
        look = colours.model_look(results.methods[str(system)])
        figure.add_scatter(
            x=[int(case.rstrip("%")) for case in rows["case"]],
            y=rows["mean"].tolist(),
            name=plots.wrapped(str(system)),
            mode="lines+markers",
            line={"color": look.colour, "dash": look.dash},
            marker={"symbol": look.symbol, "size": 8},
            hovertemplate="%{fullData.name} at %{x}%: %{y:.1f}<extra></extra>",
        )
    return figure.update_xaxes(dtick=20).update_yaxes(range=[-3, 103])


@cache
def scores() -> tuple[Any, ...]:
    table = puzzle_table(_results())
    header = [parts.metric("recovered"), *map(markup.readable, table.header[2:])]
    papers = filter(None, (claims.reported(results.name) for results in _results()[:1]))
    notes = [table.note, *(f"The paper's {p.place}. {p.comparability}" for p in papers)]
    findings = [finding for results in _results() for finding in claims.findings(results)]
    title = f"The paper's {len(findings)} claims, as tested here: {experiments.counted(findings)}."
    html = markup.finding(title) + experiments.listed(findings)
    html += markup.folded(
        "The table", tables.experiment(table, header, str) + markup.note(" ".join(notes))
    )
    ciphers = [against_rate(results) for results in _results() if results.name == "decipherment"]
    return html, *(ciphers or [plots.message("Decipherment has not been run.")])


def build(catalogue: Catalogue, tab: gr.Tab) -> None:
    names = offered(catalogue)
    if not names and not _results():
        return
    lines = (line for name in names for line in catalogue.about[corpus_of(name)].examples)
    examples = list(dict.fromkeys(lines))
    first = next(iter(examples), "")
    controls.html(
        markup.heading(
            "Cross-alignment's puzzles, run again",
            "Here the second style is scrambled text, so there is one right answer. The models "
            "learned from plain sentences and other, scrambled ones, and never saw a sentence "
            "with its answer.",
        ),
        "puzzles",
    )
    address = Address("experiments", tab, lambda link: link.text("text", first), "puzzles")
    if _results():
        table, figure = controls.html(elem_id="puzzle-table"), controls.plot("rate-plot")
        controls.html(
            markup.note(
                "100 is perfect. The matching rules only count words. Every network starts from "
                "neighbour matching's counts, and Autoencoder shows how far that goes with no "
                "alignment. Parallel pairs was shown the answers, so it is the networks' ceiling."
            )
        )
        controls.follow(scores, [], [table, figure], address)
    text = gr.Textbox(first, label="A sentence to scramble", max_lines=1, visible=bool(names))
    example = controls.example_picker(examples, text, "Sentences to try")
    example.input(None, example, text, js="(chosen) => chosen", **IN_BROWSER)
    output = controls.html(elem_id="playgrounds")
    controls.follow(partial(views, catalogue), [text], [output], address, **controls.REWRITING)
    address.keep({"text": text}, redraws=False)
