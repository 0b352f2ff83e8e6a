"""The Experiments tab's first part: CatGAN's experiments as run here, and how its claims fared."""

from collections import Counter
from functools import cache
from statistics import mean
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from catgan.errors import one_of
from catgan.evaluation.papers import claims
from catgan.evaluation.papers.claims import FAILED, HELD, NOISE, Finding
from catgan.evaluation.papers.results import Results, shipped
from catgan.evaluation.papers.tables import Cell, Table, table_of
from catgan.ui import controls
from catgan.ui.address import Address
from catgan.ui.views import colours, markup, plots
from catgan.ui.views.markup import parts

_HTML = markup.macros("compare")


@cache
def _results() -> dict[str, Results]:
    """In the paper's order."""
    found = {name: results for name, results in shipped().items() if not results.of_puzzles}
    return {
        name: found[name] for name in [*claims.published()["experiments"], *found] if name in found
    }


def counted(findings: list[Finding]) -> str:
    verdicts = Counter(finding.verdict for finding in findings)
    return f"{verdicts[HELD]} held, {verdicts[FAILED]} failed, {verdicts[NOISE]} within the noise"


def tally() -> str:
    own = (each for name, each in _results().items() if name in claims.published()["experiments"])
    findings = [finding for each in own for finding in claims.findings(each)]
    return f"The paper's {len(findings)} claims, as tested here: {counted(findings)}."


def listed(findings: list[Finding]) -> str:
    return str(_HTML.claims(findings))


def cell(figures: Cell) -> str:
    return str(_HTML.cell(figures))


def _table(table: Table, methods: dict[str, str]) -> str:
    header = [
        parts.titled(system, "reconstruction") if methods[system] == "csgan" else system
        for system in table.systems
    ]
    rows = [
        [
            parts.metric(key),
            *map(_HTML.cell, cells.values()),
            f"{table.real[key]:.3f}" if key in table.real else "–",
        ]
        for key, cells in table.cells.items()
    ]
    rows += [
        [label, *(values.get(system, "–") for system in table.systems), ""]
        for label, values in table.costs.items()
    ]
    real = "The oracle" if "nll_oracle" in table.cells else "Real text"
    return markup.text_table(["Figure", *header, real], rows) + markup.note(" ".join(table.notes))


def curves(results: Results, key: str) -> go.Figure:
    """The first case's checks, as means over the seeds that reached each."""
    figure = plots.figure("Share of adversarial training", plots.axis_title(key), 340)
    methods = list(results.methods.values())
    for index, (system, method) in enumerate(results.methods.items()):
        runs = results.measured(system, results.cases[0]).values()
        checks = [check for run in runs for check in run.curve if key in check]
        steps = sorted({check["step"] for check in checks})
        look = colours.variant(method, methods[:index].count(method))
        figure.add_scatter(
            x=[step / max(steps[-1], 1) for step in steps],
            y=[mean(check[key] for check in checks if check["step"] == step) for step in steps],
            customdata=steps,
            name=plots.wrapped(system),
            mode="lines+markers",
            line={"color": look.colour, "dash": look.dash},
            marker={"symbol": look.symbol, "size": 6},
            hovertemplate="%{fullData.name}, iteration %{customdata}: %{y:.3f}<extra></extra>",
        )
    figure.add_vline(0, line={"color": colours.NEUTRAL, "dash": "dot", "width": 1.5})
    return figure.update_xaxes(tickformat=".0%")


@cache
def _view(name: str) -> tuple[Any, ...]:
    results, paper = _results()[name], claims.reported(name)
    tables = {case: table_of(results, case) for case in results.cases}
    html = markup.notice(f"{paper.place}. {paper.comparability}") if paper else ""
    html += markup.note(
        "The small figures are the score before adversarial training, and the paper's."
    )
    for case, table in tables.items():
        html += str(_HTML.case(case)) if case else ""
        html += _table(table, results.methods)
    download = parts.csv_link(results.summary(), f"{name}.csv", "Download this experiment")
    first, synthetic = results.cases[0], "nll_oracle" in tables[results.cases[0]].cells
    html = markup.folded("The tables", html + str(parts.actions([download])))
    html = (
        listed(claims.findings(results))
        + html
        + markup.note(
            f"Quality and diversity during adversarial training{f', at {first}' if first else ''}. "
            "The dotted line is the end of pre-training. These checks use fewer samples than "
            "the table"
            + ("." if synthetic else ", and the few validation sentences as references.")
        )
    )
    return html, curves(results, "nll_oracle" if synthetic else "bleu4"), curves(results, "nll_div")


def view(name: object) -> tuple[Any, ...]:
    return _view(one_of("experiment", name, _results()))


@cache
def _finding() -> str:
    return markup.finding(
        f"{tally()} Runs this short can fail to confirm a claim that is true at full size."
    )


def build(tab: gr.Tab) -> None:
    if not _results():
        return
    controls.html(
        markup.heading(
            "CatGAN's experiments, run again",
            "Every system was trained here at a small size, and sampled at T = 1. Unless its title "
            "says otherwise, an experiment has the paper's kind of discriminator.",
        )
    )
    choices = [(results.title, name) for name, results in _results().items()]
    address = Address("experiments", tab, lambda link: link.choice("experiment", choices))
    total = controls.html(elem_id="tally")
    chosen = controls.dropdown("Experiment", choices, choices[0][1])
    output = controls.html(elem_id="experiment")
    with gr.Row():
        figures = [controls.plot(f"experiment-{kind}-plot") for kind in ("quality", "diversity")]
    controls.follow(_finding, [], [total], address)
    controls.follow(view, [chosen], [output, *figures], address)
    address.keep({"experiment": chosen}, redraws=False)
