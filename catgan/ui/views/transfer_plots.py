"""The Transfer tab's plots and table, from stored evaluations."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup

from catgan.evaluation.formats import shown
from catgan.evaluation.pretrained import LANGUAGE, SENTIMENT
from catgan.evaluation.report import worth_showing
from catgan.evaluation.transfer.comparison import Evaluations, comparable_groups
from catgan.evaluation.transfer.results import COPY, HUMAN, TransferEvaluation
from catgan.metrics.glossary import TRANSFER
from catgan.metrics.intervals import Estimate
from catgan.storage.finding import method_of
from catgan.ui.views import colours, markup, plots
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

UNMEASURED = "No stored evaluation. Make one with: catgan evaluate MODEL DATA"
_COLUMNS = ("accuracy", "judge_accuracy", "words_kept", "bleu", "perplexity", "joint", "blank")
_KINDS: tuple[tuple[str, str, str, dict[str, Any]], ...] = (
    ("real", "Real", "", {"size": 5, "opacity": 0.45}),
    ("transferred", "Made", "-open", {"size": 7, "opacity": 1}),
)
"""The sentences in an alignment map: their key, label, suffix of the symbol's name, and marker."""

Figures = dict[str, Estimate | float | None]


def _system_label(name: str) -> str:
    return markup.readable(name) if name in (COPY, HUMAN) else f"{name} (published)"


def _figures(evaluation: TransferEvaluation, system: str | None = None) -> Figures:
    """`accuracy` is the pretrained classifier's alone here, so that a column has one meaning."""
    figures = evaluation.cells(system)
    return figures if evaluation.conditions.pretrained else figures | {"accuracy": None}


def _other_systems(evaluations: Evaluations) -> dict[str, Figures]:
    """The published systems and the baselines. Each figure is from the first that measured it."""
    systems: dict[str, Figures] = {}
    for evaluation in evaluations.values():
        for name in evaluation.systems:
            measured = {k: v for k, v in _figures(evaluation, name).items() if v is not None}
            systems[name] = measured | systems.get(name, {})
    return systems


def _value(figure: Estimate | float | None) -> float | None:
    return figure.value if isinstance(figure, Estimate) else figure


def accuracy_against_content(evaluations: Evaluations) -> go.Figure:
    """The systems of the main test. The first one decides whose accuracy is plotted."""
    if not evaluations:
        return plots.message(UNMEASURED, 420)
    group = comparable_groups(evaluations)[0]
    ours = {name: _figures(evaluation) for name, evaluation in group.items()}
    key = "judge_accuracy" if next(iter(ours.values()))["accuracy"] is None else "accuracy"
    others = {name: row for name, row in _other_systems(group).items() if key in row}
    figure = plots.figure("Words kept (%)", "Accuracy (%)", 540)
    if missing := [model_label(name) for name in ours if ours[name][key] is None]:
        names = plots.wrapped(f"Accuracy is missing for {', '.join(missing)}.")
        figure.add_annotation(
            text=names, x=2, y=2, xanchor="left", yanchor="bottom", showarrow=False
        )
    published = {name: scores for name, scores in others.items() if name not in (COPY, HUMAN)}
    series = [
        (model_label(name), {model_label(name): scores}, colours.model_look(method_of(name)), 15)
        for name, scores in ours.items()
        if scores[key] is not None
    ]
    series.append(("Published systems", published, colours.Look(colours.NEUTRAL, "", "circle"), 9))
    for name, colour, symbol in (
        (HUMAN, colours.REAL, "star"),
        (COPY, colours.NEUTRAL, "square-open"),
    ):
        if name in others:
            label = _system_label(name)
            series.append((label, {label: others[name]}, colours.Look(colour, "", symbol), 14))
    for label, points, look, size in series:
        if points:
            figure.add_scatter(
                x=[_value(scores["words_kept"]) for scores in points.values()],
                y=[_value(scores[key]) for scores in points.values()],
                text=[plots.wrapped(name) for name in points],
                name=plots.wrapped(label),
                mode="markers",
                marker={"color": look.colour, "symbol": look.symbol, "size": size},
                hovertemplate="%{text}<br>accuracy %{y:.1f}%, words kept %{x:.1f}%<extra></extra>",
            )
    return figure.update_xaxes(range=[0, 104]).update_yaxes(range=[0, 104])


def _cloud(
    name: str, style: int, points: Sequence[Any], marker: dict[str, Any], in_legend: bool
) -> go.Scatter:
    """The sentences of one style in one panel of a map."""
    return go.Scatter(
        x=[x for x, _ in points],
        y=[y for _, y in points],
        name=plots.wrapped(name),
        legendgroup=name,
        showlegend=in_legend,
        mode="markers",
        marker=marker | {"color": colours.category_colour(style)},
        hoverinfo="skip",
    )


def _panels(titles: Sequence[str], columns: int, x_title: str, legend_y: float) -> go.Figure:
    """Empty panels for maps of sentences, one for each title, which share their x axis."""
    rows = math.ceil(len(titles) / columns)
    figure = plots.figure("", "", 420, margin={"l": 16, "r": 16, "t": 76, "b": 60})
    figure.set_subplots(
        rows, columns, shared_xaxes="all", subplot_titles=titles, vertical_spacing=0.4 / rows
    )
    figure.update_annotations(font_size=12).update_layout(legend_y=legend_y)
    figure.update_xaxes(plots.AXIS).update_yaxes(plots.AXIS, showticklabels=False)
    return figure.update_xaxes(title=x_title, row=rows)


def content_maps(evaluations: Evaluations) -> go.Figure:
    """One panel for each autoencoder, on one scale."""
    latents = {
        name: evaluation.latent for name, evaluation in evaluations.items() if evaluation.latent
    }
    if not latents:
        return plots.message("None of these models has a measured content vector.", 420)
    titles = [
        f"{plots.wrapped(model_label(name))}<br>probe {latent.probe:.1f}% right"
        for name, latent in latents.items()
    ]
    columns = 2 if len(latents) > 2 else 1
    figure = _panels(titles, columns, "Style direction", legend_y=1.14)
    for place, latent in enumerate(latents.values()):
        for index, (style, points) in enumerate(latent.points.items()):
            marker = {"symbol": ("x", "circle")[index], "size": 5, "opacity": 0.7}
            cloud = _cloud(markup.readable(style), index, points, marker, in_legend=place == 0)
            figure.add_trace(cloud, row=1 + place // columns, col=1 + place % columns)
    return figure


def before_and_after(maps: Sequence[Mapping[str, Any]], styles: Sequence[str]) -> go.Figure:
    """Two of `alignment_map`'s maps. A transferred sentence has the colour of its target."""
    if not maps:
        return plots.message("No cross-aligned model here has recorded this map.", 420)
    titles = [
        f"{when} the adversarial phase<br>{alignment['crossed']:.0f}% cross over; "
        f"probe {alignment['told_apart']:.0f}% right"
        for when, alignment in zip(("Before", "After"), maps, strict=True)
    ]
    figure = _panels(titles, 1, plots.wrapped(f"← {styles[0]} · {styles[1]} →"), legend_y=1.17)
    for row, alignment in enumerate(maps, 1):
        for kind, label, suffix, look in _KINDS:
            for index, points in enumerate(alignment[kind]):
                name = f"{label} {styles[index].replace('_', ' ')}"
                marker = look | {"symbol": ("diamond", "circle")[index] + suffix}
                figure.add_trace(_cloud(name, index, points, marker, row == 1), row=row, col=1)
    return figure


def table(evaluations: Evaluations) -> Markup:
    """A table for each test that these systems were measured on."""
    return Markup().join(map(_table, comparable_groups(evaluations)))


def _table(evaluations: Evaluations) -> Markup:
    bold, cell = markup.macros("transfer").ours, markup.macros("compare").figure
    others = _other_systems(evaluations)
    rows = {
        bold(model_label(name)): _figures(evaluation) for name, evaluation in evaluations.items()
    }
    rows |= {_system_label(name): figures for name, figures in others.items()}
    keys = [key for key in _COLUMNS if worth_showing(key, [row.get(key) for row in rows.values()])]
    metrics = [TRANSFER[key] for key in keys]
    notes = [next(iter(evaluations.values())).conditions.describe_test()]
    if "accuracy" in keys:
        notes.append(f"Accuracy is by {SENTIMENT}.")
    if "perplexity" in keys:
        notes.append(f"Perplexity is by {LANGUAGE}.")
    if set(others) - {COPY, HUMAN}:
        notes.append("The published systems' own outputs were scored by this code.")
    notes.append("± is half of a 95% interval, and – marks a figure that was not measured.")
    return parts.table(
        ["System", *(parts.term(m.heading, m.explanation) for m in metrics)],
        [[label, *(cell(shown(row.get(key), 1)) for key in keys)] for label, row in rows.items()],
    ) + parts.note(" ".join(notes))
