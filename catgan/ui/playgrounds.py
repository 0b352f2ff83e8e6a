"""The Transfer tab's last part: a cipher and a shuffle to play with, and how each method scores."""

from functools import cache, partial
from html import escape
from random import Random
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from catgan.errors import CatGANError, one_of
from catgan.evaluation import claims
from catgan.evaluation.experiment_results import Results, shipped
from catgan.evaluation.experiment_tables import puzzle_table
from catgan.metrics.recovery import right_words
from catgan.models.catalogue import Catalogue, corpus_of, method_of
from catgan.models.puzzle_model import PuzzleModel
from catgan.seeds import derive
from catgan.ui import colours, controls, experiments, markup, plots

MAX_CHARACTERS = 200
_TITLES = {"cipher": "Break a cipher", "shuffle": "Restore the word order"}


def offered(catalogue: Catalogue) -> list[str]:
    names = catalogue.names("transfer")
    return [name for name in names if catalogue.checkpoints[name].manifest.solves_puzzle]


def _model(catalogue: Catalogue, name: str) -> PuzzleModel:
    model = catalogue.transfer(one_of("model", name, offered(catalogue)))
    assert isinstance(model, PuzzleModel)
    return model


def _readable(model: PuzzleModel, text: object) -> list[str]:
    if not isinstance(text, str) or not text.strip():
        raise CatGANError("Type a short sentence.")
    tokens, limit = model.tokens(text[:MAX_CHARACTERS]), model.manifest.max_length
    if len(text) > MAX_CHARACTERS or len(tokens) > limit:
        raise CatGANError(f"This model reads at most {limit} words, counting punctuation.")
    if tokens and tokens[-1].isalnum() and len(tokens) < limit and "." in model.vocabulary:
        tokens.append(".")
    return tokens


def _words(tokens: list[str], kinds: list[str]) -> str:
    spans = (
        f'<span class="{kind}">{escape(token)}</span>'
        for token, kind in zip(tokens, kinds, strict=True)
    )
    return f'<span class="sentence puzzle">{" ".join(spans)}</span>'


def view(catalogue: Catalogue, name: str, text: object) -> str:
    model = _model(catalogue, name)
    plain, puzzle = _readable(model, text), model.puzzle
    scrambled = puzzle.scramble(plain, Random(derive(*plain)))
    (found,) = model.solve([scrambled])
    right = right_words(found, plain)
    hidden = ["coded" * (token in puzzle.key) for token in plain]
    kind, mark = ("agrees", "✓") if found == plain else ("disagrees", "✗")
    rows = [
        markup.note("What the model is given") + _words(scrambled, hidden),
        markup.note("What it recovers")
        + _words(found, ["right" if ok else "wrong" for ok in right])
        + f'<span class="badge {kind}">{mark} {sum(right)} of {len(plain)} right</span>',
    ]
    if unknown := [f"“{token}”" for token in dict.fromkeys(plain) if token not in model.vocabulary]:
        rows.append(markup.note(f"The model does not know {', '.join(unknown)}."))
    about = catalogue.about[corpus_of(name)].description
    colour = colours.model_look(method_of(name)).colour
    return markup.card(controls.model_label(name), colour, rows, about)


@cache
def _results() -> list[Results]:
    return [results for results in shipped().values() if results.of_puzzles]


def against_rate(results: Results) -> go.Figure:
    figure = plots.figure(
        "Share of the vocabulary enciphered (%)", plots.axis_title("recovered"), 420
    )
    means = results.summary().query("stage == 'after' and metric == 'recovered'")
    for system, own in means.groupby("system", sort=False):
        look = colours.model_look(results.methods[str(system)])
        figure.add_scatter(
            x=[int(case.rstrip("%")) for case in own["case"]],
            y=own["mean"].tolist(),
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
    rows = [[escape(name), *map(experiments.cell, cells)] for name, cells in table.rows.items()]
    header = [markup.metric("recovered"), *(escape(markup.readable(c)) for c in table.cases)]
    papers = filter(None, (claims.reported(results.name) for results in _results()[:1]))
    notes = [*table.notes, *(f"The paper's {p.place}. {p.comparability}" for p in papers)]
    findings = [finding for results in _results() for finding in claims.findings(results)]
    html = markup.table(header, rows) + markup.note(" ".join(notes)) + experiments.listed(findings)
    ciphers = [against_rate(results) for results in _results() if results.name == "decipherment"]
    return html, *(ciphers or [plots.message("Decipherment has not been run.")])


def build(catalogue: Catalogue, tab: gr.Tab) -> None:
    if not (offered(catalogue) or _results()):
        return
    controls.html(
        markup.heading(
            "Puzzles with one right answer",
            "Here the second style is scrambled text. A model sees plain sentences and other, "
            "scrambled ones, but never a sentence with its answer.",
        )
    )
    with gr.Row():
        for name in offered(catalogue):
            task = catalogue.checkpoints[name].manifest.training["puzzle"]["task"]
            examples = catalogue.about[corpus_of(name)].examples
            with gr.Column(min_width=320):
                text = gr.Textbox(next(iter(examples), ""), label=_TITLES[task], max_lines=1)
                output = controls.html(elem_id=f"playground-{corpus_of(name)}")
            controls.follow(partial(view, catalogue, name), [text], [output], tab)
    if _results():
        with gr.Row():
            figure = controls.plot("rate-plot")
        table = controls.html(elem_id="puzzle-table")
        controls.follow(scores, [], [table, figure], tab)
