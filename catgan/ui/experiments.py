"""The Compare tab's last part: the paper's experiments as run here, and how its claims fared."""

from collections import Counter
from functools import cache
from html import escape
from statistics import mean
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from catgan.errors import one_of
from catgan.evaluation import claims
from catgan.evaluation.claims import FAILED, HELD, NOISE, UNTESTED, Finding
from catgan.evaluation.experiment_results import Results, shipped
from catgan.evaluation.experiment_tables import Cell, Table, table_of
from catgan.ui import colours, controls, markup, plots

_MARKS = {HELD: ("✓", "held"), FAILED: ("✗", "failed"), NOISE: ("≈", "noise"), UNTESTED: ("?", "")}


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
    findings = [finding for each in _results().values() for finding in claims.findings(each)]
    return f"The paper's {len(findings)} claims, as tested here: {counted(findings)}."


def _claim(finding: Finding) -> str:
    mark, kind = _MARKS[finding.verdict]
    return (
        f'<li><strong class="verdict {kind}">{mark} {finding.verdict.capitalize()}</strong>'
        f"<div>{escape(finding.claim.text)}{markup.note(finding.evidence)}</div></li>"
    )


def listed(findings: list[Finding]) -> str:
    return f'<ul class="claims">{"".join(map(_claim, findings))}</ul>'


def cell(figures: Cell) -> str:
    beneath = [("before", figures.before.partition(" ")[0]), ("paper", figures.paper)]
    lines = "".join(f"<small>{label} {text}</small>" for label, text in beneath if text)
    return f"{figures.after or '–'}{lines}"


def _table(table: Table, methods: dict[str, str]) -> str:
    header = [
        escape(system) + "<em>reconstruction</em>" * (methods[system] == "csgan")
        for system in table.systems
    ]
    rows = [
        [
            markup.metric(key),
            *map(cell, cells.values()),
            f"{table.real[key]:.3f}" if key in table.real else "–",
        ]
        for key, cells in table.cells.items()
    ]
    rows += [
        [label, *(values.get(system, "–") for system in table.systems), ""]
        for label, values in table.costs.items()
    ]
    real = "The oracle" if "nll_oracle" in table.cells else "Real text"
    return markup.table(["Figure", *header, real], rows) + markup.note(" ".join(table.notes))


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
    html = listed(claims.findings(results))
    html += markup.notice(f"{paper.place}. {paper.comparability}") if paper else ""
    for case, table in tables.items():
        html += f'<h3 class="stage">{escape(case.capitalize())}</h3>' if case else ""
        html += _table(table, results.methods)
    download = markup.csv_link(results.summary(), f"{name}.csv", "Download this experiment")
    first, synthetic = results.cases[0], "nll_oracle" in tables[results.cases[0]].cells
    html += f'<p class="actions">{download}</p>' + markup.note(
        f"Quality and diversity during adversarial training{f', at {first}' if first else ''}. "
        "The dotted line is the end of pre-training. These checks use fewer samples than the table"
        + ("." if synthetic else ", and the few validation sentences as references.")
    )
    return html, curves(results, "nll_oracle" if synthetic else "bleu4"), curves(results, "nll_div")


def view(name: object) -> tuple[Any, ...]:
    return _view(one_of("experiment", name, _results()))


@cache
def _finding() -> str:
    return (
        f'<p class="finding">{escape(tally())} Runs this short can fail to confirm a claim that '
        "is true at full size.</p>"
    )


def build(tab: gr.Tab) -> None:
    if not _results():
        return
    controls.html(
        markup.heading(
            "The paper's experiments, run again",
            "Every system was trained here at a small size, with the paper's kind of "
            "discriminator, and sampled at T = 1. The small figures are the score before "
            "adversarial training, and the paper's.",
        )
    )
    total = controls.html(elem_id="tally")
    choices = [(results.title, name) for name, results in _results().items()]
    chosen = controls.dropdown("Experiment", choices, choices[0][1])
    output = controls.html(elem_id="experiment")
    with gr.Row():
        figures = [controls.plot(f"experiment-{kind}-plot") for kind in ("quality", "diversity")]
    controls.follow(_finding, [], [total], tab)
    controls.follow(view, [chosen], [output, *figures], tab)
