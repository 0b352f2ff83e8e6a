"""The Experiments tab's first part: CatGAN's experiments as run here, and how its claims fared."""

from collections import Counter
from functools import cache
from statistics import mean
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from catgan.errors import one_of
from catgan.evaluation.formats import Table
from catgan.evaluation.papers import claims
from catgan.evaluation.papers.claims import FAILED, HELD, NOISE, Finding
from catgan.evaluation.papers.report import generator_table, is_synthetic
from catgan.evaluation.papers.results import Results, shipped
from catgan.metrics.glossary import METRICS
from catgan.ui import controls
from catgan.ui.address import Address
from catgan.ui.views import colours, markup, plots, tables
from catgan.ui.views.markup import parts

_HTML = markup.macros("compare")


@cache
def _results() -> dict[str, Results]:
    """The shipped experiments on generators, in the paper's order."""
    by_name = {name: results for name, results in shipped().items() if not results.of_puzzles}
    return {
        name: by_name[name]
        for name in [*claims.published()["experiments"], *by_name]
        if name in by_name
    }


def counted(findings: list[Finding]) -> str:
    verdicts = Counter(finding.verdict for finding in findings)
    return f"{verdicts[HELD]} held, {verdicts[FAILED]} failed, {verdicts[NOISE]} within the noise"


def tally() -> str:
    of_the_paper = (
        results for name, results in _results().items() if name in claims.published()["experiments"]
    )
    findings = [finding for results in of_the_paper for finding in claims.findings(results)]
    return f"The paper's {len(findings)} claims, as tested here: {counted(findings)}."


def listed(findings: list[Finding]) -> str:
    return str(_HTML.claims(findings))


def _table(table: Table, methods: dict[str, str]) -> str:
    corner, _, *columns = table.header
    header = [
        parts.titled(name, "reconstruction") if methods.get(name) == "csgan" else name
        for name in columns
    ]
    html = tables.experiment(
        table, [corner, *header], lambda key: parts.metric(key) if key in METRICS else key
    )
    return html + markup.note(table.note)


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
    html = markup.notice(f"{paper.place}. {paper.comparability}") if paper else ""
    html += markup.note(
        "The small figures are the score before adversarial training, and the paper's."
    )
    for case in results.cases:
        html += str(_HTML.case(case)) if case else ""
        html += _table(generator_table(results, case), results.methods)
    download = parts.csv_link(results.summary(), f"{name}.csv", "Download this experiment")
    first, synthetic = results.cases[0], is_synthetic(results)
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
