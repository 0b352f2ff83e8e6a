"""Quality and diversity curves, drawn from stored evaluations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from gradio.components.plot import PlotData

from catgan.evaluation.formats import shown
from catgan.evaluation.results import Evaluation
from catgan.evaluation.stored import REAL, evaluations_of, tidy
from catgan.metrics.glossary import METRICS
from catgan.models.catalogue import Catalogue
from catgan.storage.finding import method_of
from catgan.ui.views import colours, plots
from catgan.ui.views.labels import model_label

UNMEASURED = "No stored evaluation. Make one with: catgan evaluate MODEL DATA --sweep"


def against_temperature(
    evaluations: Mapping[str, Evaluation], key: str, category: str | None
) -> go.Figure:
    """One figure of each model against the temperature, with real text's as a level line."""
    frame = tidy(evaluations, category).loc[lambda rows: rows["metric"] == key]
    figure = plots.figure("Temperature", plots.axis_title(key), 400)
    measured = frame["temperature"].dropna()
    ends = [measured.min(), measured.max()] if measured.nunique() > 1 else [0.3, 1.5]
    span = pd.Series(ends, name="temperature")
    for name, evaluation in evaluations.items():
        y = frame[frame["model"] == name]
        if y["temperature"].isna().any():  # It has no temperature, so it is level across the plot.
            y = y.drop(columns="temperature").merge(span, how="cross")
        _add_curve(figure, name, y["temperature"], y, _hover(evaluation, y, [key], category))
    for real in frame.loc[frame["model"] == REAL, "value"]:
        figure.add_scatter(
            x=span.tolist(),
            y=[real, real],
            name="Real text",
            mode="lines",
            line={"color": colours.REAL, "dash": "dot"},
            hovertemplate="Real text: %{y:.3f}<extra></extra>",
        )
    return figure


def trade_off(
    evaluations: Mapping[str, Evaluation],
    quality: str,
    diversity: str,
    category: str | None,
    height: int = 420,
) -> go.Figure:
    """Each model's quality against its diversity, with real text as a star."""
    frame = tidy(evaluations, category)
    pairs = frame[frame["metric"] == quality].merge(
        frame.loc[frame["metric"] == diversity, ["model", "temperature", "value"]],
        on=["model", "temperature"],
        suffixes=("", "_x"),
    )
    figure = plots.figure(plots.axis_title(diversity), plots.axis_title(quality), height)
    for name, evaluation in evaluations.items():
        rows = pairs[pairs["model"] == name]
        hover = _hover(evaluation, rows, [quality, diversity], category)
        _add_curve(figure, name, rows["value_x"], rows, hover)
    real = pairs[pairs["model"] == REAL]
    if len(real):
        figure.add_scatter(
            x=real["value_x"].tolist(),
            y=real["value"].tolist(),
            name="Real text",
            mode="markers",
            marker={"symbol": "star", "size": 16, "color": colours.REAL},
            hovertemplate="Real text: %{y:.3f} at %{x:.3f}<extra></extra>",
        )
    return figure


def with_marker(catalogue: Catalogue, name: str, temperature: float | None) -> PlotData:
    """One model's trade-off, with this temperature marked. Only the marker is drawn anew."""
    evaluation = evaluations_of(catalogue, [name]).get(name)
    drawn = catalogue.derived(name, _PlainCurve(name, evaluation))
    curve = evaluation.curve("distinct4", "bleu4") if evaluation else []
    measured = [result.temperature or 0 for result in evaluation.sweep] if evaluation else []
    whole = curve and len(curve) == len(measured)
    if temperature and whole and measured[0] <= temperature <= measured[-1]:
        x, y = (np.interp(temperature, measured, [p[axis].value for p in curve]) for axis in (0, 1))
        colour = colours.model_look(method_of(name)).colour
        look = {"size": 20, "color": colours.translucent(colour, 0.35)}
        marker = {
            "type": "scatter",
            "mode": "markers",
            "hoverinfo": "skip",
            "x": [float(x)],
            "y": [float(y)],
            "name": f"T = {temperature:.2f}",
            "marker": look | {"line": {"width": 2.5, "color": colour}},
        }
        drawn = drawn | {"data": [*drawn["data"], marker]}
    return PlotData(type="plotly", plot=json.dumps(drawn))


@dataclass(frozen=True)
class _PlainCurve:
    """Draws a model's trade-off. Two for one name are equal, so the catalogue caches the plot."""

    name: str
    evaluation: Evaluation | None = field(compare=False)

    def __call__(self, _checkpoint: object) -> dict[str, Any]:
        figure = plots.message(UNMEASURED, 340)
        if self.evaluation:
            figure = trade_off({self.name: self.evaluation}, "bleu4", "distinct4", None, 340)
        return json.loads(figure.to_json())


def _add_curve(
    figure: go.Figure, name: str, x: "pd.Series[float]", y: pd.DataFrame, hover: list[str]
) -> None:
    if y.empty:
        return
    look = colours.model_look(method_of(name))
    figure.add_scatter(
        x=[*x, *x[::-1]],
        y=[*y["high"], *y["low"][::-1]],
        mode="none",
        fill="toself",
        fillcolor=colours.translucent(look.colour, 0.2),
        hoverinfo="skip",
        showlegend=False,
        legendgroup=name,
    )
    label = model_label(name)
    texts = [f"<b>{plots.wrapped(label)}</b> {text}" for text in hover]
    points = {"x": x.tolist(), "y": y["value"].tolist(), "hovertext": texts, "hoverinfo": "text"}
    plots.add_line(figure, label, look, 6 if len(x) > 2 else 10, legendgroup=name, **points)


def _hover(
    evaluation: Evaluation, rows: pd.DataFrame, keys: Sequence[str], category: str | None
) -> list[str]:
    texts = []
    for temperature in rows["temperature"]:
        result = evaluation.nearest(temperature or 0)
        figures = result.of_category(category).figures
        values = ", ".join(f"{METRICS[key].label} {shown(figures[key])}" for key in keys)
        example = result.examples[category or list(result.examples)[-1]][0]
        texts.append(f"({result.label})<br>{values}<br><i>{plots.wrapped(example)}</i>")
    return texts
