"""The Transfer tab's plots and table, from stored evaluations."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from catgan.evaluation.formats import shown
from catgan.evaluation.transfer.comparison import comparable
from catgan.evaluation.transfer.results import COPY, HUMAN, TransferEvaluation
from catgan.models.catalogue import method_of
from catgan.ui.views import colours, markup, plots
from catgan.ui.views.labels import model_label

Evaluations = Mapping[str, TransferEvaluation]
UNMEASURED = "No stored evaluation. Make one with: catgan evaluate MODEL DATA"
_COLUMNS = {
    "accuracy": ("Accuracy ↑", "The share of rewrites, in %, that read as the target style."),
    "words_kept": ("Words kept", "The share of the input's words, in %, still in the rewrite."),
    "bleu": ("BLEU ↑", "Overlap with human rewrites of the same sentences, from 0 to 100."),
    "perplexity": ("Perplexity ↓", "How odd a large language model finds the text."),
}


def _system_label(name: str) -> str:
    return markup.readable(name) if name in (COPY, HUMAN) else f"{name} (published)"


def accuracy_against_content(evaluations: Evaluations) -> go.Figure:
    if not evaluations:
        return plots.message(UNMEASURED, 420)
    ours, others = comparable(evaluations)
    figure = plots.figure("Words kept (%)", "Accuracy (%)", 420)
    published = {name: scores for name, scores in others.items() if name not in (COPY, HUMAN)}
    series = [
        (model_label(name), {model_label(name): scores}, colours.model_look(method_of(name)), 15)
        for name, scores in ours.items()
    ]
    series.append(("Published systems", published, colours.Look(colours.NEUTRAL, "", "circle"), 9))
    for name, mark in ((HUMAN, (colours.REAL, "star")), (COPY, (colours.NEUTRAL, "square-open"))):
        if name in others:
            label = _system_label(name)
            series.append((label, {label: others[name]}, colours.Look(mark[0], "", mark[1]), 14))
    for label, points, look, size in series:
        if points:
            figure.add_scatter(
                x=[scores["words_kept"] for scores in points.values()],
                y=[scores["accuracy"] for scores in points.values()],
                text=[plots.wrapped(name) for name in points],
                name=plots.wrapped(label),
                mode="markers",
                marker={"color": look.colour, "symbol": look.symbol, "size": size},
                hovertemplate="%{text}<br>accuracy %{y:.1f}%, words kept %{x:.1f}%<extra></extra>",
            )
    return figure.update_xaxes(range=[0, 104]).update_yaxes(range=[0, 104])


def content_maps(evaluations: Evaluations) -> go.Figure:
    """One panel for each autoencoder, on one scale."""
    latents = {name: found.latent for name, found in evaluations.items() if found.latent}
    if not latents:
        return plots.message("None of these models has a measured content vector.", 420)
    figure = plots.figure("", "", 420, margin={"l": 16, "r": 16, "t": 76, "b": 60})
    titles = [
        f"{plots.wrapped(model_label(name))}<br>probe {latent.probe:.1f}% right"
        for name, latent in latents.items()
    ]
    columns = 1 + (len(latents) > 2)
    rows = -(-len(latents) // columns)
    figure.set_subplots(
        rows, columns, shared_xaxes="all", subplot_titles=titles, vertical_spacing=0.4 / rows
    )
    for place, latent in enumerate(latents.values()):
        for index, (style, points) in enumerate(latent.points.items()):
            figure.add_scatter(
                x=[x for x, _ in points],
                y=[y for _, y in points],
                name=plots.wrapped(markup.readable(style)),
                legendgroup=style,
                showlegend=place == 0,
                mode="markers",
                marker={"color": colours.category_colour(index), "size": 5, "opacity": 0.7}
                | {"symbol": ("x", "circle")[index]},
                hoverinfo="skip",
                row=1 + place // columns,
                col=1 + place % columns,
            )
    figure.update_annotations(font_size=12).update_layout(legend_y=1.14)
    figure.update_xaxes(plots.AXIS).update_yaxes(plots.AXIS, showticklabels=False)
    return figure.update_xaxes(title="Style direction", row=rows)


def before_and_after(maps: Sequence[Mapping[str, Any]], styles: Sequence[str]) -> go.Figure:
    """Two of `alignment_map`'s maps. A transferred sentence has the colour of its target."""
    if not maps:
        return plots.message("No cross-aligned model here has recorded this map.", 420)
    legend = {"orientation": "h", "x": 0, "y": 1.17, "yanchor": "bottom"}
    figure = plots.figure("", "", 420, margin={"l": 16, "r": 16, "t": 76, "b": 60}, legend=legend)
    titles = [
        f"{when} the adversarial phase<br>{found['crossed']:.0f}% cross over; "
        f"probe {found['told_apart']:.0f}% right"
        for when, found in zip(("Before", "After"), maps, strict=True)
    ]
    figure.set_subplots(2, 1, shared_xaxes="all", subplot_titles=titles, vertical_spacing=0.2)
    for row, found in enumerate(maps, 1):
        for kind, label, hollow in (("real", "Real", ""), ("transferred", "Made", "-open")):
            for index, points in enumerate(found[kind]):
                name = plots.wrapped(f"{label} {styles[index].replace('_', ' ')}")
                figure.add_scatter(
                    x=[x for x, _ in points],
                    y=[y for _, y in points],
                    name=name,
                    legendgroup=name,
                    showlegend=row == 1,
                    mode="markers",
                    marker={"color": colours.category_colour(index), "size": 7 if hollow else 5}
                    | {"symbol": ("diamond", "circle")[index] + hollow}
                    | {"opacity": 1 if hollow else 0.45},
                    hoverinfo="skip",
                    row=row,
                    col=1,
                )
    figure.update_annotations(font_size=12)
    figure.update_xaxes(plots.AXIS).update_yaxes(plots.AXIS, showticklabels=False)
    return figure.update_xaxes(title=plots.wrapped(f"← {styles[0]} · {styles[1]} →"), row=2)


def table(evaluations: Evaluations) -> str:
    if not evaluations:
        return ""
    ours, others = comparable(evaluations)
    bold, figure = markup.macros("transfer").ours, markup.macros("compare").figure
    cells = {bold(model_label(name)): evaluations[name].cells() for name in ours}
    cells |= {
        _system_label(s): evaluations[n].cells(s) for n in ours for s in evaluations[n].systems
    }
    rows = [
        [label, *(figure(shown(own.get(key), 1)) for key in _COLUMNS)]
        for label, own in cells.items()
    ]
    conditions = evaluations[next(iter(ours))].conditions.describe()
    published = " The published systems' own outputs were scored by this code."
    published *= any(name not in (COPY, HUMAN) for name in others)
    header = ["System", *(markup.parts.term(*column) for column in _COLUMNS.values())]
    return markup.text_table(header, rows) + markup.note(
        f"{conditions}{published} ± is half of a 95% interval."
    )
