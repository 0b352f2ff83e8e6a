"""The papers' claims, on the Compare tab: CatGAN's experiments as run here, and how they fared."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from statistics import mean
from typing import Any

import gradio as gr
import plotly.graph_objects as go
from markupsafe import Markup

from catgan.evaluation.formats import Table
from catgan.evaluation.papers import claims
from catgan.evaluation.papers.claims import FAILED, HELD, NOISE, Finding
from catgan.evaluation.papers.report import generator_table, is_synthetic
from catgan.evaluation.papers.results import Results
from catgan.metrics.glossary import METRICS
from catgan.models.catalogue import Catalogue
from catgan.ui import controls
from catgan.ui.address import Address
from catgan.ui.views import colours, plots, tables
from catgan.ui.views.markup import parts


def tally(findings: list[Finding]) -> str:
    """A sentence that counts how many of a paper's claims held."""
    verdicts = Counter(finding.verdict for finding in findings)
    return (
        f"The paper's {len(findings)} claims, as tested here: {verdicts[HELD]} held, "
        f"{verdicts[FAILED]} failed, {verdicts[NOISE]} within the noise."
    )


def _table(table: Table, methods: dict[str, str]) -> Markup:
    corner, _, *columns = table.header
    header = [
        parts.titled(name, "reconstruction") if methods.get(name) == "csgan" else name
        for name in columns
    ]
    html = tables.experiment(
        table, [corner, *header], lambda key: parts.metric(key) if key in METRICS else key
    )
    return html + parts.note(table.note)


def _curves(results: Results, key: str) -> go.Figure:
    """The first case's checks, as means over the seeds that reached each."""
    figure = plots.figure("Share of adversarial training", plots.axis_title(key), 340)
    methods = list(results.methods.values())
    for index, (system, method) in enumerate(results.methods.items()):
        runs = results.measured(system, results.cases[0]).values()
        checks = [check for run in runs for check in run.curve if key in check]
        steps = sorted({check["step"] for check in checks})
        look = colours.variant(method, methods[:index].count(method))
        x = [step / max(steps[-1], 1) for step in steps]
        y = [mean(check[key] for check in checks if check["step"] == step) for step in steps]
        hover = "%{fullData.name}, iteration %{customdata}: %{y:.3f}<extra></extra>"
        plots.add_line(figure, system, look, 6, x=x, y=y, customdata=steps, hovertemplate=hover)
    plots.mark_end_of_pretraining(figure)
    return figure.update_xaxes(tickformat=".0%")


def _view(name: str, results: Results) -> tuple[Any, ...]:
    """The claims and tables, and the plots of quality and diversity."""
    paper = claims.reported(name)
    html = parts.notice(f"{paper.place}. {paper.comparability}") if paper else ""
    html += parts.note(
        "The small figures are the score before adversarial training, and the paper's."
    )
    for case in results.cases:
        html += tables.HTML.case(case) if case else ""
        html += _table(generator_table(results, case), results.methods)
    download = parts.csv_link(results.summary(), f"{name}.csv", "Download this experiment")
    first, synthetic = results.cases[0], is_synthetic(results)
    html = parts.folded("The tables", html + parts.actions([download]))
    case = f", at {first}" if first else ""
    references = "" if synthetic else ", and the few validation sentences as references"
    html += parts.note(
        f"Quality and diversity during adversarial training{case}. The dotted line is the end of "
        f"pre-training. These checks use fewer samples than the table{references}."
    )
    quality = _curves(results, "nll_oracle" if synthetic else "bleu4")
    return tables.HTML.claims(claims.findings(results)) + html, quality, _curves(results, "nll_div")


def build(catalogue: Catalogue, shipped: Mapping[str, Results]) -> None:
    of_the_paper = [name for name in claims.published()["experiments"] if name in shipped]
    names = [n for n in dict.fromkeys([*of_the_paper, *shipped]) if not shipped[n].of_puzzles]
    if not names:
        return
    controls.heading(
        "CatGAN's experiments, run again",
        "Every system was trained here at a small size, and sampled at T = 1. Unless its title "
        "says otherwise, an experiment has the paper's kind of discriminator.",
    )
    choices = [(shipped[name].title, name) for name in names]
    experiment = controls.Choice("experiment", "Experiment", choices=choices)
    address = Address("experiments", None, experiment.read, catalogue)
    total = controls.html(elem_id="tally")
    address.show("experiment")
    output = controls.html(elem_id="experiment")
    with gr.Row():
        figures = [controls.plot(f"experiment-{kind}-plot") for kind in ("quality", "diversity")]

    @cache
    def verdict() -> str:
        tested = (shipped[name] for name in of_the_paper if name in names)
        findings = [finding for results in tested for finding in claims.findings(results)]
        caution = "Runs this short can fail to confirm a claim that is true at full size."
        return parts.finding(f"{tally(findings)} {caution}")

    view = cache(lambda name: _view(name, shipped[name]))
    address.follow(verdict, [], [total])
    address.follow(lambda name: view(experiment.check(name)), ["experiment"], [output, *figures])
    address.keep(redraws=False)
